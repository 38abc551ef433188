"""Times `ask` and `check` against the bare script, and measures their peak memory.

python benchmarks/speed.py HESS_FOLDER [REPEATS]
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

REQUEST = "Fit a power law to the Crab spectrum from 1 to 10 TeV. Report index and energy_flux (erg cm-2 s-1)."
# Loose wording, which the rules leave to the embedded model.
LOOSE_REQUEST = "How bright is the Crab from 1 to 10 TeV?"


def measure(command, folder, data):
    """Wall seconds, and the peak of the summed resident memory in GB."""
    started, peak = time.perf_counter(), 0
    environment = {**os.environ, "PHOTON_STORAGE": data, "GAMMASMITH_HOME": str(folder), "MPLBACKEND": "Agg"}
    process = psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True))))
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{command} ended with status {process.returncode}")
    return time.perf_counter() - started, peak / 1e9


def main(data, repeats="3"):
    data, gammasmith = str(Path(data).resolve()), [sys.executable, "-m", "gammasmith"]
    with tempfile.TemporaryDirectory() as folder:
        measure([*gammasmith, "ask", REQUEST, "--out", "first"], folder, data)
        commands = {
            "bare script": [sys.executable, "first/analysis.py"],
            "ask": [*gammasmith, "ask", REQUEST],
            "ask, with a model call": [*gammasmith, "ask", LOOSE_REQUEST],
            "check": [*gammasmith, "check", "first/analysis.py", "--request", REQUEST],
        }
        rounds = [{name: measure(c, folder, data) for name, c in commands.items()} for _ in range(int(repeats))]
    seconds = {name: median(result[name][0] for result in rounds) for name in commands}
    for name in commands:
        peak = max(result[name][1] for result in rounds)
        print(f"{name:24} {seconds[name]:5.1f} s  {seconds[name] / seconds['bare script']:.2f}x  {peak:.2f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])

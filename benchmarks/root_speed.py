"""Times the first build of ROOT's index, and `check` against a bare run.

python benchmarks/root_speed.py
"""

import os
import sys
import tempfile
from statistics import median

from speed import measure

from gammasmith.domains.root.installation import find_root
from gammasmith.settings import load_settings

MACROS = (
    "analysis/dataframe/df001_introduction.C",
    "machine_learning/TMVAMinimalClassification.C",
    "roofit/roofit/rf501_simultaneouspdf.C",
    "math/fit/combinedFit.C",
    "hist/hist001_TH1_fillrandom.C",
)


def main():
    root, gammasmith = find_root(load_settings().root), [sys.executable, "-m", "gammasmith"]
    os.environ["PATH"] = f"{root.programs}:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GAMMASMITH_CACHE"] = f"{folder}/cache"
        for name in ("first lookup", "second lookup"):
            seconds, peak = measure([*gammasmith, "lookup", "fit a histogram", "--domain", "root"], folder, "")
            print(f"{name:32} {seconds:6.1f} s  {peak:.2f} GB", flush=True)
        print(f"{'compiling the recorder':32} {measure([*gammasmith, 'doctor'], folder, '')[0]:6.1f} s")
        totals = [0, 0]
        for macro in (root.tutorials / name for name in MACROS):
            commands = [["root", "-b", "-l", "-q", macro], [*gammasmith, "check", macro]]
            rounds = [[measure(command, folder, "")[0] for command in commands] for _ in range(3)]
            bare, checked = map(median, zip(*rounds, strict=True))
            totals = [totals[0] + bare, totals[1] + checked]
            print(f"{macro.name:32} {bare:6.2f} s bare {checked:6.2f} s checked  {checked / bare:.2f}x", flush=True)
        print(f"{'all':32} {totals[0]:6.2f} s bare {totals[1]:6.2f} s checked  {totals[1] / totals[0]:.2f}x")


if __name__ == "__main__":
    main()

"""Measures grounding in Gammapy: `python benchmarks/grounding.py recall|build`.

recall  The share of the classes a solution calls whose signatures are in the first 16,000 characters, stage by stage.
build   The time and the peak memory of the first `lookup`, with an empty cache.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from gammasmith.knowledge import open_library

ADDED = ("queries", "rerank", "anchors", "expansion", "selection", "examples")
ROWS = {
    "BM25 alone": {"dense", *ADDED},
    "dense alone": {"bm25", *ADDED},
    "fusion": set(ADDED),
    "+ queries": set(ADDED[1:]),
    "+ rerank": set(ADDED[2:]),
    "+ anchors, expansion": set(ADDED[4:]),
    "+ selection": {"examples"},
    "+ usage in the examples (all)": set(),
    "all but dense": {"dense"},
}


def recall(python: str, everything: bool, only: str | None) -> None:
    lines = Path(__file__).with_suffix(".jsonl").read_text(encoding="utf-8").splitlines()
    tasks = [json.loads(line) for line in lines if only in (None, json.loads(line)["set"])]
    for row, off in ROWS.items():
        if off and not everything:
            continue
        library = open_library("gammapy", python, off=frozenset(off))
        for name in dict.fromkeys(task["set"] for task in tasks):
            chosen = [task for task in tasks if task["set"] == name]
            missed = []
            for task in chosen:
                text = library.context(task["request"]).text[:16_000]
                shown = re.findall(r"^class [\w.]+\.(\w+)\(", text, re.MULTILINE)
                missed.append([wanted for wanted in task["classes"] if wanted not in shown])
                if missed[-1] and not everything:
                    print(f"  {task['request'][:70]}: {' '.join(missed[-1])}")
            total = sum(len(task["classes"]) for task in chosen)
            found = total - sum(map(len, missed))
            print(
                f"{row:31} {name:12} {found}/{total} = {found / total:.1%}, {missed.count([])}/{len(chosen)} complete"
            )


def build(python: str, package: str) -> None:
    command = [sys.executable, "-m", "gammasmith", "lookup", "fit a model", "--package", package, "--python", python]
    with tempfile.TemporaryDirectory() as cache:
        for run in ("first", "second"):
            started, before, peak = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN), 0
            process = psutil.Popen(command, env={**os.environ, "GAMMASMITH_CACHE": cache}, stdout=subprocess.DEVNULL)
            while process.poll() is None:
                try:
                    peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True))))
                except psutil.Error:  # one of them has just ended
                    continue
                time.sleep(0.1)
            if process.returncode:
                sys.exit(process.returncode)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
            print(
                f"{run} lookup: {time.monotonic() - started:.1f} s, {cpu:.1f} s of CPU, {peak / 2**20:.0f} MB at most"
            )
        print(f"on disk: {sum(file.stat().st_size for file in Path(cache).rglob('*')) / 2**20:.1f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["recall", "build"])
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--package", default="gammapy", help="for build")
    parser.add_argument("--misses", action="store_true", help="for recall: all stages only, and list what is missed")
    parser.add_argument("--set", choices=["first", "second", "fresh"], help="for recall: only these 30 requests")
    arguments = parser.parse_args()
    if arguments.what == "recall":
        recall(arguments.python, not arguments.misses, arguments.set)
    else:
        build(arguments.python, arguments.package)

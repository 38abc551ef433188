"""Checks Gammapy's own tutorials, which should give no error.

python benchmarks/tutorials.py UNPACKED_SOURCE_DISTRIBUTION [NAME ...]     (needs GAMMAPY_DATA)
"""

import sys
from collections import Counter
from pathlib import Path

import gammasmith


def main(source, *names):
    statuses = Counter()
    for path in sorted(Path(source, "examples/tutorials").rglob("*.py")):
        if names and path.stem not in names:
            continue
        result = gammasmith.check(path, timeout=900)
        statuses[result.status] += 1
        reason = result.message[:200] if result.status in ("failed", "error") else ""
        print(f"{result.status:8} {path.stem} ({result.seconds.total:.0f} s) {reason}", flush=True)
        for finding in result.findings:
            print(f"    {finding.severity} {finding.check}, line {finding.line}: {finding.message}", flush=True)
    print(dict(statuses))


if __name__ == "__main__":
    main(*sys.argv[1:])

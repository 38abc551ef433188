"""Holds ROOT's own tutorials against the quality gate.

    python benchmarks/root_tutorials.py COUNT SEED

Draws tutorials at random, one folder after the other, until COUNT have run offline. One runs offline if it needs no window
or network address, ends within 40 s, and lacks no file or header, such as the output of another tutorial.
"""

import random
import re
import sys
from collections import Counter, defaultdict
from itertools import zip_longest

import gammasmith
from gammasmith.domains.root.installation import find_root
from gammasmith.domains.root.macro import without_comments
from gammasmith.domains.root.tutorials import read_folder
from gammasmith.settings import load_settings

LACKING = re.compile(r"file not found|does not exist|not found in path|(?:[Cc]annot open|error opening) file|Timeout")


def drawn(tutorials, seed):
    folders = defaultdict(list)
    macros = [macro for macro in read_folder(tutorials)[0] if "/" in macro.path and macro.path.endswith(".C")]
    random.Random(seed).shuffle(macros)
    for macro in macros:
        if not macro.is_interactive and not re.search(r"(?:https?|root)://", without_comments(macro.code)):
            folders[(tutorials / macro.path).parent].append(tutorials / macro.path)
    return [path for row in zip_longest(*folders.values()) for path in row if path]


def main(count, seed):
    tutorials, statuses = find_root(load_settings().root).tutorials, Counter()
    for path in drawn(tutorials, seed):
        result = gammasmith.check(path, timeout=40, data=path.parent, inputs=[tutorials / "hsimple.root"])
        lacks = result.status != "passed" and any(LACKING.search(f.message) for f in (result, *result.findings))
        status = "lacking" if lacks else result.status
        statuses[status] += 1
        print(f"{status:8} {path.relative_to(tutorials)} ({result.seconds.total:.0f} s)", flush=True)
        for line in [result.message] if result.status == "failed" else []:
            print(f"    {line[:200]}")
        for finding in result.findings:
            print(f"    {finding.severity} {finding.check}: {finding.message[:200]}", flush=True)
        if statuses.total() - statuses["lacking"] == count:
            break
    print(dict(statuses))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

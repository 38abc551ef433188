"""Holds ROOT's own tutorials against the quality gate.

    python benchmarks/root_tutorials.py COUNT SEED

Draws tutorials at random, one folder after the other, until COUNT have run offline. One runs offline if it needs no
window or network, and plain ROOT brings it to its end within 40 s without missing a file, a header or its function.
"""

import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from itertools import zip_longest

import gammasmith
from gammasmith.domains.root.installation import find_root
from gammasmith.domains.root.macro import without_comments
from gammasmith.domains.root.tutorials import read_folder
from gammasmith.settings import load_settings

BROKEN = re.compile(
    r"\*\*\* Break|terminate called|Failed to call|file not found|does not exist|not found in path|No such file"
    r"|(?:[Cc]annot open|error opening) file"
)


def runs_in_plain_root(root, path):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(path.parent, folder, dirs_exist_ok=True)
        shutil.copy(root.tutorials / "hsimple.root", folder)
        command, environment = [root.executable, "-b", "-l", "-q", path.name], {**root.environment, "HOME": folder}
        try:
            done = subprocess.run(command, cwd=folder, env=environment, input=b"", capture_output=True, timeout=40)
        except subprocess.TimeoutExpired:
            return False
    return not BROKEN.search((done.stdout + done.stderr).decode(errors="replace"))


def drawn(tutorials, seed):
    folders = defaultdict(list)
    macros = [macro for macro in read_folder(tutorials)[0] if "/" in macro.path and macro.path.endswith(".C")]
    random.Random(seed).shuffle(macros)
    for macro in macros:
        if not macro.is_interactive and not re.search(r"(?:https?|root)://", without_comments(macro.code)):
            folders[(tutorials / macro.path).parent].append(tutorials / macro.path)
    return [path for row in zip_longest(*folders.values()) for path in row if path]


def main(count, seed):
    root, statuses = find_root(load_settings().root), Counter()
    for path in drawn(root.tutorials, seed):
        if not runs_in_plain_root(root, path):
            statuses["left out"] += 1
            continue
        result = gammasmith.check(path, data=path.parent, inputs=[root.tutorials / "hsimple.root"])
        statuses[result.status] += 1
        print(f"{result.status:8} {path.relative_to(root.tutorials)} ({result.seconds.total:.0f} s)", flush=True)
        for line in [result.message] if result.status == "failed" else []:
            print(f"    {line[:200]}")
        for finding in result.findings:
            print(f"    {finding.severity} {finding.check}: {finding.message[:200]}", flush=True)
        if statuses.total() - statuses["left out"] == count:
            break
    print(dict(statuses))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

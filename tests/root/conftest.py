import os
import shutil

import pytest

import gammasmith

NAMED = os.environ.get("GAMMASMITH_ROOT")


@pytest.fixture
def root(isolated, monkeypatch, missing):
    """Real ROOT, on PATH or named by GAMMASMITH_ROOT."""
    if NAMED:
        monkeypatch.setenv("GAMMASMITH_ROOT", NAMED)
    elif not shutil.which("root-config"):
        missing("needs ROOT 6.38: see `gammasmith doctor`")


@pytest.fixture
def hsimple(root, shared):
    """The folder that holds hsimple.root."""
    return shared / "root"


@pytest.fixture
def check_macro(root, tmp_path):
    """Checks the body of a macro's function."""

    def run(body, request=None, **options):
        path = tmp_path / "mine.C"
        path.write_text(f"void mine() {{\n{body}\n}}\n")
        return gammasmith.check(path, request, **options)

    return run

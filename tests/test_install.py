"""The package as users get it, outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
REQUEST = "Fit a power law to the Crab from 1 to 10 TeV, runs 23523 and 23526. Report index."

pytestmark = pytest.mark.slow


def run(*command, cwd, **environment):
    done = subprocess.run(
        [*map(str, command)], cwd=cwd, env={**os.environ, **environment}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def environment_with(folder, *requirements):
    run(sys.executable, "-m", "venv", folder, cwd=folder.parent)
    run(folder / "bin/pip", "install", "-q", *requirements, cwd=folder.parent)
    return folder / "bin"


def test_from_a_wheel_and_from_a_git_url(hess, tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT, cwd=tmp_path)
    tools = environment_with(tmp_path / "venv", *tmp_path.glob("*.whl"))
    from_wheel = json.loads(run(tools / "gammasmith", "ask", REQUEST, "--data", hess, "--json", cwd=tmp_path))
    assert from_wheel["results"]["index"]["value"] == pytest.approx(2.55, abs=0.15)
    assert "SafeMaskMaker" in run(tools / "gammasmith", "lookup", "safe energy threshold mask", cwd=tmp_path)

    run(tools / "pip", "uninstall", "-qy", "gammasmith", cwd=tmp_path)
    run(tools / "pip", "install", "-q", f"git+{ROOT.as_uri()}", cwd=tmp_path)
    assert "simulated" in run(tools / "gammasmith", "ask", "Crab spectrum", cwd=tmp_path, GAMMAPY_DATA="")


def test_with_gammapy_1_3_in_an_interpreter_that_has_nothing_else(hess, tmp_path, cli):
    python = (
        environment_with(
            tmp_path / "old", "gammapy==1.3", "regions<0.11", "astropy<7", "numpy<2.1", "scipy<1.15", "matplotlib<3.10"
        )
        / "python"
    )
    result = cli("ask", REQUEST, "--data", hess, "--python", python, "--json").json
    assert (result["status"], result["findings"]) == ("passed", [])
    assert result["results"]["index"]["value"] == pytest.approx(2.55, abs=0.15)
    assert cli("lookup", "fit a spectrum", "--python", python, "--json").json["version"] == "1.3"

    run(python, result["script"], cwd=tmp_path, PHOTON_STORAGE=str(hess))
    alone = json.loads((tmp_path / "results.json").read_text())
    assert alone["index"]["value"] == pytest.approx(result["results"]["index"]["value"])

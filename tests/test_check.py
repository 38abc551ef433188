"""`check` on users' files, and the machinery around the checks."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gammasmith
from gammasmith.domains.gammapy.checks import CHECKS
from gammasmith.domains.gammapy.checks.constants import Constants
from gammasmith.domains.gammapy.checks.registry import Check
from gammasmith.domains.gammapy.reported import from_text

ARITHMETIC = "import math\nvalues = [math.sqrt(n) for n in (4, 16)]\nprint(f'mean = {sum(values) / 2:.2f} TeV')\n"


def test_a_script_without_gammapy_passes_and_says_so(check):
    result = check(ARITHMETIC)
    assert (result.status, str(result.results["mean"]), result.usage.calls) == ("passed", "3 TeV", 0)
    assert "no physics was checked" in result.message and any("mean" in gap for gap in result.not_checked)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_script_as_windows_saves_it(tmp_path, encoding):
    content = f"# 0.1° café\n{ARITHMETIC}".replace("\n", "\r\n").encode(encoding)
    (tmp_path / "mine.py").write_bytes(content)
    assert gammasmith.check(tmp_path / "mine.py").results["mean"].value == 3
    assert (tmp_path / "mine.py").read_bytes() == content


def test_a_notebook_with_magics_and_show(tmp_path):
    sources = [
        "%matplotlib inline\n!pip install x\nimport matplotlib.pyplot as plt",
        "%%bash\nls",
        "%%time\nplt.plot([1, 2]);",
    ]
    sources += [
        "plt.show()\nfrom IPython.display import display\ndisplay(f'n = {len(plt.get_fignums())}')",
        "f'm = {1 + len([])}'",
    ]
    cells = [{"cell_type": "code", "source": source.splitlines(True)} for source in sources]
    (tmp_path / "mine.ipynb").write_text(json.dumps({"cells": [{"cell_type": "markdown", "source": "# Hi"}, *cells]}))
    result = gammasmith.check(tmp_path / "mine.ipynb")
    assert result.status == "passed" and {key: v.value for key, v in result.results.items()} == {"n": 0, "m": 1}
    assert [Path(file).name for file in result.files] == ["figure_1.png"]
    assert "data:image/png;base64" in Path(result.report).read_text()


@pytest.mark.parametrize(
    ("last_line", "cause"),
    [
        ("def f(:", "SyntaxError"),
        ("1 / 0", "ZeroDivisionError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("while True: pass", "Timeout"),
        ("import ctypes; ctypes.string_at(0)", "Crash"),
    ],
)
def test_a_failure_names_its_line(check, last_line, cause):
    result = check(f"x = 1\n\n{last_line}\n", timeout=3 if cause == "Timeout" else 60)
    assert result.status == "failed" and f"{cause} at line 3" in result.message


def test_leaving_by_the_back_door_is_no_pass(check):
    assert check("import os; os._exit(0)").status == "failed"


def test_input_files_are_given_by_name(check, tmp_path):
    (tmp_path / "helper.py").write_text("N = 5")
    assert check("import helper").status == "failed"
    assert check("import helper; print('n =', helper.N)", inputs=[tmp_path / "helper.py"]).results["n"].value == 5


def test_a_waiver_stays_in_the_report(check):
    script = "print('flux = 3e-11 cm-2 s-1')"
    assert check(script).status == "suspect"
    result = check(script, waive={"report.typed-in": "a value from the literature"})
    assert result.status == "passed" and result.findings[0].waived == "a value from the literature"
    assert "a value from the literature" in Path(result.report).read_text()


def test_a_check_that_breaks_is_reported_as_not_run(check, monkeypatch):
    monkeypatch.setitem(CHECKS, "fit.at-limit", Check(lambda evidence: 1 / 0, "", ""))
    result = check(ARITHMETIC)
    assert any("Not run: the check fit.at-limit" in gap for gap in result.not_checked)
    assert [finding.check for finding in result.findings] == ["check.not-run"]


def test_a_configured_model_is_not_called(check, server, monkeypatch, hess):
    monkeypatch.setenv("GAMMASMITH_MODEL", "openai:x")
    monkeypatch.setenv("GAMMASMITH_BASE_URL", server.url)
    assert check(ARITHMETIC, "How bright is the Crab?").status == "passed"
    assert server.requests == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("index = 2.60 +/- 0.09", [("index", 2.6, 0.09, None)]),
        ("flux 1-10 TeV: 2.6e-11 1 / (s cm2)", [("flux 1-10 TeV", 2.6e-11, None, "s-1 cm-2")]),
        (
            "run 33788: excess=12, significance=3.1 sigma",
            [("run 33788: excess", 12, None, None), ("run 33788: significance", 3.1, None, "")],
        ),
        ("Li & Ma significance 4.2", [("Li & Ma significance", 4.2, None, None)]),
        ("flux = (2.1 +- 0.3) x 1e-11 cm-2 s-1", [("flux", 2.1e-11, 3e-12, "cm-2 s-1")]),
        ("Processing run 23523", []),
        ("Livetime [h]: 1.75", [("Livetime", 1.75, None, "h")]),
        ("range: 1-10 TeV at 12:30:00", []),
    ],
)
def test_printed_numbers(line, expected):
    assert [(item.label, item.value, item.error, item.unit) for item in from_text(line, 1, 0)] == expected


@given(st.floats(1e-20, 1e6), st.sampled_from([".2e", ".4g", ".6f"]), st.text("ab =:,(", max_size=8))
def test_any_printed_number_agrees_with_its_value(value, form, noise):
    *_, item = from_text(f"{noise}; x = {value:{form}} TeV", 1, 0)
    assert item.agrees(value) and item.unit == "TeV"


@pytest.mark.parametrize(
    ("script", "values"),
    [
        ("a = 2.5\nr = {'k': {'value': float(a * 2)}}", [5]),
        ("r = {}\nr['k'] = (3 * u.TeV).to_value('TeV')", [3]),
        ("r = dict(k=fit.value if ok else -1)", [-1]),
        ("n = 0\nfor x in y: n += 1\nr = {'k': n}", []),
        ("n = 0\nfor x in y: n = n + 1\nr = {'k': n}", []),
        ("r = {'k': 2 * data.sum()}", []),
    ],
)
def test_constants_are_followed_through_assignments(script, values):
    assert set(Constants(script).of_key("k")) == set(values)


def test_every_check_is_documented():
    page = (Path(__file__).parents[1] / "docs/checks.md").read_text()
    rows = {
        name: (why, fix) for name, why, fix in re.findall(r"^\| `([\w.-]+)` \| (.*?) \| (.*?) \|$", page, re.MULTILINE)
    }
    assert rows == {name: (check.why, check.fix) for name, check in CHECKS.items()}

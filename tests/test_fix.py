"""`fix`, and grounding inside the loop, with a scripted model."""

from pathlib import Path

import pytest

import gammasmith
from gammasmith.changes import dropped
from gammasmith.domains.gammapy.domain import GammapyDomain

BROKEN = "values = [1, 2, 3]\nprint('total =', sum(value))\nprint('longest =', max(values))\n"
MENDED = BROKEN.replace("(value)", "(values)")


@pytest.fixture
def fix(server, tmp_path):
    def run(source, *scripts, **options):
        server.scripts(*scripts)
        (tmp_path / "mine.py").write_text(source)
        result = gammasmith.fix(tmp_path / "mine.py", **{**server.options, "without": "grounding", **options})
        assert (tmp_path / "mine.py").read_text() == source
        return result

    return run


def test_the_diff_is_shown_and_the_original_left_alone(fix, server):
    result = fix(BROKEN, MENDED)
    assert (result.status, result.attempts, result.results["total"].value) == ("passed", 1, 6)
    assert [line[0] for line in result.diff.splitlines()[3:]] == [" ", "-", "+", " "]
    assert "NameError at line 2" in server.prompt(0)
    assert Path(result.run_dir, "fix.diff").read_text() == result.diff


def test_a_sound_script_needs_no_model(fix):
    result = fix(MENDED, "never sent")
    assert (result.status, result.usage.calls, result.diff) == ("passed", 0, "")


def test_without_a_model_that_writes_code(fix):
    result = fix(BROKEN, "never sent", writes_code=False)
    assert result.status == "failed" and "NameError" in result.message and "--model" in result.message


def test_a_repair_that_drops_a_result_is_sent_back(fix, server):
    result = fix(BROKEN, "print('longest =', max([1, 2, 3]))", MENDED)
    assert (result.status, result.attempts) == ("passed", 2)
    assert "fix.dropped" in server.prompt(1) and "no longer prints total" in server.prompt(1)


@pytest.mark.parametrize(
    ("before", "after", "severities"),
    [
        ("SafeMaskMaker().run(d)", "pass", ["error"]),
        ("LiMaMapEstimator().run(d)", "ExcessMapEstimator().run(d)", []),
        ("Scan(norm_min=0.5)", "Scan()", ["error"]),
        ("Scan(steps=7)", "Scan()", ["warning"]),
        ("Scan(norm_min=0.5)", "Scan().norm.scan_min = 0.5", []),
        ("f()", "try:\n f()\nexcept Exception:\n pass", ["warning"]),
    ],
)
def test_what_counts_as_dropped(before, after, severities):
    assert [f.severity for f in dropped(before, after, GammapyDomain.steps, "scan from 0.5")] == severities


@pytest.mark.slow
def test_mismatches_are_listed_at_once_and_examples_go_to_the_first_attempt_only(server, hess):
    wrong = (
        "from gammapy.makers import SafeMaskMaker, ReflectedRegionBackgroundMaker\nSafeMaskMaker(method=['aeff-max'])"
    )
    server.scripts(wrong, "raise ValueError")
    result = gammasmith.ask("Crab spectrum with reflected regions", route="code", attempts=2, **server.options)
    first, second = server.prompt(0), server.prompt(1)
    assert "class gammapy.makers.SpectrumDatasetMaker(" in first and "tutorials/" in first
    assert "APIMismatch" in second and "ReflectedRegionsBackgroundMaker" in second and "methods" in second
    assert "tutorials/" not in second and len(second) < len(first) / 2
    assert not Path(result.run_dir, "attempts/1/log.txt").exists()  # it was never run

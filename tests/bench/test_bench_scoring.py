import csv
import json
import re
from html import unescape
from urllib.parse import unquote

import pytest
from bench_helpers import line, result, stored, write_suite

from gammasmith.bench.arms import make_arms
from gammasmith.bench.extras import require
from gammasmith.bench.plots import success_within
from gammasmith.bench.report import write_report
from gammasmith.bench.scoring import outcome
from gammasmith.bench.store import Results
from gammasmith.bench.suite import Case
from gammasmith.bench.summary import summaries
from gammasmith.errors import GammasmithError
from gammasmith.records import Usage

TIMED = Case.model_validate(line(expect={"time": {"value": 2, "unit": "h", "rtol": 0.1, "atol": 0.05}}))
COUNTED = Case.model_validate(line(expect={"n": {"value": 4, "unit": ""}}, files=["map.png"]))
ABSENT = Case.model_validate(line(expect={}, tier="refuse", refuse_mentions=["no run"]))
OPEN = Case.model_validate(line(expect={}, reference="print(1)"))


@pytest.mark.parametrize(
    ("case", "ending", "expected"),
    [
        (TIMED, result(time=(2.25, "h")), "solved"),
        (TIMED, result(time=(2.251, "h")), "silently_wrong"),
        (TIMED, result(time=(120, "min")), "solved"),
        (TIMED, result(time=2), "solved"),
        (TIMED, result(time=(2, "s")), "silently_wrong"),
        (TIMED, result(time=(2, "TeV")), "silently_wrong"),
        (TIMED, result(time=None), "silently_wrong"),
        (TIMED, result(other=2), "silently_wrong"),
        (TIMED, result("suspect", time=9), "caught"),
        (TIMED, result("suspect", time=2), "false_alarm"),
        (TIMED, result("refused"), "wrongly_refused"),
        (TIMED, result("failed"), "failed"),
        (TIMED, result("error"), "error"),
        (COUNTED, result(n=(4, "runs"), files=["/run/map.png"]), "solved"),
        (COUNTED, result(n=(4, "h"), files=["/run/map.png"]), "silently_wrong"),
        (COUNTED, result(n=4, files=["/run/heatmap.png"]), "silently_wrong"),
        (ABSENT, result("refused", "No run covers it."), "rightly_refused"),
        (ABSENT, result("refused", "I would rather not."), "failed"),
        (ABSENT, result(index=2), "silently_wrong"),
        (ABSENT, result("suspect", "No run covers it.", index=2), "caught"),
        (ABSENT, result("error", "no run"), "error"),
        (OPEN, result(), "ran"),
    ],
)
def test_outcomes(case, ending, expected):
    assert outcome(case, ending)[0] == expected


def test_figures_leave_out_broken_runs(tmp_path):
    scores = stored(tmp_path, prices=["2,10,1"], feedback="r 2 w f e").scores()
    (summary,) = summaries(scores)
    assert (summary.scored, summary.right, summary.ran_first, summary.attempts_to_pass) == (4, 2, 2, 1.5)
    assert summary.exceptions == {"KeyError": 2}
    assert summary.usage == Usage(calls=4, input_tokens=5000, cached_tokens=1600, output_tokens=400)
    assert summary.cost_per_success == pytest.approx((3400 * 2 + 1600 * 1 + 400 * 10) / 1e6 / 2)
    assert success_within(scores[:4], "attempts", [1, 2]) == [0.25, 0.5]
    assert success_within(scores[:4], "tokens", [1099, 1100, 2100]) == [0, 0.25, 0.5]


def test_a_price_is_known_only_at_the_provider_itself(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "never-sent")
    usage = Usage(calls=1, input_tokens=1000, output_tokens=100)
    (known, _), (unknown, _) = make_arms([], ["openai:gpt-4o", "openai:unheard-of"], {}, {})
    ((own, _),) = make_arms([], ["openai:gpt-4o"], {"base_url": "http://127.0.0.1:1/v1"}, {})
    assert known.cost(usage, None) > 0
    assert unknown.cost(usage, None) is None and own.cost(usage, None) is None


@pytest.mark.parametrize(
    ("systems", "prices", "said"),
    [(["aider"], [], "no system 'aider'"), ([], ["3"], "no price"), ([], ["x=1,2"], "not run"), ([], ["1,nan"], "no")],
)
def test_bad_arms(systems, prices, said):
    with pytest.raises(GammasmithError, match=said):
        make_arms(systems, [], {}, {}, prices=prices)


def test_a_missing_extra_names_the_command():
    with pytest.raises(GammasmithError, match=r"pip install 'gammasmith\[bench\]'"):
        require("This", "bench", "no_such_module")


def test_the_report_links_each_run_and_keeps_text_as_text(tmp_path):
    names = ["=1+1", "<script>alert(1)</script>", "../a b#c"]
    cases = [Case.model_validate(line(name)) for name in names]
    write_report(stored(tmp_path, cases=cases, gammasmith="r 2 w", direct="f e r"))
    page = (tmp_path / "report.html").read_text()
    links = {unquote(unescape(link)) for link in re.findall(r'href="(.*?)"', page)}
    assert len(links) == 6 and all((tmp_path / link).is_file() for link in links)
    assert "<script" not in page and page.count("data:image/png") == 2
    rows = list(csv.DictReader((tmp_path / "scores.csv").open()))
    assert [row["task"] for row in rows[:3]] == ["'=1+1", *names[1:]]


def test_stored_runs_are_scored_again_after_a_move(tmp_path, cli):
    stored(tmp_path / "old", gammasmith="r w w")
    (tmp_path / "old").rename(tmp_path / "new")
    suite = write_suite(tmp_path, line("t1", 41))
    facts = cli("bench", "report", tmp_path / "new", "--suite", suite, "--json").json
    assert (facts["tasks"], facts["solved"], facts["silently_wrong"]) == (3, 2, 1)


@pytest.mark.parametrize(("text", "said"), [(json.dumps({"format": 99}), "newer release"), ("{", "damaged")])
def test_unreadable_results(tmp_path, text, said):
    (tmp_path / "bench.json").write_text(text)
    with pytest.raises(GammasmithError, match=said):
        Results.open(tmp_path)

"""`ask`, `fix`, `lookup` and `bench build` on real ROOT, with a scripted or replayed model."""

import json
from pathlib import Path

import pytest

import gammasmith

REPLIES = Path(__file__).parents[1] / "replies"
COUNT = 'void analysis() { TFile f("hsimple.root"); printf("RESULT n %lld\\n", f.Get<TTree>("ntuple")->GetEntries()); }'


def macros(server, *sources):
    server.replies = [f"```cpp\n{source}\n```" for source in sources]


def test_the_embedded_model_is_turned_down_at_once(root):
    result = gammasmith.ask("Fit a Gaussian", domain="root")
    assert (result.status, result.usage.calls) == ("failed", 0)
    assert "too small" in result.message and "--model" in result.message


def test_the_files_are_described_and_five_repairs_follow_a_failed_gate(hsimple, server):
    macros(server, *['void analysis() { puts("done"); }'] * 5, COUNT)
    result = gammasmith.ask("Count. Report: n.", domain="root", data=hsimple, without="grounding", **server.options)
    assert (result.status, result.attempts, result.results["n"].value) == ("passed", 6, 25000)
    assert "TNtuple ntuple" in server.prompt(0) and "px (Float_t)" in server.prompt(0)
    assert "100 bins from -4 to 4" in server.prompt(0) and "result.missing" in server.prompt(1)
    assert "180 s" in server.requests[0]["messages"][0]["content"] and result.script.endswith("/analysis.C")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("TH1::Fit", '.Fit(TF1* f1, const char* option = ""'),
        ("RDataFrame Filter Define", "#include <ROOT/RDataFrame.hxx>"),
        ("RooAddPdf", "class RooAddPdf : RooAbsPdf"),
        ("profile likelihood calculator", "class RooStats::ProfileLikelihoodCalculator"),
        ("train a boosted decision tree", "class TMVA::Factory"),
        ("minimize a function", "class ROOT::Math::Minimizer"),
        ("add a legend to a plot", ".AddEntry("),
    ],
)
def test_lookup(root, query, expected):
    found = gammasmith.lookup(query, domain="root")
    assert expected in found.context and found.version.startswith("6.")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "offer"),
    [
        ("h.GetStandardDeviation();", "GetStdDev("),
        ('h.Rebin("two");', "Rebin(int ngroup = 2"),
        ("#include <TRooGaussian.h>", "RooGaussian.h"),
        ("Minimizer *m = nullptr;", "class ROOT::Math::Minimizer"),
    ],
)
def test_a_repair_is_shown_what_root_offers(root, server, tmp_path, line, offer):
    right = 'void mine() {\nTH1D h("h", "", 4, 0, 1);\nh.Fill(0.3);\nprintf("%g\\n", h.GetMean());\n}'
    (tmp_path / "mine.C").write_text(right.replace("h.Fill", f"{line}\nh.Fill"))
    macros(server, right)
    result = gammasmith.fix(tmp_path / "mine.C", **server.options)
    assert result.status == "passed" and f"-{line}" in result.diff
    assert offer in server.prompt(0).partition("Reference for ROOT")[2]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["stat_yield", "gfx_spectrum", "ml_linear"])
def test_replayed_replies_of_a_large_model(hsimple, shared, server, name):
    """The replies were relayed by file."""
    (task,) = [t for t in map(json.loads, (shared / "tasks/root.jsonl").read_text().splitlines()) if t["id"] == name]
    server.replies = [path.read_text() for path in sorted(REPLIES.glob(f"{name}.*.md"))]
    result = gammasmith.ask(task["request"], domain="root", data=hsimple, **server.options)
    assert result.status == "passed" and set(task["files"]) <= {Path(file).name for file in result.files}
    for key, right in task["expect"].items():
        assert result.results[key].value == pytest.approx(right["value"], rel=right.get("rtol"), abs=right.get("atol"))


@pytest.mark.slow
def test_a_built_suite_keeps_its_sources_from_the_model(hsimple, cli, server, tmp_path):
    folder = tmp_path / "tutorials"
    folder.mkdir()
    (folder / "hsimple.root").write_bytes((hsimple / "hsimple.root").read_bytes())
    (folder / "broken.C").write_text('/// Reads a file that is not there.\nvoid broken() { TFile f("no.root"); }')
    (folder / "other.C").write_text('void other() { TFile f("hsimple.root"); f.Get<TH1>("hpx")->Print(); }')
    (folder / "smear.C").write_text(
        '/// Smears the mean of the TH1F hpx in a file with TRandom3.\nvoid smear() { TFile f("hsimple.root"); '
        'TRandom3 unusual(0); printf("%g\\n", unusual.Gaus(f.Get<TH1>("hpx")->GetMean())); }'
    )
    built = cli("bench", "build", folder, "--out", tmp_path / "suite", "--json").json
    assert (built["tasks"], set(built["skipped"])) == (1, {"broken.C", "other.C"})
    task = json.loads(Path(built["suite"]).read_text())
    assert task["request"] == (
        "Smears the mean of the 1D histogram hpx in a file with random. "
        "Input files, in the working folder: hsimple.root. Use the random seed 4357."
    )
    assert task["inputs"] == ["suite-inputs/smear/hsimple.root"] and "unusual(4357)" in task["reference"]
    macros(server, COUNT)
    model = ("--model", server.options["model"], "--base-url", server.url)
    ran = cli("bench", "run", built["suite"], "--examples", folder, "--out", tmp_path / "results", *model, "--json")
    assert ran.json["ran"] == 1 and "other.C" in server.prompt(0) and "unusual" not in server.prompt(0)

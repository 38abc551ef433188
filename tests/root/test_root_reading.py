"""What is parsed: requests, logs, headers and tutorials. None of this needs ROOT."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gammasmith
from gammasmith.domains.root.macro import file_name, losses, without_comments
from gammasmith.domains.root.request import read_request, read_results
from gammasmith.domains.root.tutorials import read_folder
from gammasmith.domains.root.wording import without_api
from gammasmith.knowledge.cpp.build import Builder, load


@pytest.mark.parametrize(
    ("text", "keys", "outputs", "plot"),
    [
        ("Fit h in a.root. Report: mean, sigma (GeV), and chi2.", ("mean", "sigma", "chi2"), (), False),
        ("Write b.root with 5 events, then read b.root back. Report n.", ("n",), ("b.root",), False),
        ("Make a plot of x from c.csv, as x.pdf. Report it.", (), ("x.pdf",), True),
        ("Draw 1000 random numbers and print the mean.", (), (), False),
        ("Store the sum in a.root; do not plot.", (), (), False),
    ],
)
def test_requests(text, keys, outputs, plot):
    wanted = read_request(text, ["a.root"])
    assert (wanted.keys, wanted.outputs, wanted.plot) == (keys, outputs, plot)


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from([" ", " = ", ": ", "\t"]), st.text())
def test_a_printed_result_reads_back(number, separator, noise):
    key, value = read_results(f"{noise}\nRESULT a_1{separator}{number!r} +/- 0.5 GeV\n")[-1]
    assert (key, value.value, value.error, value.unit) == ("a_1", number, 0.5, "GeV")


@given(st.text(alphabet="/*\"\\\n'aR()"))
def test_blanking_comments_keeps_the_lines(source):
    assert without_comments(source).count("\n") == source.count("\n")


def test_a_file_name_is_never_an_order_to_root():
    assert file_name("../-x(gSystem->Exit(0))+.C") == "_x_gSystem__Exit_0___.C"
    assert [file_name(name) for name in (None, "a.cxx", "b.c")] == ["analysis.C", "a.cxx", "b.C"]


def test_a_repair_that_drops_the_fit_is_an_error():
    original = 'h->Fit("gaus"); printf("RESULT mean %g", m);'
    assert [severity for severity, _ in losses(original, f"// {original}")] == ["error", "error"]
    assert not list(losses(original, original.replace("gaus", "gausn")))


def test_api_names_become_words():
    text = "Fill a TH2F from a TTree with RDataFrame::Filter() and RooAddPdf at 13 TeV, in hsimple.root, by FillRandom"
    assert without_api(text) == (
        "Fill a 2D histogram from a table of events with data frame filter and add pdf at 13 TeV, "
        "in hsimple.root, by fill random"
    )


def test_headers_sources_and_reflection_make_one_graph():
    builder = Builder("::Internal::")
    builder.add_header("Base.h", "class Base { public: void Draw(); private: void Hidden(); };")
    builder.add_header(
        "lib/Fit.h",
        """#include "Base.h"
namespace lib { namespace Internal { class Secret {}; }
/// \\brief Fits curves.
class Fit : public Base { public:
   Fit(int n);
   template <class T> T Get(T x); ///< A template.
   static Base *Make(); }; }""",
    )
    builder.add_source("src/Fit.cxx", '#include "lib/Fit.h"\n/// Makes one.\nBase *lib::Fit::Make() { return 0; }')
    builder.add_reflection("lib::Fit", "", ["Base"], {"Make": ["static (int seed = 1) -> Base*"]})
    graph = load(builder.finish("lib", "1"))
    fit, make = graph.nodes["lib::Fit"], graph.nodes["lib::Fit::Make"]
    assert (fit.summary, set(fit.members)) == ("Fits curves.", {"Draw", "Get", "Make"})
    assert "<lib/Fit.h>" in fit.signature and "Fit(int n)" in fit.signature
    assert (make.signature, make.doc, make.call.bound) == ("(int seed = 1) -> Base*", "Makes one.", False)
    assert graph.targets("lib::Fit", "extends") == graph.targets(make.id, "depends") == ["Base"]
    assert graph.targets("src/Fit.cxx", "depends") == ["lib/Fit.h"]
    assert {"src/Fit.cxx", "lib/Fit.h", "lib"} == set(graph.sources("lib::Fit", "contains"))
    assert not [name for name in graph.nodes if "Secret" in name or "Hidden" in name]


def test_tutorials_are_described_by_comment_and_index(tmp_path):
    (tmp_path / "index.md").write_text("About fits.\n\n| a.C | a.py | Fits a straight line. |\n")
    (tmp_path / "a.C").write_bytes(
        "/// \\file\r\n/// With errors.\r\n/// \\macro_code\r\nvoid a() {}\r\n".encode("utf-16")
    )
    (tutorial,), folders = read_folder(tmp_path)
    assert (tutorial.description, tutorial.code) == ("Fits a straight line.\n\nWith errors.", "void a() {}\n")
    assert folders["."].startswith("About fits.")


def test_without_root_the_cure_is_named(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    for result in (gammasmith.ask("Fit", domain="root"), gammasmith.ask("Fit", domain="root", root=str(tmp_path))):
        assert result.status == "error" and "micromamba create" in result.message
    assert "micromamba create" in cli("doctor", "--json").json["items"]["root"]["message"]

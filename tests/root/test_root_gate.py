"""The quality gate on real ROOT."""

import re
from pathlib import Path

import pytest

import gammasmith
from gammasmith.domains.root.checks import CHECKS

MACROS = Path(__file__).parent / "macros"
SHARED_CAUSES = {
    "bad_branch_draw": "data.not-loaded",
    "fit_empty": "fit.failed",
    "fit_invalid_quiet": "fit.failed",
    "missing_file": "data.not-loaded",
    "missing_file_rdf": "std::invalid_argument at line 2",
    "null_hist_deref": "segmentation violation, after Get() returned null for 'nope'",
    "roofit_failed": "fit.failed",
    "singular_matrix": "log.error",
    "unknown_method": "CompileError at line 2",
    "wrong_function_name": "NoEntryPoint",
}
CAUSES = {
    "data.not-loaded": "branch_type_mismatch chain_pattern_matches_nothing csv_read_as_columns early_return_wrong_key "
    "formula_not_compiled rdf_exception_swallowed",
    "fit.at-limit": "fit_width_at_limit roofit_yield_at_limit",
    "fit.covariance": "fit_redundant_norm minuit_no_minimum",
    "fit.failed": "fit_call_limit graph_fit_unseeded_peak roofit_import_drops_all",
    "histogram.empty": "all_in_overflow points_outside_frame",
    "histogram.not-finite": "infinite_scale_factor",
    "log.error": "divide_unequal_bins integral_diverges plot_folder_missing root_not_bracketed",
    "output.empty-file": "tree_never_written write_to_input_file",
    "plot.blank": "file_closed_before_save",
    "result.not-finite": "nan_in_running_sum",
    "work.never-ran": "rdf_lazy_snapshot tmva_nothing_trained",
}


def errors(result):
    assert "check.not-run" not in [finding.check for finding in result.findings]
    return [finding.check for finding in result.findings if finding.severity == "error"]


@pytest.mark.parametrize("name", SHARED_CAUSES)
def test_shared_failures_are_caught_for_their_cause(hsimple, name):
    result = gammasmith.check(hsimple / f"failing/{name}.C", data=hsimple)
    if SHARED_CAUSES[name] in CHECKS:
        assert result.status == "suspect" and SHARED_CAUSES[name] in errors(result)
    else:
        assert result.status == "failed" and SHARED_CAUSES[name] in result.message


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(MACROS.glob("failing/*.C")), ids=lambda path: path.stem)
def test_other_failures_are_caught_for_their_cause(hsimple, path):
    (cause,) = [check for check, names in CAUSES.items() if path.stem in names.split()]
    assert cause in errors(gammasmith.check(path, data=hsimple))


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(MACROS.glob("sound/*.C")), ids=lambda path: path.stem)
def test_sound_macros_pass(hsimple, path):
    result = gammasmith.check(path, data=hsimple)
    assert (errors(result), result.status) == ([], "passed")


@pytest.mark.parametrize(
    ("body", "wish", "cause"),
    [
        ('printf("RESULT mean 0.25\\n");', None, "result.typed-in"),
        ('printf("RESULT a %g\\n", gRandom->Rndm());', "Draw a random number. Report: a, b.", "result.missing"),
        ('for (int i : {1, 2}) printf("RESULT a %d\\n", i);', "Report: a.", "result.contradicts"),
        ('printf("RESULT a %g\\n", TMath::Log(gRandom->Rndm() - 2));', None, "result.not-finite"),
        ('puts("done");', "Save the table as out.csv.", "output.missing-file"),
        ('puts("done");', "Plot a sine.", "output.missing-file"),
        ('TCanvas c; c.SaveAs("a.pdf");', None, "plot.blank"),
        ('puts("Cannot open the calibration"); return;', None, "work.gave-up"),
        ("auto work = [] { return 1; };", "Count to one.", "work.never-ran"),
        ('gErrorIgnoreLevel = kFatal; TMatrixD m(2, 2); m.Invert(); puts("done");', None, "log.error"),
        ('TH1D h("h", "", 5, 0, 1); printf("mean %g\\n", h.GetMean());', None, "histogram.empty"),
        ('double x[] = {1, 2}; TGraph g(2, x, x); g.Fit("pol3", "Q"); puts("done");', None, "fit."),
    ],
)
def test_faults(check_macro, body, wish, cause):
    assert any(name.startswith(cause) for name in errors(check_macro(body, wish)))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("volatile bool on = true; while (on) {}", "Timeout"),
        ('puts("RESULT a 1"); *(volatile int *)8 = 1;', "segmentation violation"),
        ('throw std::runtime_error("no luck");', "no luck"),
        ("gSystem->Exit(3);", "status 3"),
        ("void missing(); missing();", "LinkError"),
    ],
)
def test_a_macro_that_does_not_end_well_fails(check_macro, body, words):
    result = check_macro(body, timeout=4 if words == "Timeout" else 60)
    assert result.status == "failed" and words in result.message and not result.results


@pytest.mark.parametrize("size", [0, 200, 100_000])
def test_a_damaged_file_never_passes(hsimple, check_macro, server, tmp_path, size):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a.root").write_bytes((hsimple / "hsimple.root").read_bytes()[:size])
    assert "data.not-loaded" in errors(check_macro('TFile f("a.root"); f.ls();', data=tmp_path / "data"))
    result = gammasmith.ask("Count the events in a.root", domain="root", data=tmp_path / "data", **server.options)
    assert result.status == "refused" and "a.root is damaged" in result.message and not server.requests


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_a_macro_reads_the_data_and_changes_nothing(hsimple, check_macro, tmp_path, sandbox):
    data, secret = tmp_path / "data", tmp_path / "secret.txt"
    data.mkdir()
    secret.write_text("1")
    (data / "a.root").write_bytes(original := (hsimple / "hsimple.root").read_bytes())
    body = f"""TFile f("a.root");
printf("RESULT n %lld\\n", f.Get<TTree>("ntuple")->GetEntries());
printf("RESULT secret %d\\nRESULT wrote %d\\n", fopen("{secret}", "r") != 0, fopen("a.root", "a") != 0);"""
    result = check_macro(body, data=data, sandbox=sandbox)
    assert {key: entry.value for key, entry in result.results.items()} == {"n": 25000, "secret": 0, "wrote": 0}
    assert (result.status, result.findings, result.files) == ("passed", [], [])
    assert (data / "a.root").read_bytes() == original
    assert '"a.root"' in Path(result.run_dir, "provenance.json").read_text()
    assert gammasmith.replay(result.run_dir).status == "passed"


def test_a_macro_as_windows_saves_it_with_a_header_beside_it(root, tmp_path):
    (tmp_path / "cuts.h").write_text("const int kCut = 7;\n")
    source = '#include "cuts.h"\r\nTH1 *Mine() {\r\nprintf("cut %d\\n", kCut);\r\nreturn new TH1D;\r\n}\r\n'
    (tmp_path / "Mine.C").write_bytes(source.encode("utf-8-sig"))
    result = gammasmith.check(tmp_path / "Mine.C")
    assert (result.status, result.results, Path(result.script).name) == ("passed", {}, "Mine.C")


def test_a_model_judges_only_what_is_unclear_and_only_if_named(check_macro, server):
    unclear = 'printf("RESULT n %d\\n", gRandom->Poisson(5)); puts("calibration failed, using the old one");'
    assert check_macro(unclear).status == "passed"
    assert check_macro('puts("fine");', **server.options).status == "passed" and not server.requests
    server.replies = ['{"reason": "It fell back.", "failed": true}']
    assert errors(check_macro(unclear, **server.options)) == ["log.judged"]
    assert "calibration failed" in server.prompt(0)


def test_every_check_is_documented():
    page = (Path(__file__).parents[2] / "docs/root.md").read_text()
    rows = re.findall(r"^\| `([a-z]+\.[a-z-]+)` \| (.*?) \| (.*?) \|$", page, re.MULTILINE)
    assert {name: (why, fix) for name, why, fix in rows} == {name: (c.why, c.fix) for name, c in CHECKS.items()}

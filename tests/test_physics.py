"""The checks on real analyses: faulty scripts are caught for their cause, and sound ones pass."""

import json
import re
import tomllib
from pathlib import Path

import pytest

VARIANTS = Path(__file__).parent / "variants"
CASES = tomllib.loads((VARIANTS / "cases.toml").read_text())["case"]

MASK = (
    "from regions import CircleSkyRegion\nmask = ~geom.to_image().region_mask([CircleSkyRegion(target, 0.8 * u.deg)])\n"
)
# For each faulty shared script: the check that names its cause, and the edits that correct it.
FAULTS = {
    1: ("data.no-off-regions", [("0.6 * u.deg", "0.35 * u.deg")]),
    5: (
        "reduction.no-exclusion",
        [
            (
                'fov_maker = FoVBackgroundMaker(method="scale")',
                f"{MASK}fov_maker = FoVBackgroundMaker(exclusion_mask=mask)",
            )
        ],
    ),
    6: ("report.wrong-unit", [("eflux.value", "eflux.to_value('erg cm-2 s-1')")]),
    7: ("reduction.psf-leakage", [('"edisp"]', '"edisp"], containment_correction=True')]),
    10: ("reduction.true-energy", [("(1, 10, nbin=16", "(0.1, 80, nbin=40")]),
    11: ("fit.at-limit", [("max = 3", "max = 6")]),
    14: ("request.runs", [("33790))", "33791))")]),
    15: ("report.typed-in", [("Fit(datasets).run()", "Fit().run(datasets)")]),
    17: ("model.not-attached", [("dataset_name=dataset.name", "dataset_name=stacked.name")]),
    19: ("estimator.bad-limit", [("estimator.norm.min = 0\nestimator.norm.max = 1\n", ""), ("1e-14", "1e-12")]),
    22: ("model.off-map", [('lat_0="-0.046 deg")', 'lat_0="-0.046 deg", frame="galactic")')]),
    23: ("reduction.stack-unmasked", [("stacked = datasets[0]", "stacked = datasets[0].to_masked()")]),
    24: ("request.target", [("RX J1713.7-3946", "MSH 15-52"), ("258.39, -39.76", "228.53, -59.16")]),
    25: ("report.stale", [("mean_flux = spectrum.", "mean_flux = average.")]),
}


def edited(source, edits):
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    return source


def errors(result):
    assert not [finding.message for finding in result.findings if finding.check == "check.not-run"]
    return [finding for finding in result.findings if finding.severity == "error"]


@pytest.fixture
def shared_case(shared, gammapy_data, check):
    def run(number, edits=(), **options):
        case = json.loads((shared / "scripts/cases.jsonl").read_text().splitlines()[number - 1])
        source = edited((shared / "scripts" / case["file"]).read_text(), edits)
        return case, check(source, case["request"], data=gammapy_data / case["data"], **options)

    return run


@pytest.mark.parametrize("number", [n if n == 11 else pytest.param(n, marks=pytest.mark.slow) for n in FAULTS])
def test_a_faulty_script_is_suspect_for_its_cause(shared_case, number):
    _, result = shared_case(number)
    assert result.status == "suspect"
    finding = next(finding for finding in errors(result) if finding.check == FAULTS[number][0])
    assert finding.line and finding.why and finding.fix


@pytest.mark.slow
@pytest.mark.parametrize("number", [2, 3, 12, 13, 16, 18, 20, *FAULTS])
def test_sound_scripts_and_corrected_twins_pass(shared_case, number):
    case, result = shared_case(number, FAULTS.get(number, (None, ()))[1])
    assert (errors(result), result.status) == ([], "passed")
    right = [float(value) for value in re.findall(r"[=:] (-?[\d.]+(?:e-\d+)?)", case["right"])]
    assert [value.value for value in result.results.values()] == pytest.approx(right, rel=0.05, abs=0)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_variants(gammapy_data, check, case):
    source = edited((VARIANTS / "sound" / Path(case["script"]).name).read_text(), case["edits"])
    result = check(source, case["request"], data=gammapy_data / case["data"])
    assert result.status == ("suspect" if "fault" in case else "passed"), errors(result)
    assert "result.missing" not in [finding.check for finding in errors(result)]


@pytest.mark.slow
def test_a_stated_choice_is_no_error(shared, hess, check):
    request = "Crab power law from runs 23526, 23559 in a 0.1 deg ON region, with no containment correction."
    assert check((shared / "scripts/case_07.py").read_text(), request, data=hess).status == "passed"


@pytest.mark.slow
def test_the_cross_check_agrees_with_a_sound_script_and_not_with_a_waived_fault(shared_case):
    _, sound = shared_case(3, cross_check=True)
    assert sound.status == "passed" and {"index", "amplitude"} <= set(sound.cross_check)
    _, faulty = shared_case(7, cross_check=True, waive={"reduction.psf-leakage": "a test"})
    assert [finding.check for finding in errors(faulty)] == ["cross-check.disagrees"]


LIGHT_CURVE = "LightCurveEstimator(energy_edges"
BINS = (
    "from astropy.time import Time\n"
    "bins = [Time([o.tstart.tt.mjd, o.tstop.tt.mjd], format='mjd', scale='{}') for o in observations]\ncurve = "
)


@pytest.mark.slow
def test_bins_in_the_wrong_time_scale_lose_their_runs(hess, check):
    source = (VARIANTS / "sound/light_curve.py").read_text()
    first_is_right = BINS.format("utc").replace(
        "\ncurve", "\nbins[0] = Time([bins[0][0] - 2 * u.min, bins[0][1]])\ncurve"
    )
    source = edited(
        source, [("curve = ", first_is_right), (LIGHT_CURVE, "LightCurveEstimator(time_intervals=bins, energy_edges")]
    )
    assert {"data.time-scale", "estimator.lost-runs"} <= {finding.check for finding in errors(check(source))}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "edits", "cause"),
    [
        ("crab_joint", [("    spectrum = threshold.run(spectrum, obs)\n", "")], "reduction.threshold"),
        ("crab_joint", [("[23523, 23526])", "[23523, 23526, 99], skip_missing=True)")], "data.run-dropped"),
        (
            "crab_joint",
            [("    spectra.append", "    spectrum.mask_safe.data &= obs.obs_id < 23525\n    spectra.append")],
            "data.empty-mask",
        ),
    ],
)
def test_faults_that_need_no_request(hess, check, script, edits, cause):
    result = check(edited((VARIANTS / f"sound/{script}.py").read_text(), edits))
    assert cause in [finding.check for finding in errors(result)]


@pytest.mark.slow
def test_livetime_by_name_is_caught(hess, check):
    source = """import os
from gammapy.data import DataStore
table = DataStore.from_dir(os.environ["PHOTON_STORAGE"]).obs_table
print("livetime =", table[table["OBJECT"] == "MSH15-52"]["LIVETIME"].sum() / 3600, "h")"""
    assert [finding.check for finding in errors(check(source, "Total livetime on MSH 15-52?"))] == ["request.selection"]


@pytest.mark.slow
def test_failed_fits_of_a_toy_study_are_warnings(gammapy_data, check):
    source = """from gammapy.datasets import SpectrumDatasetOnOff
from gammapy.modeling import Fit
from gammapy.modeling.models import PowerLawSpectralModel, SkyModel
observed = SpectrumDatasetOnOff.read("$GAMMAPY_DATA/joint-crab/spectra/hess/pha_obs23523.fits")
for seed in range(20):
    toy = observed.copy()
    toy.models = SkyModel(PowerLawSpectralModel(amplitude="1e-14 cm-2 s-1 TeV-1"))
    toy.fake(observed.background, random_state=seed)
    Fit().optimize(toy)
print("background =", observed.background.data.sum())"""
    result = check(source, "How much background is there?")
    assert result.status == "passed" and "background" in result.results
    assert any(finding.check.startswith("fit.") for finding in result.findings)

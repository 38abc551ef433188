"""Writes a suite of ten scripts that fail on Gammapy 2.1, for `bench run`.

    python benchmarks/repairs.py SHARED_FOLDER OUT

Four are the outdated scripts of the shared material. Six are sound scripts of the tests, broken by a
model-written edit; their expected values are what the unbroken script reports.
"""

import json
import re
import sys
import tomllib
from pathlib import Path

import gammasmith

VARIANTS = Path(__file__).parents[1] / "tests/variants"
BREAKAGES = {
    "index-error": ("sound-msh-stacked", [("law.index.error", 'law.parameters.error("index")')]),
    "stack-and-range": (
        "sound-msh-stacked",
        [
            (".stack_reduce(", ".stack_all("),
            (
                "stacked.mask_fit = stacked.counts.geom.energy_mask(*FIT_RANGE)",
                "stacked.set_fit_energy_range(*FIT_RANGE)",
            ),
        ],
    ),
    "safe-mask": (
        "sound-msh-stacked",
        [
            ('SafeMaskMaker(methods=["aeff-default"])', 'SafeMaskMaker(method="default")'),
            ("use_region_center=False", "average_over_region=True"),
        ],
    ),
    "li-ma-map": (
        "sound-ring-map",
        [
            ("ExcessMapEstimator", "LiMaMapEstimator"),
            ('maps["sqrt_ts"]', 'maps["significance"]'),
            ("maps['npred_excess']", "maps['excess']"),
        ],
    ),
    "ring-radii": (
        "sound-ring-map",
        [
            ('r_in="0.5 deg", width="0.3 deg"', 'r_in="0.5 deg", r_out="0.8 deg"'),
            ('frame="galactic", axes', 'coordsys="GAL", axes'),
        ],
    ),
    "limit-steps": (
        "sound-upper-limit",
        [("energy_edges=", "e_edges="), ('n_sigma_ul=3, selection_optional=["ul"]', 'sigma_ul=3, steps=["ul"]')],
    ),
}


def outdated(shared):
    for case in map(json.loads, (shared / "scripts/cases.jsonl").read_text().splitlines()):
        if case["group"] == "outdated":
            pairs = re.findall(r"([^;=:]+)[=:] (\S+?)(?: \+/- \S+?)?((?: cm-2[^;]*)?)(?:;|$)", case["right"])
            expect = {
                re.sub(r"\W+", "_", label.strip()).lower(): {"value": float(value), "unit": unit.strip(), "rtol": 0.02}
                for label, value, unit in pairs
            }
            script = str(shared / "scripts" / case["file"])
            yield {
                "id": case["file"][:-3],
                "request": case["request"],
                "data": case["data"],
                "script": script,
                "expect": expect,
            }


def broken(out):
    cases = {case["id"]: case for case in tomllib.loads((VARIANTS / "cases.toml").read_text())["case"]}
    right = {}
    for name, (base, edits) in BREAKAGES.items():
        case, path = cases[base], VARIANTS / "sound" / Path(cases[base]["script"]).name
        right[base] = right.get(base) or gammasmith.check(path).results
        source = path.read_text()
        for old, new in edits:
            source = source.replace(old, new)
        (out / f"{name}.py").write_text(source)
        expect = {key: {"value": v.value, "unit": v.unit, "rtol": 0.01} for key, v in right[base].items()}
        yield {"id": name, "request": case["request"], "data": case["data"], "script": f"{name}.py", "expect": expect}


if __name__ == "__main__":
    shared, out = (Path(argument).resolve() for argument in sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    (out / "repairs.jsonl").write_text("".join(json.dumps(task) + "\n" for task in (*outdated(shared), *broken(out))))

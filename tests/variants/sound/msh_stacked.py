"""Stacked spectrum of the nebula MSH 15-52."""

import json
import os
from pathlib import Path

import astropy.units as u
from gammapy.data import DataStore
from gammapy.datasets import Datasets, SpectrumDataset
from gammapy.makers import ReflectedRegionsBackgroundMaker, SafeMaskMaker, SpectrumDatasetMaker
from gammapy.maps import MapAxis, RegionGeom
from gammapy.modeling import Fit
from gammapy.modeling.models import PowerLawSpectralModel, SkyModel

RUNS = [20322, 20324, 20344]
REGION = "icrs;circle(228.529, -59.157, 0.25)"
FIT_RANGE = (0.499 * u.TeV, 20.01 * u.TeV)  # just outside the bin edges


def reduce(obs):
    axis = MapAxis.from_energy_bounds(0.5, 20, nbin=8, unit="TeV")
    axis_true = MapAxis.from_energy_bounds(0.1, 60, nbin=36, unit="TeV", name="energy_true")
    geom = RegionGeom.create(REGION, axes=[axis], binsz_wcs=0.04)
    dataset = SpectrumDataset.create(geom, energy_axis_true=axis_true, name=str(obs.obs_id))
    for maker in (
        SpectrumDatasetMaker(selection=["counts", "exposure", "edisp"], use_region_center=False),
        ReflectedRegionsBackgroundMaker(),
        SafeMaskMaker(methods=["aeff-default"]),
    ):
        dataset = maker.run(dataset, obs)
    return dataset


def main():
    store = DataStore.from_dir(Path(os.environ["GAMMAPY_DATA"]) / "hess-dl3-dr1")
    stacked = Datasets([reduce(obs) for obs in store.get_observations(RUNS)]).stack_reduce(name="msh")
    stacked.mask_fit = stacked.counts.geom.energy_mask(*FIT_RANGE)
    law = PowerLawSpectralModel(index=2, amplitude="3e-12 cm-2 s-1 TeV-1", reference="1 TeV")
    stacked.models = SkyModel(law, name="nebula")
    Fit().run([stacked])

    flux = law.integral(1 * u.TeV, 10 * u.TeV)
    results = {
        "index": {"value": law.index.value, "unit": "", "error": law.index.error},
        "amplitude": {"value": law.amplitude.value, "unit": "cm-2 s-1 TeV-1", "error": law.amplitude.error},
        "flux": {"value": float(flux.to_value("cm-2 s-1")), "unit": "cm-2 s-1"},
    }
    Path("results.json").write_text(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()

"""Flux limit on a candidate counterpart in the field of PKS 2155-304."""

import os
from pathlib import Path

import astropy.units as u
from astropy.coordinates import SkyCoord
from gammapy.data import DataStore
from gammapy.datasets import Datasets, SpectrumDataset
from gammapy.estimators import FluxPointsEstimator
from gammapy.makers import ReflectedRegionsBackgroundMaker, SafeMaskMaker, SpectrumDatasetMaker
from gammapy.maps import MapAxis, RegionGeom, WcsGeom
from gammapy.modeling.models import PowerLawSpectralModel, SkyModel
from regions import CircleSkyRegion

DATA = Path(os.environ["GAMMAPY_DATA"], "hess-dl3-dr1")
candidate = SkyCoord(329.717, -31.226, unit="deg")
blazar = SkyCoord(329.717, -30.226, unit="deg")

field = WcsGeom.create(skydir=blazar, width=5, binsz=0.04)
exclusion = ~field.region_mask([CircleSkyRegion(blazar, 0.35 * u.deg)])
e_reco = MapAxis.from_energy_bounds("0.5 TeV", "10 TeV", nbin=6)
e_true = MapAxis.from_energy_bounds("0.1 TeV", "40 TeV", nbin=36, name="energy_true")
geom = RegionGeom.create(CircleSkyRegion(candidate, 0.11 * u.deg), axes=[e_reco])

datasets = Datasets()
for obs in DataStore.from_dir(DATA).get_observations([33793, 33794]):
    empty = SpectrumDataset.create(geom, energy_axis_true=e_true, name=f"obs-{obs.obs_id}")
    dataset = SpectrumDatasetMaker(["counts", "exposure", "edisp"], containment_correction=True).run(empty, obs)
    dataset = ReflectedRegionsBackgroundMaker(exclusion_mask=exclusion).run(dataset, obs)
    datasets.append(SafeMaskMaker(methods=["aeff-default"]).run(dataset, obs))

assumed = PowerLawSpectralModel(index=2.0, amplitude="1e-12 cm-2 s-1 TeV-1")
datasets.models = SkyModel(assumed, name="candidate")
estimator = FluxPointsEstimator(energy_edges=[0.5, 10] * u.TeV, n_sigma_ul=3, selection_optional=["ul"])
estimate = estimator.run(datasets)

limit = estimate.flux_ul.quantity.squeeze()
print(f"sqrt(TS) = {estimate.sqrt_ts.data.item():.2f}")
print(f"3 sigma upper limit: F(0.5-10 TeV) < {limit.to_value('cm-2 s-1'):.3e} cm-2 s-1")

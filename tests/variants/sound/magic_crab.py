"""Curved Crab spectrum from MAGIC point-like data with energy-dependent cuts."""

import json
import os
from pathlib import Path

import astropy.units as u
from astropy.coordinates import SkyCoord
from gammapy.data import DataStore
from gammapy.datasets import Datasets, SpectrumDataset
from gammapy.makers import ReflectedRegionsBackgroundMaker, SafeMaskMaker, SpectrumDatasetMaker, WobbleRegionsFinder
from gammapy.maps import MapAxis, RegionGeom
from gammapy.modeling import Fit
from gammapy.modeling.models import LogParabolaSpectralModel, SkyModel
from regions import PointSkyRegion

folder = Path(os.environ["GAMMAPY_DATA"]) / "magic" / "rad_max" / "data"
observations = DataStore.from_dir(folder).get_observations(required_irf="point-like")
nebula = PointSkyRegion(SkyCoord(83.6333, 22.0133, unit="deg"))
estimated = MapAxis.from_energy_bounds(100, 10000, nbin=10, unit="GeV")
simulated = MapAxis.from_energy_bounds(20, 50000, nbin=34, unit="GeV", name="energy_true")
blank = SpectrumDataset.create(RegionGeom.create(nebula, axes=[estimated]), energy_axis_true=simulated)

signal = SpectrumDatasetMaker(selection=["counts", "exposure", "edisp"], containment_correction=False)
background = ReflectedRegionsBackgroundMaker(region_finder=WobbleRegionsFinder(n_off_regions=3))
safe = SafeMaskMaker(methods=["aeff-max"], aeff_percent=5)
wobbles = Datasets()
for obs in observations:
    on_off = background.run(signal.run(blank.copy(name=str(obs.obs_id)), obs), obs)
    wobbles.append(safe.run(on_off, obs))

parabola = LogParabolaSpectralModel(amplitude="2e-10 cm-2 s-1 TeV-1", reference="500 GeV", alpha=2.2, beta=0.05)
wobbles.models = [SkyModel(spectral_model=parabola, name="Crab")]
fit = Fit()
outcome = fit.run(datasets=wobbles)

report = {
    p.name: {"value": p.value, "unit": str(p.unit), "error": p.error} for p in parabola.parameters.free_parameters
}
power = parabola.energy_flux(200 * u.GeV, 5 * u.TeV)
report["energy_flux"] = {"value": float(power.to_value("erg cm-2 s-1")), "unit": "erg cm-2 s-1"}
Path("results.json").write_text(json.dumps(report))

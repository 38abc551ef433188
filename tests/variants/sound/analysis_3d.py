"""Position and spectrum of the Crab from a 3D fit with the high-level interface."""

import os

from gammapy.analysis import Analysis, AnalysisConfig
from gammapy.modeling.models import FoVBackgroundModel, Models, PointSpatialModel, PowerLawSpectralModel, SkyModel

config = AnalysisConfig.from_yaml("""
general:
  log: {level: warning}
observations:
  obs_ids: [23526, 23592]
datasets:
  type: 3d
  stack: true
  geom:
    wcs:
      skydir: {frame: icrs, lon: 83.63 deg, lat: 22.01 deg}
      binsize: 0.05 deg
      width: {width: 1.1 deg, height: 1.1 deg}
    selection: {offset_max: 2.5 deg}
    axes:
      energy: {min: 1 TeV, max: 10 TeV, nbins: 3}
      energy_true: {min: 0.3 TeV, max: 30 TeV, nbins: 12}
  map_selection: [counts, exposure, background, psf, edisp]
  safe_mask:
    methods: [offset-max]
    parameters: {offset_max: 2.5 deg}
fit:
  fit_range: {min: 0.999 TeV, max: 10.01 TeV}
""")
config.observations.datastore = os.path.join(os.environ["GAMMAPY_DATA"], "hess-dl3-dr1")

analysis = Analysis(config)
analysis.get_observations()
analysis.get_datasets()

point = PointSpatialModel(lon_0="83.60 deg", lat_0="22.04 deg", frame="icrs")
spectrum = PowerLawSpectralModel(index=2.3, amplitude="3e-11 cm-2 s-1 TeV-1", reference="1 TeV")
source = SkyModel(spatial_model=point, spectral_model=spectrum, name="crab")
analysis.set_models(Models([source, FoVBackgroundModel(dataset_name="stacked")]))
analysis.run_fit()

for label, par in [
    ("RA", point.lon_0),
    ("Dec", point.lat_0),
    ("index", spectrum.index),
    ("amplitude", spectrum.amplitude),
]:
    print(f"{label:<10} {par.value:.5g} ± {par.error:.2g} {par.unit}")

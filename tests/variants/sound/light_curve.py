"""Run-by-run light curve of the July 2006 flare of PKS 2155-304."""

import os

import astropy.units as u
from gammapy.data import DataStore
from gammapy.datasets import Datasets, SpectrumDataset
from gammapy.estimators import LightCurveEstimator
from gammapy.makers import ReflectedRegionsBackgroundMaker, SafeMaskMaker, SpectrumDatasetMaker
from gammapy.maps import MapAxis, RegionGeom
from gammapy.modeling import Fit
from gammapy.modeling.models import PowerLawSpectralModel, SkyModel

archive = DataStore.from_dir(os.environ["GAMMAPY_DATA"] + "/hess-dl3-dr1")
observations = archive.get_observations([33790, 33794, 33798])

axis = MapAxis.from_energy_edges([0.5, 0.7, 1, 1.5, 2.5, 5, 10] * u.TeV)
axis_true = MapAxis.from_energy_bounds("0.1 TeV", "30 TeV", nbin=40, name="energy_true")
geom = RegionGeom.create("icrs;circle(329.7169, -30.2256, 0.11)", axes=[axis])
chain = [
    SpectrumDatasetMaker(containment_correction=True, selection=["counts", "exposure", "edisp"]),
    ReflectedRegionsBackgroundMaker(),
    SafeMaskMaker(methods=["aeff-default"]),
]

night = Datasets()
for obs in observations:
    data = SpectrumDataset.create(geom, energy_axis_true=axis_true)
    for step in chain:
        data = step.run(data, obs)
    night.append(data)

shape = PowerLawSpectralModel(index=2, amplitude="5e-11 cm-2 s-1 TeV-1")
night.models = SkyModel(spectral_model=shape, name="pks")
Fit().run(night)

curve = LightCurveEstimator(energy_edges=[0.7, 10] * u.TeV, source="pks", selection_optional=[]).run(night)
times = curve.geom.axes["time"].time_mid
fluxes = curve.flux.quantity.ravel().to_value("cm-2 s-1")
errors = curve.flux_err.quantity.ravel().to_value("cm-2 s-1")
for time, flux, error in zip(times, fluxes, errors, strict=True):
    print(f"MJD {time.utc.mjd:.4f}  flux = ({flux / 1e-11:.2f} +- {error / 1e-11:.2f}) x 1e-11 cm-2 s-1")

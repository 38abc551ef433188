"""Joint power-law fit of the Crab, with flux points."""

import os

import astropy.units as u
from astropy.coordinates import SkyCoord
from gammapy.data import DataStore
from gammapy.datasets import Datasets, SpectrumDataset
from gammapy.estimators import FluxPointsEstimator
from gammapy.makers import ReflectedRegionsBackgroundMaker, SafeMaskMaker, SpectrumDatasetMaker
from gammapy.maps import MapAxis, RegionGeom
from gammapy.modeling import Fit
from gammapy.modeling.models import PowerLawSpectralModel, SkyModel
from regions import CircleSkyRegion

store = DataStore.from_dir(os.path.join(os.environ["GAMMAPY_DATA"], "hess-dl3-dr1"))
crab = SkyCoord(83.633, 22.0145, unit="deg")
reco = MapAxis.from_energy_bounds("0.1 TeV", "100 TeV", nbin=18)
true = MapAxis.from_energy_bounds("0.05 TeV", "150 TeV", nbin=50, name="energy_true")
template = SpectrumDataset.create(
    RegionGeom.create(CircleSkyRegion(crab, 0.12 * u.deg), axes=[reco]), energy_axis_true=true
)

extract = SpectrumDatasetMaker(selection=["counts", "exposure", "edisp"], containment_correction=True)
reflect = ReflectedRegionsBackgroundMaker()
threshold = SafeMaskMaker(methods=["aeff-default"])

spectra = Datasets()
for obs in store.get_observations([23523, 23526]):
    spectrum = extract.run(template.copy(name=f"run{obs.obs_id}"), obs)
    spectrum = reflect.run(spectrum, obs)
    spectrum = threshold.run(spectrum, obs)
    spectra.append(spectrum)

pl = PowerLawSpectralModel(index=2.2, amplitude="2e-11 cm-2 s-1 TeV-1", reference="1 TeV")
spectra.models = [SkyModel(spectral_model=pl, name="crab")]
Fit().run(spectra)

print(f"Gamma = {pl.index.value:.3f} +/- {pl.index.error:.3f}")
print(f"N0(1 TeV) = {pl.amplitude.value:.3e} +/- {pl.amplitude.error:.1e} cm-2 s-1 TeV-1")

points = FluxPointsEstimator(energy_edges=[1, 2.154, 4.642, 10] * u.TeV, source="crab").run(spectra)
for energy, sed in zip(points.energy_ref, points.e2dnde.quantity.ravel(), strict=True):
    print(f"E2 dN/dE at {energy:.2f}: {sed.to('erg cm-2 s-1'):.3e}")

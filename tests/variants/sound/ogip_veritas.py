"""Power-law fit to the VERITAS Crab spectra in OGIP format."""

import os
from pathlib import Path

import astropy.units as u
from gammapy.datasets import Datasets, SpectrumDatasetOnOff
from gammapy.modeling import Fit
from gammapy.modeling.models import PowerLawSpectralModel, SkyModel

spectra = Path(os.environ["GAMMAPY_DATA"]) / "joint-crab" / "spectra"
files = sorted((spectra / "veritas").glob("pha_obs*.fits"))
data = Datasets([SpectrumDatasetOnOff.read(path) for path in files])
for item in data:
    item.mask_fit = item.counts.geom.energy_mask(energy_min=0.2 * u.TeV, energy_max=10 * u.TeV)

model = SkyModel(PowerLawSpectralModel(index=2.0, amplitude="1e-11 cm-2 s-1 TeV-1", reference="1 TeV"), name="crab")
data.models = model
result = Fit().run(data)

best = model.spectral_model
print(f"photon index: {best.index.value:.2f} +/- {best.index.error:.2f}")
print("dN/dE at 1 TeV:", f"{best(1 * u.TeV).to('cm-2 s-1 TeV-1'):.3e}")
print("integral flux, 0.5-5 TeV:", f"{best.integral(0.5 * u.TeV, 5 * u.TeV).to('cm-2 s-1'):.3e}")

"""TS map of a PKS 2155-304 flare run over the field-of-view background."""

import json
import os

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from gammapy.data import DataStore
from gammapy.datasets import MapDataset
from gammapy.estimators import TSMapEstimator
from gammapy.makers import FoVBackgroundMaker, MapDatasetMaker, SafeMaskMaker
from gammapy.maps import MapAxis, WcsGeom
from gammapy.modeling.models import PointSpatialModel, PowerLawSpectralModel, SkyModel
from regions import CircleSkyRegion

blazar = SkyCoord(ra=329.717 * u.deg, dec=-30.2256 * u.deg)
obs = DataStore.from_dir(os.path.join(os.environ["GAMMAPY_DATA"], "hess-dl3-dr1")).obs(33796)
energy = MapAxis.from_energy_bounds(0.5, 5, nbin=3, unit="TeV")
energy_true = MapAxis.from_energy_bounds(0.15, 15, nbin=16, unit="TeV", name="energy_true")
geom = WcsGeom.create(skydir=blazar, npix=35, binsz=0.05, axes=[energy])

cube = MapDatasetMaker().run(MapDataset.create(geom, energy_axis_true=energy_true, name="flare"), obs)
cube = SafeMaskMaker(methods=["offset-max", "aeff-default"], offset_max=2.3 * u.deg).run(cube, obs)
source_free = ~geom.to_image().region_mask([CircleSkyRegion(blazar, 0.4 * u.deg)])
cube = FoVBackgroundMaker(method="scale", exclusion_mask=source_free).run(cube)

kernel = SkyModel(spectral_model=PowerLawSpectralModel(index=3.5), spatial_model=PointSpatialModel())
maps = TSMapEstimator(kernel, kernel_width="0.6 deg", selection_optional=[]).run(cube)
best = np.nanargmax(maps["ts"].data)

with open("results.json", "w") as out:
    json.dump(
        {
            "significance": {"value": float(maps["sqrt_ts"].data.flat[best]), "unit": ""},
            "flux": {
                "value": float(maps["flux"].data.flat[best]),
                "unit": "cm-2 s-1",
                "error": float(maps["flux_err"].data.flat[best]),
            },
        },
        out,
    )

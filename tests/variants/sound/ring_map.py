"""Ring-background significance map around the Crab Nebula."""

import os

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from gammapy.data import DataStore
from gammapy.datasets import MapDataset, MapDatasetOnOff
from gammapy.estimators import ExcessMapEstimator
from gammapy.makers import MapDatasetMaker, RingBackgroundMaker, SafeMaskMaker
from gammapy.maps import MapAxis, WcsGeom
from regions import CircleSkyRegion

target = SkyCoord(184.557, -5.784, unit="deg", frame="galactic")
band = MapAxis.from_energy_bounds("1 TeV", "20 TeV", nbin=1)
geom = WcsGeom.create(skydir=target, width=3, binsz=0.04, frame="galactic", axes=[band])
allowed = geom.region_mask([CircleSkyRegion(target, 0.3 * u.deg)], inside=False)

maker = MapDatasetMaker(selection=["counts", "background", "exposure"])
cut = SafeMaskMaker(methods=["offset-max"], offset_max="2.5 deg")
ring = RingBackgroundMaker(r_in="0.5 deg", width="0.3 deg", exclusion_mask=allowed)

total = MapDatasetOnOff.create(geom, name="total")
for obs in DataStore.from_dir(f"{os.environ['GAMMAPY_DATA']}/hess-dl3-dr1").get_observations([23526, 23559]):
    image = cut.run(maker.run(MapDataset.create(geom), obs), obs)
    total.stack(ring.run(image))

maps = ExcessMapEstimator(correlation_radius="0.1 deg", correlate_off=False).run(total)
significance = maps["sqrt_ts"].data[0]
row, col = np.unravel_index(np.nanargmax(significance), significance.shape)
peak = geom.to_image().pix_to_coord((col, row))
print(f"Peak significance: {significance[row, col]:.1f} sigma")
print(f"Excess at the peak: {maps['npred_excess'].data[0, row, col]:.0f} events")
print(f"Peak position: l = {peak[0].value:.2f} deg, b = {peak[1].value:.2f} deg")

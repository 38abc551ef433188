# quick look: is PKS 2155-304 there in August 2008?
import os

import astropy.units as u
from astropy.coordinates import SkyCoord
from gammapy.data import DataStore
from gammapy.datasets import SpectrumDataset
from gammapy.makers import ReflectedRegionsBackgroundMaker, SpectrumDatasetMaker
from gammapy.maps import MapAxis, RegionGeom
from gammapy.stats import WStatCountsStatistic
from regions import CircleSkyRegion

ds = DataStore.from_dir(os.environ["GAMMAPY_DATA"] + "/hess-dl3-dr1")
runs = ds.get_observations([47827, 47828, 47829])
pos = SkyCoord("21h58m52.07s", "-30d13m32.1s")
on = CircleSkyRegion(pos, 0.11 * u.deg)
geom = RegionGeom.create(on, axes=[MapAxis.from_energy_edges([0.3, 10] * u.TeV)])

n_on = n_off = bkg = 0.0
for run in runs:
    d = SpectrumDatasetMaker(selection=["counts"]).run(SpectrumDataset.create(geom), run)
    d = ReflectedRegionsBackgroundMaker().run(d, run)
    n_on += d.counts.data.sum()
    n_off += d.counts_off.data.sum()
    bkg += d.background.data.sum()

stat = WStatCountsStatistic(n_on, n_off, alpha=bkg / n_off)
hours = sum(run.observation_live_time_duration.to_value("h") for run in runs)
print("excess", round(float(stat.n_sig), 1))
print("Li & Ma significance", round(float(stat.sqrt_ts), 2))
print("live time [h]", round(hours, 3))

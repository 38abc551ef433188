"""Print the reference values for the model-written requests in short.jsonl.

Usage: GAMMAPY_DATA=... python reference.py [ID ...]

Where a request leaves settings open, the first line uses the usual ones and the "alt" lines use other sound
choices. The tolerances in short.jsonl cover that spread. Requests of tier "refuse" have no values.
"""

import os
import sys
from functools import cache, partial
from pathlib import Path

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.utils import iers
from gammapy.data import DataStore
from gammapy.datasets import Datasets, MapDataset, SpectrumDataset
from gammapy.estimators import ExcessMapEstimator
from gammapy.makers import (
    FoVBackgroundMaker,
    MapDatasetMaker,
    ReflectedRegionsBackgroundMaker,
    RingBackgroundMaker,
    SafeMaskMaker,
    SpectrumDatasetMaker,
)
from gammapy.maps import MapAxis, RegionGeom, WcsGeom
from gammapy.modeling import Fit
from gammapy.modeling.models import (
    FoVBackgroundModel,
    LogParabolaSpectralModel,
    PointSpatialModel,
    PowerLawSpectralModel,
    SkyModel,
)
from regions import CircleSkyRegion

iers.conf.auto_download = False

STORE = DataStore.from_dir(Path(os.environ["GAMMAPY_DATA"]) / "hess-dl3-dr1")
PKS = SkyCoord(329.7169, -30.2256, unit="deg")
MSH = SkyCoord(228.5292, -59.1575, unit="deg")
RXJ = SkyCoord(258.3900, -39.7622, unit="deg")
CRAB = SkyCoord(83.6331, 22.0145, unit="deg")
NGC253 = SkyCoord(11.8880, -25.2882, unit="deg")
KEPLER = SkyCoord(262.6750, -21.4867, unit="deg")
QUASAR = SkyCoord(187.2779, 2.0524, unit="deg")


@cache
def observation(run):
    return STORE.obs(int(run))


def near(position, radius=2.0, year=None):
    table = STORE.obs_table
    table = table[table.pointing_radec.separation(position).deg < radius]
    return table if year is None else table[[str(date).startswith(str(year)) for date in table["DATE-OBS"]]]


def totals(table):
    seconds = float(table["LIVETIME"].sum())
    return {"n_runs": len(table), "s": seconds, "min": seconds / 60, "h": seconds / 3600}


def energy_axes(emin, emax, per_decade):
    reco = MapAxis.from_energy_bounds(emin, emax, per_decade, per_decade=True, unit="TeV")
    true = MapAxis.from_energy_bounds(0.08, 100, 2 * per_decade, per_decade=True, unit="TeV", name="energy_true")
    return reco, true


def reflected(position, runs, emin, emax, radius=0.11, exclude=0.3, point=True, bins=10, safe="aeff-max"):
    reco, true = energy_axes(emin, emax, bins)
    geom = RegionGeom.create(CircleSkyRegion(position, radius * u.deg), axes=[reco])
    empty = SpectrumDataset.create(geom, energy_axis_true=true)
    sky = WcsGeom.create(skydir=position, width=5, binsz=0.02)
    mask = ~sky.region_mask([CircleSkyRegion(position, exclude * u.deg)])
    maker = SpectrumDatasetMaker(selection=["counts", "exposure", "edisp"], containment_correction=point)
    background = ReflectedRegionsBackgroundMaker(exclusion_mask=mask)
    threshold = SafeMaskMaker(methods=[safe], aeff_percent=10)
    datasets = Datasets()
    for run in runs:
        obs = observation(run)
        datasets.append(threshold.run(background.run(maker.run(empty.copy(name=str(run)), obs), obs), obs))
    return datasets


def detection(*args, **kwargs):
    info = reflected(*args, **kwargs).stack_reduce().info_dict()
    return {key: info[key] for key in ("counts", "excess", "sqrt_ts")}


def spectrum(position, runs, emin, emax, pivot=1.0, curved=False, **kwargs):
    datasets = reflected(position, runs, emin, emax, **kwargs)
    shape = LogParabolaSpectralModel if curved else PowerLawSpectralModel
    model = shape(amplitude="2e-11 cm-2 s-1 TeV-1", reference=pivot * u.TeV)
    if curved:
        model.alpha.value, model.beta.value = 3.0, 0.1
    datasets.models = SkyModel(model, name="source")
    assert Fit().run(datasets).success
    values = {par.name: par.value for par in model.parameters.free_parameters}
    values["flux"] = model.integral(emin * u.TeV, emax * u.TeV).to_value("cm-2 s-1")
    values["energy_flux"] = model.energy_flux(emin * u.TeV, emax * u.TeV).to_value("erg cm-2 s-1")
    return values


def ring_map(position, runs, emin, emax, correlation=0.1, inner=0.5, width=0.3, exclude=0.35):
    reco, true = energy_axes(emin, emax, 2)
    geom = WcsGeom.create(skydir=position, width=2.5, binsz=0.02, axes=[reco])
    mask = ~geom.to_image().to_cube([reco.squash()]).region_mask([CircleSkyRegion(position, exclude * u.deg)])
    ring = RingBackgroundMaker(r_in=inner * u.deg, width=width * u.deg, exclusion_mask=mask)
    maker = MapDatasetMaker(selection=["counts", "background", "exposure"])
    datasets = Datasets()
    for run in runs:
        obs = observation(run)
        dataset = maker.run(MapDataset.create(geom, energy_axis_true=true), obs)
        dataset = SafeMaskMaker(methods=["offset-max"], offset_max="2 deg").run(dataset, obs)
        dataset.psf = dataset.edisp = None
        datasets.append(ring.run(dataset.to_image()))
    stacked = datasets.stack_reduce()
    stacked.exposure = None  # only counts enter the significance
    image = ExcessMapEstimator(correlation * u.deg, correlate_off=False).run(stacked)["sqrt_ts"]
    _, row, column = np.unravel_index(np.nanargmax(image.data), image.data.shape)
    peak = geom.to_image().wcs.pixel_to_world(column, row)
    return {"ra": peak.ra.deg, "dec": peak.dec.deg, "significance": np.nanmax(image.data)}


def cube(position, runs, emin, emax, width=2.0, bins=5, pixel=0.02):
    reco, true = energy_axes(emin, emax, bins)
    geom = WcsGeom.create(skydir=position, width=width, binsz=pixel, axes=[reco])
    mask = ~geom.region_mask([CircleSkyRegion(position, 0.3 * u.deg)])
    stacked = MapDataset.create(geom, energy_axis_true=true, name="stacked")
    for run in runs:
        obs = observation(run)
        dataset = MapDatasetMaker().run(MapDataset.create(geom, energy_axis_true=true), obs)
        dataset = SafeMaskMaker(methods=["offset-max", "aeff-max"], offset_max="2 deg").run(dataset, obs)
        stacked.stack(FoVBackgroundMaker(method="scale", exclusion_mask=mask).run(dataset))
    point = PointSpatialModel.from_position(position)
    for par in (point.lon_0, point.lat_0):
        par.min, par.max, par.error = par.value - 0.2, par.value + 0.2, 0.005
    law = PowerLawSpectralModel(index=3.5, amplitude="8e-11 cm-2 s-1 TeV-1")
    stacked.models = [SkyModel(law, point, name="source"), FoVBackgroundModel(dataset_name="stacked")]
    assert Fit().run([stacked]).success
    return {
        "ra": point.position.ra.deg,
        "dec": point.position.dec.deg,
        "index": law.index.value,
        "amplitude": law.amplitude.value,
    }


def cases():
    """Map each request's id to its calculation and the alternative settings to try."""
    rxj, msh = near(RXJ), near(MSH)
    flare, quiet = near(PKS, year=2006), near(PKS, year=2008)
    lowest_elevation = quiet["OBS_ID"][np.argmax(quiet["ZEN_PNT"])]
    small = {"radius": 0.1, "exclude": 0.25, "bins": 6}
    large = {"radius": 0.14, "exclude": 0.45, "bins": 12, "safe": "aeff-default"}
    free = [small, large]
    fixed = [{"exclude": 0.5, "bins": 6, "safe": "aeff-default"}]
    ring = [{"inner": 0.7, "width": 0.2, "exclude": 0.5}]
    box = [{"width": 3.0, "bins": 8, "pixel": 0.04}]
    listed = np.isin(STORE.obs_table["OBS_ID"], [20136, 20137, 20151])

    def flux_ratio(**kwargs):
        first, second = (spectrum(PKS, [run], 0.5, 5, **kwargs)["flux"] for run in (33793, 33798))
        return {"ratio": first / second}

    return {
        "count_rxj": (partial(totals, rxj), []),
        "livetime_pks_2008": (partial(totals, quiet), []),
        "zenith_pks_flare": (partial(totals, flare[flare["ZEN_PNT"] < 25]), []),
        "cone_kepler": (partial(totals, near(KEPLER, 1.5)), []),
        "livetime_run_list": (partial(totals, STORE.obs_table[listed]), []),
        "count_3c273": (partial(totals, near(QUASAR)), []),
        "offset_msh": (partial(totals, near(MSH, 0.5)), []),
        "sigma_pks_run": (partial(detection, PKS, [33792], 0.5, 10), free),
        "sigma_pks_2008": (partial(detection, PKS, quiet["OBS_ID"], 0.7, 10, radius=0.11), fixed),
        "excess_msh": (partial(detection, MSH, [20282, 20283, 20301], 0.6, 20, radius=0.2, point=False), fixed),
        "sigma_ngc253": (partial(detection, NGC253, near(NGC253)["OBS_ID"], 0.4, 10, radius=0.1), fixed),
        "counts_coordinates": (partial(detection, PKS, [33789, 33790], 0.8, 8, radius=0.12), fixed),
        "index_pks_run": (partial(spectrum, PKS, [33791], 0.5, 5), free),
        "flux_pks_range": (partial(spectrum, PKS, [33793, 33794, 33795], 0.4, 4), free),
        "pivot_pks": (partial(spectrum, PKS, [33796, 33797], 0.45, 6, pivot=0.7), free),
        "logpar_pks": (partial(spectrum, PKS, [33792, 33793], 0.4, 10, curved=True), free),
        "spectrum_msh": (
            partial(spectrum, MSH, [20322, 20323, 20324, 20325], 0.6, 20, radius=0.2, point=False),
            fixed,
        ),
        "spectrum_m1": (partial(spectrum, CRAB, [23523, 23526], 1, 30), free),
        "spectrum_pks_zenith": (partial(spectrum, PKS, flare["OBS_ID"][flare["ZEN_PNT"] < 10], 0.35, 3), free),
        "map_pks": (partial(ring_map, PKS, [33790], 0.5, 10), ring),
        "map_msh": (
            partial(ring_map, MSH, [20343, 20344, 20345, 20346], 0.5, 20),
            [*ring, {"correlation": 0.07}, {"correlation": 0.15}],
        ),
        "cube_pks": (partial(cube, PKS, [33792], 0.5, 10), box),
        "cube_pks_pair": (partial(cube, PKS, [33788, 33789], 1, 10), box),
        "twist_highest_zenith": (partial(detection, PKS, [lowest_elevation], 0.7, 10, radius=0.11), fixed),
        "twist_skip_shortest": (partial(totals, msh[msh["LIVETIME"] > msh["LIVETIME"].min()]), []),
        "twist_east_pointings": (partial(totals, rxj[rxj["RA_PNT"] > 259]), []),
        "twist_flux_ratio": (flux_ratio, free),
    }


def main():
    for name, (calculate, alternatives) in cases().items():
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        for settings in [{}, *alternatives]:
            values = " ".join(f"{key}={float(value):.6g}" for key, value in calculate(**settings).items())
            print(f"{'  alt' if settings else name:22} {values}", flush=True)


if __name__ == "__main__":
    main()

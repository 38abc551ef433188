"""Each number of the shipped suites, twice: as injected (NumPy alone), and as Gammapy measures it."""

import logging
import os
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.utils import iers
from gammapy import makers
from gammapy.data import DataStore
from gammapy.datasets import Datasets, MapDataset, SpectrumDataset
from gammapy.maps import MapAxis, RegionGeom, WcsGeom
from gammapy.modeling import Fit, models
from regions import CircleSkyRegion
from scipy.stats import norm

from gammasmith.bench.suites.skies import SURVEY, sky_folder
from gammasmith.domains.gammapy.data import simulate
from gammasmith.domains.gammapy.data.simulate import Injected

iers.conf.auto_download, iers.conf.auto_max_age = False, None
logging.getLogger("gammapy").setLevel(logging.ERROR)

LIVETIME = simulate.ONTIME * simulate.DEADC
TRUE_AXIS = MapAxis.from_energy_bounds("0.1 TeV", "200 TeV", 12, per_decade=True, name="energy_true")
# The first reconstructed energy that the tasks use is above the simulated threshold.
E_MIN, E_MAX = 0.4, 40


@dataclass(frozen=True)
class Number:
    true: float
    measured: float
    error: float
    unit: str = ""


def runs(name):
    first = 1001 + sum(source.n_runs for source in list(SURVEY.values())[: list(SURVEY).index(name)])
    return tuple(range(first, first + SURVEY[name].n_runs))


@cache
def store(hess=False):
    return DataStore.from_dir(Path(os.environ["GAMMAPY_DATA"], "hess-dl3-dr1") if hess else sky_folder("survey"))


def position(source):
    return SkyCoord(source.ra, source.dec, unit="deg")


def near(source, degrees=2.0, hess=False):
    table = store(hess).obs_table
    return table[SkyCoord(table["RA_PNT"], table["DEC_PNT"], unit="deg").separation(position(source)).deg < degrees]


def on_off(source, observations, axis, radius=0.11, safe=True):
    geom = RegionGeom.create(CircleSkyRegion(position(source), radius * u.deg), axes=[axis])
    empty = SpectrumDataset.create(geom, energy_axis_true=TRUE_AXIS)
    sky = WcsGeom.create(skydir=position(source), width=5, binsz=0.04)
    exclusion = ~sky.region_mask([CircleSkyRegion(position(source), 0.3 * u.deg)])
    steps = [makers.SpectrumDatasetMaker(["counts", "exposure", "edisp"], containment_correction=True)]
    steps += [makers.ReflectedRegionsBackgroundMaker(exclusion_mask=exclusion)]
    steps += [makers.SafeMaskMaker(["aeff-default"])] if safe else []
    datasets = Datasets()
    for observation in observations:
        dataset = empty.copy(name=str(observation.obs_id))
        for step in steps:
            dataset = step.run(dataset, observation)
        datasets.append(dataset)
    return datasets


@dataclass(frozen=True)
class Fitted:
    true: Injected
    best: dict
    covariance: np.ndarray


def fit(source, datasets, spatial=None):
    """Fit the family of `source`, from values that know nothing of the true ones."""
    start = {"amplitude": "3e-11 cm-2 s-1 TeV-1", "reference": "1 TeV"}
    if source.beta:
        spectral = models.LogParabolaSpectralModel(alpha=2, beta=0.05, **start)
        free = {"index": spectral.alpha, "beta": spectral.beta}
    elif np.isfinite(source.e_cut):
        spectral = models.ExpCutoffPowerLawSpectralModel(index=2, lambda_="0.1 TeV-1", **start)
        free = {"index": spectral.index, "e_cut": spectral.lambda_}
    else:
        spectral = models.PowerLawSpectralModel(index=2, **start)
        free = {"index": spectral.index}
    free["amplitude"] = spectral.amplitude
    model = [models.SkyModel(spectral, spatial, name="source")]
    if spatial:
        free |= {"ra": spatial.lon_0, "dec": spatial.lat_0} | ({"sigma": spatial.sigma} if source.sigma else {})
        model.append(models.FoVBackgroundModel(dataset_name=datasets[0].name))
    datasets.models = model
    result = Fit().run(datasets)
    assert result.success, result
    rows = [datasets.models.parameters.index(parameter) for parameter in free.values()]
    best = {name: parameter.value for name, parameter in free.items()}
    covariance = result.covariance_result.matrix[np.ix_(rows, rows)]
    if "e_cut" in best:  # Gammapy fits its inverse
        slopes = np.array([-(best[name] ** -2) if name == "e_cut" else 1 for name in best])
        best["e_cut"], covariance = 1 / best["e_cut"], covariance * np.outer(slopes, slopes)
    return Fitted(source, best, covariance)


@cache
def spectrum(name, ids=None):
    source, axis = SURVEY[name], MapAxis.from_energy_bounds(E_MIN, E_MAX, 14, unit="TeV")
    datasets = on_off(source, store().get_observations(ids or runs(name)), axis)
    return fit(source, Datasets([datasets.stack_reduce()]))


def cube(source, observations, e_min, e_max, width):
    axis = MapAxis.from_energy_bounds(e_min, e_max, 4, per_decade=True, unit="TeV")
    geom = WcsGeom.create(skydir=position(source), width=width, binsz=0.025, axes=[axis])
    stacked = MapDataset.create(geom, energy_axis_true=TRUE_AXIS.downsample(2), name="stacked")
    safe = makers.SafeMaskMaker(["offset-max", "aeff-default"], offset_max="2.5 deg")
    for observation in observations:
        stacked.stack(safe.run(makers.MapDatasetMaker().run(stacked, observation), observation))
    place = {"lon_0": (source.ra + 0.01) * u.deg, "lat_0": (source.dec - 0.01) * u.deg}
    shape = models.GaussianSpatialModel(sigma="0.1 deg", **place) if source.sigma else models.PointSpatialModel(**place)
    # Unbounded, Minuit's first step can leave the map.
    for parameter in shape.parameters.free_parameters:
        parameter.error, parameter.min, parameter.max = 0.005, parameter.value - 0.09, parameter.value + 0.2
    return fit(source, Datasets([stacked]), shape)


@cache
def fit_3d(name):
    return cube(SURVEY[name], store().get_observations(runs(name)), E_MIN, E_MAX, 2 if SURVEY[name].sigma else 1)


def derived(function, *fits, unit=""):
    """`function` of the injected sources, and of the fitted ones with its propagated error."""
    best = [replace(one.true, **one.best) for one in fits]
    measured, variance = function(*best), 0
    for number, one in enumerate(fits):
        slopes = []
        for name, error in zip(one.best, np.sqrt(np.diag(one.covariance)), strict=True):
            moved = replace(best[number], **{name: one.best[name] + 0.01 * error})
            slopes.append((function(*best[:number], moved, *best[number + 1 :]) - measured) / (0.01 * error))
        variance += np.array(slopes) @ one.covariance @ slopes
    return Number(float(function(*(one.true for one in fits))), float(measured), float(np.sqrt(variance)), unit)


def integral(source, e_min, e_max, power=0):
    energy = np.geomspace(e_min, e_max, 2000)
    return np.trapezoid(source.dnde(energy) * energy**power, energy)


def expected_counts(source, e_min, e_max, radius):
    """Gamma rays and background events of one run, in a circle on a point source."""
    energy = np.geomspace(0.03, 300, 4000)
    measured = np.diff(norm.cdf(np.log(np.array([[e_min], [e_max]]) / energy) / simulate.RESOLUTION), axis=0)[0]
    inside = 1 - np.exp(-0.5 * (radius / simulate.psf_sigma(energy)) ** 2)
    rate = source.dnde(energy) * simulate.area(energy, simulate.WOBBLE) * 1e4 * measured * inside
    band = np.geomspace(e_min, e_max, 2000)
    cosmics = np.trapezoid(simulate.background(band, simulate.WOBBLE), band) * np.pi * np.radians(radius) ** 2
    return LIVETIME * np.trapezoid(rate, energy), LIVETIME * cosmics


def li_ma(on, off, alpha):
    terms = on * np.log((1 + alpha) / alpha * on / (on + off)) + off * np.log((1 + alpha) * off / (on + off))
    return np.sign(on - alpha * off) * np.sqrt(2 * max(terms, 0))


def summed(source, observations, e_min, e_max, radius):
    axis = MapAxis.from_energy_bounds(e_min, e_max, 1, unit="TeV")
    return on_off(source, observations, axis, radius, safe=False).stack_reduce().info_dict()


@cache
def counting(name, e_min, e_max, radius):
    source = SURVEY[name]
    info = summed(source, store().get_observations(runs(name)), e_min, e_max, radius)
    signal, cosmics = (source.n_runs * n for n in expected_counts(source, e_min, e_max, radius))
    alpha = float(info["alpha"])  # geometry, not data
    return {
        "excess": Number(signal, float(info["excess"]), np.sqrt(signal + cosmics * (1 + alpha))),
        "background": Number(cosmics, float(info["background"]), np.sqrt(cosmics * alpha)),
        # A significance scatters by 1, by its definition.
        "significance": Number(li_ma(signal + cosmics, cosmics / alpha, alpha), float(info["sqrt_ts"]), 1),
    }


def events_within(name, degrees, e_min, e_max):
    """Events near the pointing in the runs on a field with no source."""
    energy, offset = np.geomspace(e_min, e_max, 1000), np.linspace(0, degrees, 300)
    rate = np.trapezoid(simulate.background(energy, offset[:, None]), energy)
    true = len(runs(name)) * LIVETIME * np.trapezoid(2 * np.pi * np.radians(offset) * rate, np.radians(offset))
    lists = [o.events.select_energy([e_min, e_max] * u.TeV) for o in store().get_observations(runs(name))]
    return Number(true, sum(int((events.offset.deg < degrees).sum()) for events in lists), np.sqrt(true))


def scaled(number, scale, unit):
    return Number(number.true * scale, number.measured * scale, number.error * scale, unit)

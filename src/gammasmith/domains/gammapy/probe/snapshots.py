"""Datasets and models as plain numbers, at the moment when the library uses them."""

from __future__ import annotations

from typing import Any

from .lineage import edges, exposed_sources, icrs, per_bin, safe, settled

Facts = dict[str, Any]
ENERGY_GRID = (1e-5, 1e4, 361)
"""The energies, in TeV, at which a spectrum is tabulated."""
_seen: dict[int, tuple[int, Any]] = {}


def identity(thing: Any) -> int:
    """A number for an object. Keeping the object stops Python from reusing its id."""
    return _seen.setdefault(id(thing), (len(_seen), thing))[0]


def _tag(thing: Any) -> str:
    tag = getattr(thing, "tag", type(thing).__name__)
    return str(tag[0] if isinstance(tag, list) else tag)


def _tags(spectrum: Any) -> list[str]:
    if hasattr(spectrum, "model1"):
        return _tags(spectrum.model1) + _tags(spectrum.model2)
    return [_tag(spectrum)]


def listed(datasets: Any) -> list[Any]:
    return [datasets] if hasattr(datasets, "mask_safe") else list(datasets)


def models_of(datasets: Any) -> list[Any]:
    return list({id(model): model for dataset in listed(datasets) for model in dataset.models or []}.values())


def _geometry(geom: Any) -> Facts:
    if geom.is_region:
        if geom.region is None:
            return {"shape": "none"}
        radius = getattr(geom.region, "radius", None)
        facts = {"shape": type(geom.region).__name__, "radius": None if radius is None else radius.to_value("deg")}
    else:
        facts = {"shape": "map", "width": float(geom.width.to_value("deg").max())}
        facts["pixel"] = float(geom.pixel_scales.deg.max())
    return {**facts, "centre": icrs(geom.center_skydir)}


def _worst_residual(counts: Any, npred: Any, geom: Any) -> Facts:
    """The most significant patch, about 0.3 deg wide, in counts minus model."""
    import numpy as np
    from scipy.ndimage import uniform_filter

    size = max(1, round(0.3 / float(geom.pixel_scales.deg.max())))
    seen, expected = (
        uniform_filter(cube.reshape(-1, *cube.shape[-2:]).sum(axis=0, dtype=float), size, mode="constant") * size**2
        for cube in (counts, npred)
    )
    sigma = np.where(expected > 1, 2 * (np.sqrt(np.abs(seen) + 0.375) - np.sqrt(np.abs(expected) + 0.375)), 0)
    row, column = np.unravel_index(np.abs(sigma).argmax(), sigma.shape)
    position = icrs(geom.wcs.pixel_to_world(column, row))
    return {"sigma": sigma[row, column], "counts": (seen - expected)[row, column], "position": position}


def dataset_facts(dataset: Any, predict: bool = False, look_at_sources: bool = False) -> Facts:
    import numpy as np

    facts: Facts = {"name": dataset.name, "type": type(dataset).__name__, "parts": []}
    if not hasattr(dataset, "counts") or dataset.counts is None or "energy" not in dataset._geom.axes.names:
        return facts
    geom, on_off = dataset._geom, hasattr(dataset, "counts_off")
    mask = np.broadcast_to(True if dataset.mask is None else dataset.mask.data.astype(bool), geom.data_shape)
    facts |= _geometry(geom)
    facts |= {
        "parts": settled(dataset),
        "edges": edges(geom),
        "true_edges": None if dataset.exposure is None else edges(dataset.exposure.geom, "energy_true"),
        "used": per_bin(mask, geom) > 0,
        "safe": per_bin(safe(dataset), geom) > 0,
        "counts": per_bin(dataset.counts.data * mask, geom),
        "safe_counts": per_bin(dataset.counts.data * safe(dataset), geom),
        "has_psf": dataset.psf is not None,
        "has_edisp": dataset.edisp is not None,
        "has_background": (dataset.counts_off if on_off else dataset.background) is not None,
        "on_off": on_off,
        "models": [] if dataset.models is None else dataset.models.names,
    }
    if dataset.gti is not None and len(dataset.gti.table):
        facts["times"] = [dataset.gti.time_start[0].tt.mjd, dataset.gti.time_stop[-1].tt.mjd]
    if on_off and facts["has_background"]:
        facts["off"] = per_bin(dataset.counts_off.data * mask, geom)
        facts["background"] = per_bin(dataset.background.data * mask, geom)
    if predict and (facts["has_background"] or not on_off):
        npred = np.nan_to_num(dataset.npred().data * mask)
        facts["npred"] = per_bin(npred, geom)
        if on_off:
            facts["deviance"] = per_bin(dataset.stat_array() * mask, geom)
        elif facts["shape"] == "map" and not geom.is_hpx:
            facts["residual"] = _worst_residual(dataset.counts.data * mask, npred, geom)
    if look_at_sources and facts["shape"] == "map" and not on_off and facts["has_background"] and not geom.is_hpx:
        facts["field"] = exposed_sources(dataset, None, dataset.npred_background().data)
    return facts


def state(spectrum: Any) -> list[float]:
    return [float(parameter.value) for parameter in spectrum.parameters]


def _signal(model: Any, datasets: list[Any]) -> float | None:
    """The counts that a source predicts in all datasets."""
    import numpy as np

    users = [d for d in datasets if hasattr(d, "npred_signal") and d.models and model.name in d.models.names]
    if not users:
        return None
    total = 0.0
    for dataset in users:
        signal = dataset.npred_signal(model_names=[model.name]).data
        total += float(np.nansum(signal * (True if dataset.mask is None else dataset.mask.data)))
    return total


def model_facts(model: Any, datasets: list[Any]) -> Facts:
    import astropy.units as u
    import numpy as np

    spectrum, shape = model.spectral_model, getattr(model, "spatial_model", None)
    facts: Facts = {
        "name": model.name,
        "type": _tag(model),
        "spectral": _tags(spectrum),
        "spectrum_id": identity(spectrum),
        "state": state(spectrum),
        "parameters": [
            {
                "id": identity(p), "name": p.name, "value": float(p.value), "error": float(p.error),
                "unit": p.unit.to_string(), "min": float(p.min), "max": float(p.max), "frozen": bool(p.frozen),
            }
            for p in model.parameters
        ],
    }  # fmt: skip
    if facts["type"] != "SkyModel":
        return facts
    facts["signal"] = _signal(model, datasets)
    if shape is not None:
        facts |= {"spatial": _tag(shape), "frame": getattr(shape, "frame", None)}
        if hasattr(shape, "lon_0") and abs(shape.lat_0.quantity.to_value("deg")) <= 90:
            facts["position"] = icrs(shape.position)
            facts["numbers"] = [shape.lon_0.quantity.to_value("deg"), shape.lat_0.quantity.to_value("deg")]
    # Only closed forms: a radiative model can take seconds for this many energies.
    simple = ("PowerLaw", "LogParabola", "ExpCutoff", "EBL", "BrokenPowerLaw", "SmoothBroken", "SuperExp")
    if all(tag.startswith(simple) for tag in facts["spectral"]):
        curve = spectrum(np.geomspace(*ENERGY_GRID) * u.TeV)
        if curve.unit.is_equivalent("cm-2 s-1 TeV-1"):
            facts["dnde"] = curve.to_value("cm-2 s-1 TeV-1")
    return facts

"""How each dataset was made. A dataset carries one `part` per run, through copies, slices and stacks."""

from __future__ import annotations

import copy
import os
import re
from typing import Any

from . import log
from .log import Call

Part = dict[str, Any]
reduced: dict[Any, Any] = {}
"""The latest dataset of each run, to be judged if the script never hands it to the library again."""


def parts(dataset: Any) -> list[Part]:
    found = list(getattr(dataset, "_probe_parts", []))
    then, now = getattr(dataset, "_probe_sums", {}), _sums(dataset) if found else {}
    changes = {name: now[name] / then[name] for name in then if then[name] and name in now}
    if changes := {name: ratio for name, ratio in changes.items() if abs(ratio - 1) > 0.01}:
        return [{**part, "altered": {**part.get("altered", {}), **changes}} for part in found]
    return found


def _sums(dataset: Any) -> dict[str, float]:
    """Totals that only the library's own steps should change."""
    import numpy as np

    exposure = getattr(dataset, "exposure", None)
    return {} if exposure is None else {"exposure": float(np.nansum(exposure.quantity.si.value, dtype=float))}


def _irf_changes(observation: Any) -> dict[str, float]:
    """How IRFs that the script has touched differ from those in the file."""
    import numpy as np

    changes = {}
    for name, words in (("aeff", "effective area"), ("_rad_max", "RAD_MAX cut")):
        location, irf = vars(observation).get(f"_{name}_hdu"), vars(observation).get(name)
        if location is not None and irf is not None:
            ratio = float(np.nansum(irf.quantity) / np.nansum(location.load().quantity))
            changes.update({words: ratio} if abs(ratio - 1) > 0.01 else {})
    return changes


def before_maker(call: Call) -> dict[str, float]:
    return _irf_changes(call.argument(1, "observation"))


def attach(dataset: Any, new_parts: list[Part]) -> None:
    dataset._probe_parts, dataset._probe_sums = copy.deepcopy(new_parts), _sums(dataset)


def icrs(position: Any) -> list[float]:
    position = position.icrs
    return [float(position.ra.deg), float(position.dec.deg)]


def separation(ra: Any, dec: Any, centre: Any) -> Any:
    import numpy as np
    from astropy.coordinates import angular_separation

    return np.degrees(angular_separation(*(np.radians(np.asarray(x, float)) for x in (ra, dec, *centre))))


def edges(geom: Any, name: str = "energy") -> Any:
    return geom.axes[name].edges.to_value("TeV")


def per_bin(data: Any, geom: Any) -> Any:
    """Sums over everything but energy."""
    import numpy as np

    data = np.nan_to_num(np.broadcast_to(data, geom.data_shape).astype(float), posinf=0, neginf=0)
    axis = geom.axes.index_data("energy")
    return data.sum(axis=tuple(n for n in range(data.ndim) if n != axis))


def safe(dataset: Any) -> Any:
    return True if dataset.mask_safe is None else dataset.mask_safe.data.astype(bool)


def _lowest(dataset: Any, mask: Any) -> float | None:
    geom = dataset._geom
    used = edges(geom)[:-1][per_bin(mask, geom) > 0]
    return float(used[0]) if len(used) else None


def settled(dataset: Any) -> list[Part]:
    """The parts, with the energy from which a single run counts. Stacking or summing bins hides that."""
    found = parts(dataset)
    if len(found) != 1:
        return found
    lowest, earlier = _lowest(dataset, safe(dataset)), found[0].get("lowest", 0)
    return [{**found[0], "lowest": None if lowest is None or earlier is None else max(lowest, earlier)}]


def _pointing(observation: Any) -> list[float]:
    return icrs(observation.get_pointing_icrs(observation.tmid))


def _migration(observation: Any, aeff: Any, dataset: Any, offset: Any) -> dict[str, Any] | None:
    """Counts of an E^-2.5 source in each bin, and those of them from beyond the true-energy axis."""
    import astropy.units as u
    import numpy as np

    reco, true = edges(dataset._geom), edges(dataset.exposure.geom, "energy_true")
    if (true[0] <= reco[0] / 3.5 and true[-1] >= 2 * reco[-1]) or (edisp := observation.edisp) is None:
        return None  # each access to an IRF reads its file again
    low, high = aeff.axes["energy_true"].bounds.to_value("TeV")
    grid = np.geomspace(max(low, reco[0] / 6), min(high, reco[-1] * 4), 241)
    energy, migra = np.sqrt(grid[1:] * grid[:-1]), edisp.axes["migra"]
    ratio = np.linspace(migra.bounds.value[0], migra.bounds.value[1], 300)
    pdf = edisp.evaluate(offset=offset, energy_true=energy[:, None] * u.TeV, migra=ratio).value
    weight = aeff.evaluate(offset=offset, energy_true=energy * u.TeV).value * energy**-1.5
    weights = np.nan_to_num(pdf * weight[:, None])
    outside = ((energy < true[0]) | (energy > true[-1]))[:, None]
    total, lost = (np.histogram(energy[:, None] * ratio, reco, weights=w)[0] for w in (weights, weights * outside))
    return {"edges": reco, "total": total, "lost": lost}


def after_maker(call: Call) -> None:
    import astropy.units as u
    import numpy as np

    maker, dataset, observation = call.owner, call.result, call.argument(1, "observation")
    aeff, geom, pointing = observation.aeff, dataset._geom, _pointing(observation)
    meta = aeff.meta if aeff is not None else {}
    ra, dec = icrs(geom.center_skydir)
    offset = float(separation(ra, dec, pointing))
    gti = dataset.gti
    part: Part = {
        "obs_id": observation.obs_id,
        "line": log.line(),
        "pointing": pointing,
        "offset": offset,
        "observed": "counts" in maker.selection and bool(dataset.counts.data.any()),
        "counts": float(dataset.counts.data.sum()),
        "times": None if gti is None else [gti.time_start[0].tt.mjd, gti.time_stop[-1].tt.mjd],
        "telescope": meta.get("TELESCOP"),
        "threshold": meta.get("LO_THRES"),
        "point_like": bool(aeff is not None and aeff.is_pointlike),
        "containment": bool(getattr(maker, "containment_correction", False)),
        "region_center": getattr(maker, "use_region_center", None),
        "altered": call.before or {},
        "has_edisp": "edisp" in observation.available_irfs,
    }
    attach(dataset, [part])
    part = parts(dataset)[0]
    radius = getattr(getattr(geom, "region", None), "radius", None)
    if part["point_like"]:
        cut = observation.rad_max
        cuts: list[Any] = [meta.get("RAD_MAX")] if cut is None else np.unique(cut.quantity.to_value("deg")).tolist()
        part["rad_max"] = [min(cuts), max(cuts)] if cuts[0] else None
    elif radius is not None and "psf" in observation.available_irfs and not part["containment"]:
        energy = np.clip(1, *edges(geom)[[0, -1]]) * u.TeV
        contained = observation.psf.containment(rad=radius, energy_true=energy, offset=offset * u.deg)
        part["contained"] = float(np.squeeze(contained))
    if dataset.exposure is not None and "edisp" in maker.selection:
        part["migration"] = _migration(observation, aeff, dataset, min(offset, 1.5) * u.deg)
    reduced[observation.obs_id] = dataset
    log.write("reduced", obs_id=observation.obs_id)


def before_step(call: Call) -> list[Part]:
    return parts(call.argument(0, "dataset"))


def _update(call: Call, **fields: Any) -> None:
    attach(call.result, [{**part, **fields} for part in call.before or []])
    for part in call.before or []:
        reduced[part["obs_id"]] = call.result


def after_safe_mask(call: Call) -> None:
    maker = call.owner
    methods = {*maker.methods, *(method for part in call.before or [] for method in part.get("safe", []))}
    limit = {"offset_max": float(maker.offset_max.deg)} if "offset-max" in maker.methods else {}
    _update(call, safe=sorted(methods), **limit)


def _excluded_radius(mask: Any) -> float | None:
    """How far from the request's target the exclusion mask reaches."""
    if mask is None or not log.config["target"]:
        return None
    image = mask.geom.to_image()
    sky = image.get_coord(frame="icrs")
    distance = separation(sky.lon.to_value("deg"), sky.lat.to_value("deg"), log.config["target"])
    allowed = mask.data.reshape(-1, *image.data_shape).any(axis=0)
    return float(distance[allowed].min()) if allowed.any() else None


def _mask_facts(call: Call, method: str) -> dict[str, Any]:
    maker = call.owner
    mask = getattr(maker, "exclusion_mask", None)
    if getattr(maker, "_probe_mask", (None,))[0] is not mask or mask is None:
        maker._probe_mask = mask, _excluded_radius(mask)
    facts: dict[str, Any] = {"method": method, "line": log.line(), "masked": mask is not None and not mask.data.all()}
    if mask is not None:
        facts |= {"mask_pixel": float(mask.geom.pixel_scales.deg.max()), "mask_open": float(mask.data.mean())}
    return {**facts, "excluded_radius": maker._probe_mask[1]}


def after_reflected(call: Call) -> None:
    from gammapy.utils.regions import compound_region_to_regions

    dataset, observation = call.result, call.argument(1, "observation")
    facts = _mask_facts(call, "reflected") | {"n_off": 0}
    if dataset.counts_off is not None:
        regions = compound_region_to_regions(dataset.counts_off.geom.region)
        facts["n_off"] = len(regions)
        if (radius := getattr(dataset._geom.region, "radius", None)) is not None:
            events, bounds = observation.events, edges(dataset._geom)
            energy = events.energy.to_value("TeV")
            kept = events.table[(energy >= bounds[0]) & (energy < bounds[-1])]
            centres = [icrs(region.center) for region in (dataset._geom.region, *regions)]
            counts = [int((separation(kept["RA"], kept["DEC"], c) < radius.to_value("deg")).sum()) for c in centres]
            facts |= {"off_centres": centres[1:], "off_counts": counts[1:], "on_counts": counts[0]}
    log.write("off-regions", obs_id=observation.obs_id, n_off=facts["n_off"])
    _update(call, background=facts)


def exposed_sources(dataset: Any, exclusion: Any, background: Any) -> dict[str, Any]:
    """Counts and background at known sources, and how much of them the exclusion mask lets through."""
    import numpy as np

    geom = dataset._geom
    image = geom.to_image()
    valid = np.broadcast_to(safe(dataset), geom.data_shape) & np.isfinite(background)
    counts, model = (
        np.where(valid, cube, 0).reshape(-1, *image.data_shape).sum(axis=0)
        for cube in (dataset.counts.data, background)
    )
    sky = image.get_coord(frame="icrs")
    allowed = np.ones(image.data_shape, bool)
    if exclusion is not None:
        flat = exclusion.reduce_over_axes(func=np.logical_or) if exclusion.geom.axes else exclusion
        allowed = flat.data if flat.geom == image else np.nan_to_num(flat.get_by_coord(sky.skycoord), nan=1) > 0
    centre, reach = icrs(geom.center_skydir), float(geom.width.to_value("deg").max())
    near = [source for source in log.config["sources"] if separation(source[1], source[2], centre) < reach]
    if all(separation(source[1], source[2], centre) > 0.3 for source in near):
        near.append(["the map's centre", *centre, 0.3])
    found, empty = [], allowed.copy()
    for name, ra, dec, radius in near:
        inside = separation(sky.lon.to_value("deg"), sky.lat.to_value("deg"), (ra, dec)) < max(radius, 0.15)
        empty &= ~inside
        if model[inside].sum() > 0:
            sums = [float(data[where].sum()) for where in (inside, inside & allowed) for data in (counts, model)]
            found.append({"name": name, "position": [ra, dec], "radius": radius, "all": sums[:2], "open": sums[2:]})
    return {"sources": found, "empty": [float(counts[empty].sum()), float(model[empty].sum())]}


def after_map_background(call: Call) -> None:
    maker, dataset = call.owner, call.result
    facts = _mask_facts(call, "ring" if "Ring" in type(maker).__name__ else "fov")
    source = call.argument(0, "dataset")
    facts |= exposed_sources(source, maker.exclusion_mask, source.npred_background().data)
    if facts["method"] == "fov" and dataset.background_model is not None:
        norm = getattr(dataset.background_model.spectral_model, "norm", None)
        facts["norm"] = None if norm is None else float(norm.value)
    elif hasattr(maker, "width") and hasattr(maker.r_in, "to_value") and maker.r_in.isscalar:
        facts["ring"] = [maker.r_in.to_value("deg"), (maker.r_in + maker.width).to_value("deg")]
    _update(call, background=facts)


def after_phase(call: Call) -> None:
    _update(call, background={"method": "phase", "line": log.line(), "masked": True})


def after_derived(call: Call) -> None:
    """A copy, slice or sum of a dataset, or another type made from it."""
    source = call.argument(0, "dataset") if isinstance(call.owner, type) else call.owner
    if call.result is not source and parts(source):
        attach(call.result, settled(source))


def after_extraction(call: Call) -> None:
    corrected = bool(call.argument(1, "containment_correction", False))
    attach(call.result, [{**part, "containment": corrected} for part in settled(call.owner)])


def before_stack(call: Call) -> list[Part]:
    first, other = call.owner, call.argument(0, "other")
    own = settled(first)
    if first.counts is not None and first.mask_safe is not None:
        # `stack` masks the dataset that is added, never the one that it is added to.
        stray = (
            per_bin(first.counts.data * (~safe(first) & safe(other)), first._geom)
            if first._geom == other._geom
            else None
        )
        if stray is not None and stray.any() and own:
            own[0] = {**own[0], "unmasked": {"line": log.line(), "edges": edges(first._geom), "counts": stray}}
    return own + settled(other)


def after_stack(call: Call) -> None:
    call.owner._probe_parts, call.owner._probe_sums = call.before or [], _sums(call.owner)
    reduced.update({part["obs_id"]: call.owner for part in call.before or []})


def after_fake(call: Call) -> None:
    call.owner._probe_parts = [{**part, "observed": False} for part in getattr(call.owner, "_probe_parts", [])]


def after_read(call: Call) -> None:
    filename = os.path.expandvars(str(call.argument(0, "filename")))
    number = re.search(r"obs_?(\d+)", os.path.basename(filename))
    part: Part = {"obs_id": int(number[1]) if number else None, "file": filename, "line": log.line(), "observed": True}
    if call.result.mask_safe is not None and call.result._geom.is_region:
        part["threshold"] = _lowest(call.result, safe(call.result))
    attach(call.result, [part])
    reduced[filename] = call.result

"""The quantities that a plan can deliver, and what people call them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from gammasmith.domains.gammapy.plan import ANALYSES, Analysis

DNDE, FLUX, EFLUX = "cm-2 s-1 TeV-1", "cm-2 s-1", "erg cm-2 s-1"

_ALL = tuple(ANALYSES)
_ON_OFF: tuple[Analysis, ...] = ("significance", "spectrum")
_FITS: tuple[Analysis, ...] = ("spectrum", "fit3d")
_MAP: tuple[Analysis, ...] = ("ring_map",)
_CUBE: tuple[Analysis, ...] = ("fit3d",)


@dataclass(frozen=True)
class Quantity:
    unit: str
    analyses: tuple[Analysis, ...]
    words: str
    """A pattern for its names, with spaces where a key has underscores."""
    models: tuple[str, ...] = ()
    """The spectral models that have it, if not all do."""


_RUNS = r"(?:runs?|obs|observations?)"
_MOST = r"(?:peak|max|maximum|highest)"
_SIGMA = r"(?:significance|sqrt ts|signif)"
_RA, _DEC = r"(?:ra|right ascension)", r"(?:dec|declination)"
_ZENITH = r"zen(?:ith)?(?: angle)?"

# Longer names come before the shorter ones that they contain.
QUANTITIES = {
    "n_runs": Quantity("", _ALL, rf"(?:n|num|number of|nb) ?{_RUNS}(?: used)?|{_RUNS} count"),
    "ontime": Quantity("h", _ALL, r"(?:total )?on ?time"),
    "livetime": Quantity(
        "h", _ALL, r"(?:total )?(?:live[ -]?times?|t live|(?:observation|observing|obs|exposure) time)"
    ),
    "mean_zenith": Quantity("deg", _ALL, rf"(?:mean|average|avg) {_ZENITH}|{_ZENITH} (?:mean|avg)"),
    "min_zenith": Quantity("deg", _ALL, rf"(?:min|minimum|lowest|smallest) {_ZENITH}|{_ZENITH} min"),
    "max_zenith": Quantity("deg", _ALL, rf"(?:max|maximum|highest|largest) {_ZENITH}|{_ZENITH} max"),
    "peak_significance": Quantity("", _MAP, rf"{_MOST} (?:{_SIGMA}|sigma|sig)|{_SIGMA} {_MOST}"),
    "peak_ra": Quantity("deg", _MAP, rf"{_MOST} ra|ra {_MOST}"),
    "peak_dec": Quantity("deg", _MAP, rf"{_MOST} dec|dec {_MOST}"),
    "peak_glon": Quantity("deg", _MAP, rf"{_MOST} (?:glon|l)|glon {_MOST}"),
    "peak_glat": Quantity("deg", _MAP, rf"{_MOST} (?:glat|b)|glat {_MOST}"),
    "off_std": Quantity("", _MAP, r"off (?:std|width|rms)"),
    "off_mean": Quantity("", _MAP, r"off mean"),
    "significance": Quantity("", (*_ON_OFF, *_MAP), rf"(?:(?:li ?ma|detection|total) )?{_SIGMA}(?: li ?ma)?"),
    "excess": Quantity("", (*_ON_OFF, *_MAP), r"(?:n |total |number of )?excess(?: counts| events)?"),
    "n_on": Quantity("", _ON_OFF, r"n ?on|on counts|counts on|number of on (?:counts|events)"),
    "n_off": Quantity("", _ON_OFF, r"n ?off|off counts|counts off|number of off (?:counts|events)"),
    "n_background": Quantity("", _ON_OFF, r"n (?:bkg|background)|(?:bkg|background) counts"),
    "background_norm": Quantity("", _CUBE, r"(?:bkg|background) norm"),
    "ra": Quantity("deg", _CUBE, rf"(?:(?:fit|fitted|best|src|source) )?{_RA}(?: fit)?"),
    "dec": Quantity("deg", _CUBE, rf"(?:(?:fit|fitted|best|src|source) )?{_DEC}(?: fit)?"),
    "glon": Quantity("deg", _CUBE, r"glon|galactic longitude"),
    "glat": Quantity("deg", _CUBE, r"glat|galactic latitude"),
    "index": Quantity("", _FITS, r"(?:(?:photon|spectral|pl) )?(?:index|slope)", ("power_law", "cutoff_power_law")),
    "alpha": Quantity("", _FITS, r"alpha", ("log_parabola",)),
    "beta": Quantity("", _FITS, r"beta|curvature", ("log_parabola",)),
    "e_cut": Quantity("TeV", _FITS, r"e ?cut(?:off)?|cut[ -]?off energy|e c", ("cutoff_power_law",)),
    "lambda": Quantity("TeV-1", _FITS, r"lambda", ("cutoff_power_law",)),
    "amplitude": Quantity(DNDE, _FITS, r"amplitude|(?:flux )?normali[sz]ation|prefactor|(?:phi|n|f) ?0"),
    "e2dnde": Quantity(EFLUX, _FITS, r"e\^?2 ?dn/?de|nu ?f ?nu"),
    "dnde": Quantity(DNDE, _FITS, r"dn/?de|differential flux|flux density"),
    "energy_flux": Quantity(EFLUX, _FITS, r"(?:integra(?:l|ted) |total )?(?:energy flux|e ?flux)"),
    "flux": Quantity(FLUX, _FITS, r"(?:(?:int|integral|integrated|total|photon) )*flux(?: int)?"),
}
# Fine as a key, but too vague to look for in a sentence.
_KEYS_ONLY = {
    "gamma": "index", "norm": "amplitude", "amp": "amplitude", "sigma": "significance", "sig": "significance",
    "cutoff": "e_cut", "background": "n_background", "bkg": "n_background", "hours": "livetime",
}  # fmt: skip
BANDS = ("flux", "energy_flux")
POINTS = ("dnde", "e2dnde")


def quantity_named(name: str) -> str | None:
    name = name.lower().replace("_", " ").strip()
    found = (key for key, quantity in QUANTITIES.items() if re.fullmatch(quantity.words, name))
    return next(found, _KEYS_ONLY.get(name))

"""Requests that name no API, so that a benchmark measures whether a system can find it."""

from __future__ import annotations

import re

from gammasmith.knowledge.search import words

# A class, a qualified name, a call, a constant or a method in CamelCase; not a file's name, and not a unit like TeV.
API = re.compile(
    r"(?<![\w./-])(?:\w+(?:::~?\w+)+|(?:T|R|Roo)[A-Z][A-Za-z0-9]*[a-z]\w*|TH\d\w*|TF\d|TMVA|RDF|[gk][A-Z][a-z]\w+"
    r"|(?:[A-Z][a-z]{2,}){2,}\w*|[A-Za-z]\w{2,}(?=\(\)))(?:\(\))?(?![\w-]|\.[A-Za-z])"
)
_PLAIN = (
    (r"TH(\d)[A-Z]?", r"\1D histogram"),
    (r"TF(\d)", r"\1D function"),
    (r"THStack", "stack of histograms"),
    (r"THn\w*", "many-dimensional histogram"),
    (r"TGraph\w*Errors", "graph with error bars"),
    (r"TTree|TNtuple\w?|RNTuple", "table of events"),
    (r"RDataFrame|RDF", "data frame"),
    (r"RVec\w*", "vector"),
    (r"TMVA", "machine learning"),
    (r"Roo(?:Fit|Stats)", "statistical modelling"),
)


def _in_words(match: re.Match[str]) -> str:
    parts = []
    for name in match[0].removesuffix("()").removeprefix("ROOT::").split("::"):
        known = (found.expand(text) for pattern, text in _PLAIN if (found := re.fullmatch(pattern, name)))
        parts.append(next(known, None) or " ".join(words(re.sub(r"^(?:Roo|[TRgk])(?=[A-Z])", "", name))))
    return " ".join(parts)


def without_api(text: str) -> str:
    return API.sub(_in_words, text)

"""Words that cannot change an analysis. Every other word must be taken by a rule, or it is left over.

Negations, comparisons, ordinals and words such as "each", "fixed" or "mean" do not belong here.
"""

from __future__ import annotations

import difflib
import re

HARMLESS = frozenset(
    """
    a an the this that these those it its it's they them their there here i i'd i'm i've me my we we'd we're us our
    you your s is are was were be been being am do does did done have has had having can could would will shall
    should may might must let let's lets and also plus then so as at by for from in into of on onto to toward towards
    with within inside across around about over between via through using use used uses what what's whats how
    whether all any some just only simply now too well really actually please pls kindly thanks thank hi hello hey
    dear ok okay sure quick quickly simple plain basic standard usual normal regular default defaults classic
    classical typical ordinary conventional straightforward nice little small brief short exactly precisely
    want wants wanted need needs needed like love wish wonder wondering curious interested know see look looking
    help try go going get getting give gives giving gimme tell show showing report reporting return output print quote
    provide state write make making create produce generate build compute computing calculate determine derive
    measure measured estimate extract obtain find evaluate perform run redo rerun analyse analyze analysis analysed
    analyzed check work out up take taking taken pick select selected choose load grab combine apply include
    including included keep set put save saved store plot plots plotted draw figure picture display present whip
    fit fits fitted fitting fitter best best-fit likelihood maximum-likelihood forward forward-folding folding
    model models modelled modeled modelling describe described assuming assume treat treated
    data dataset datasets archive folder directory release public available existing exist exists present contain
    contains contained hold holds cover covers covering covered sample index-file dl3 dr1 gadf gammapy script code
    runs observation observations observed observe obs pointings pointed pointing targeting aimed recorded
    source target object nebula blazar remnant snr pwn supernova galaxy quasar agn emission gamma-ray gamma-rays vhe
    very-high-energy energy energies range band interval region regions method technique approach
    result results value values number numbers parameter parameters keys key error errors uncertainty uncertainties
    statistical total overall altogether together whole entire full complete inclusive respectively
    position coordinates located centred centered centre center j2000 events photons counts
    paper talk thesis proposal poster slide slides lecture class student supervisor colleague
    instead same everything else rest change switch
    der die das den dem des ein eine einen und von vom für mit im auf bitte nur gib wie ist gibt es ausgabe quelle
    """.split()  # noqa: SIM905
)

# Long, unmistakable terms only: a short word is one letter away from too many others.
_TERMS = """spectrum spectral significance background reflected livetime exclusion amplitude observations observation
    parabola exponential cutoff powerlaw stacked threshold thresholds reference between nebula zenith containment
    integral calculate""".split()  # noqa: SIM905
_REAL = frozenset(
    """spectra significant reflect exclusive exclusions altitude observational parabolic exponentially stack tracked
    preference preferences references inference nebulae integrals integer calculated calculates observatory
    lifetime reflection stalked slacked packed backed special nebular backgrounds contaminant deflected""".split()  # noqa: SIM905
)


def mend_typos(text: str) -> str:
    def mend(match: re.Match[str]) -> str:
        word = match[0].lower()
        if word in HARMLESS or word in _REAL or word in _TERMS:
            return match[0]
        for term in difflib.get_close_matches(word, _TERMS, 1, 0.85):
            if term[0] == word[0] and abs(len(term) - len(word)) <= 1:
                return term
        return match[0]

    return re.sub(r"(?<![\w.-])[A-Za-z]{5,}(?![\w-]|\.\w)", mend, text)


def unknown_words(text: str) -> list[re.Match[str]]:
    """Numbers, operators and words in `text` that are not harmless."""
    tokens = re.finditer(r"\d+(?:\.\d+)?|[^\W\d][\w']*(?:-[^\W\d]+)*|[^\w\s\0.,;:!?()\[\]\"'=&+-]", text)
    return [
        token
        for token in tokens
        if (word := token[0].lower().strip("'")) not in HARMLESS and not HARMLESS.issuperset(word.split("-"))
    ]

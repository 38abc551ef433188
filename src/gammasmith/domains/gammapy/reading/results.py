"""Rules for the wanted results: keys that the request spells out, and quantities that it mentions."""

from __future__ import annotations

import re
from typing import Any

from gammasmith.domains.gammapy.plan import Wanted
from gammasmith.domains.gammapy.quantities import BANDS, POINTS, QUANTITIES, quantity_named
from gammasmith.domains.gammapy.reading.text import ABOVE, ENERGY, ENERGY_RANGE, Reading, energies
from gammasmith.domains.gammapy.reading.vocabulary import HARMLESS, unknown_words
from gammasmith.domains.gammapy.units import factor, parse_unit

_FORMAL = r"report|return|output|keys?|ausgabe|results?(?=:)"
_VERB = (
    rf"\b(?:({_FORMAL})|(?:give|tell|show)(?: me| us)?|print|quote|provide|want"
    r"|need|i'd like|gib)\b(?: back| just| only)?:? "
)
_KEY = r"[A-Za-z][A-Za-z0-9_]{0,63}"
_NOTE = r"[(\[]((?:[^()\[\]]|\([^()]*\))*)[)\]]"
_ITEM = re.compile(rf"(?:(?P<lead>.*\S) as (?:key )?)?[\"']?(?P<key>{_KEY})[\"']?(?![\w/^-])(?P<tail>.*)", re.I)
# Ordinary words, except in a list of keys.
_ALSO_KEYS = ("a", "counts", "events", "photons", "energy", "total")
_BAND = rf"(?:{ENERGY_RANGE}|{ABOVE} ?{ENERGY})"
_ERROR = r"(?:err(?:or)?|unc(?:ertainty)?|stat ?err)"
# Words that only restate what a quantity is.
_DESCRIPTIONS = {
    "": (
        r"\b(?:same|differential|integrated)\b|\bli(?: ?& ?| and |[ /-])?ma\b"
        r"|\bsigned\b|\bsummed\b|\bdead[ -]?time[ -]corrected\b"
    ),
    "flux": r"\b(?:integral|integrated|photon|flux)\b",
    "energy_flux": r"\b(?:integral|integrated|flux)\b",
    "off_std": r"\b(?:width|standard deviation|std|significances?|distribution|outside|exclusion)\b",
    "off_mean": r"\b(?:mean|significances?|distribution|outside|exclusion)\b",
    "mean_zenith": r"\b(?:live ?time|(?:un)?weighted|gewichtet)\b",
}


def _split(text: str, start: int) -> list[tuple[int, int]]:
    """The items of the list that begins at `start`, up to the end of the sentence."""
    spans, depth, first = [], 0, start
    for match in re.finditer(
        r"[(\[]|[)\]]|[,;] (?:and |und )?|,(?=[a-z])| (?:and|und|&|plus) |[.?!](?= |$)|$", text[start:]
    ):
        mark, at = match[0], start + match.start()
        depth += (mark in ("(", "[")) - (mark in (")", "]"))
        between = mark == " and " and re.search(r"between [\d.]+ ?\w*$", text[first:at])
        if mark in ("(", "[", ")", "]") or (mark and (depth > 0 or between)):
            continue
        spans.append((first, at))
        first = start + match.end()
        if mark in ("", ".", "?", "!"):
            break
    return spans


def _band(text: str) -> dict[str, Any]:
    found = energies(text)
    return {"e_min": found[0], "e_max": found[1] if len(found) > 1 else None}


def meaning(key: str) -> dict[str, Any]:
    """What a key says of itself: `index_err`, `flux_1_30`, `dnde_5tev`, `livetime_h`."""
    name = key.lower().replace("_", " ")
    if quantity := quantity_named(name):
        return {"quantity": quantity}
    if error := re.fullmatch(rf"(.+) {_ERROR}|{_ERROR} (.+)", name):
        return meaning(error[1] or error[2]) | {"is_error": True}
    number, unit = r"(\d+(?:p\d+)?)", r"([mgt]ev)"
    if band := re.fullmatch(rf"(.+?) {number}{unit}? (?:to )?{number} ?{unit}?", name):
        high_unit = band[5] or "tev"
        text = f"{band[2]} {band[3] or high_unit} to {band[4]} {high_unit}".replace("p", ".")
        if quantity_named(band[1]) in BANDS and not re.match(r"0\d", band[2]):
            return {"quantity": quantity_named(band[1]), **_band(text)}
    if point := re.fullmatch(rf"(.+?) (?:(above|gt|at) ?)?{number} ?{unit}", name):
        quantity, energy = quantity_named(point[1]), energies(f"{point[3].replace('p', '.')} {point[4]}")[0]
        if quantity in BANDS and point[2] in ("above", "gt"):
            return {"quantity": quantity, "e_min": energy}
        if quantity in (*BANDS, *POINTS, "amplitude"):
            return {"quantity": quantity, "energy": energy, "vague": point[2] is None}
    stem, _, last = name.rpartition(" ")
    if (quantity := quantity_named(stem)) and (unit_named := parse_unit(last)):
        if factor(unit_named, QUANTITIES[quantity].unit):
            return {"quantity": quantity, "unit": unit_named}
    return {"quantity": None}


def _settle(fields: dict[str, Any]) -> dict[str, Any]:
    """Let the unit and the energies decide which flux is meant."""
    quantity, unit = fields["quantity"], fields.get("unit")
    if fields.pop("vague", False) and quantity in BANDS:  # flux_1tev: at, or above?
        if fields.get("e_min") is not None:
            fields["energy"] = None
        elif not unit or (quantity == "flux" and factor(unit, QUANTITIES["e2dnde"].unit)):
            return fields | {"quantity": None}
        elif not factor(unit, QUANTITIES["dnde"].unit):
            fields |= {"e_min": fields["energy"], "energy": None}
    at_one_energy = fields.get("energy") is not None
    if quantity in BANDS or (quantity in (*POINTS, "amplitude") and at_one_energy):
        options = POINTS if at_one_energy else BANDS
        if unit:
            quantity = next((name for name in options if factor(unit, QUANTITIES[name].unit)), None)
        elif at_one_energy:
            quantity = "e2dnde" if quantity in ("energy_flux", "e2dnde") else "dnde"
    if quantity and unit is not None and factor(unit, QUANTITIES[quantity].unit) is None:
        quantity = None
    return fields | {"quantity": quantity}


def _named(key: str, notes: list[str], reading: Reading) -> Wanted:
    """A key with the words around it. Words that we cannot account for make its meaning unclear."""
    fields, rest = meaning(key), []
    for note in notes:
        for match in re.finditer(rf"{_BAND}|(?:\bat )?({ENERGY})", note, re.IGNORECASE):
            fields |= {"energy": energies(match[1])[0]} if match[1] else _band(match[0])
            note = note.replace(match[0], "")
        for part in filter(None, map(str.strip, re.split("[,;]", note))):
            words, _, tail = (" " + part).rpartition(" in ")
            if (unit := parse_unit(tail)) is not None:
                fields["unit"], part = unit, words
            rest.append(part)
    words = " ".join(rest).lower()
    if fields["quantity"] is None and not fields.get("is_error"):  # "the photon index as g"
        fields["quantity"] = quantity_named(re.sub(r"^(?:the|its) ", "", words.strip()))
    if fields["quantity"] == "amplitude" and fields.get("energy") is not None:
        reading.state("reference", fields.pop("energy"))
    fields = _settle(fields)
    if quantity := fields["quantity"]:
        fields["weighted"] = quantity == "mean_zenith" and bool(re.search(r"\bweighted|gewichtet", words))
        known = [rf"\b(?:{QUANTITIES[quantity].words})\b", _DESCRIPTIONS[""], _DESCRIPTIONS.get(quantity, "(?!)")]
        stray = (fields.get("e_min") is not None and quantity not in BANDS) or (
            fields.get("energy") is not None and quantity not in POINTS
        )
        if stray or unknown_words(re.sub("|".join(known), " ", words)):
            fields["quantity"] = None
    return Wanted(key=key, named=True, **fields)


def _notes(text: str) -> list[str]:
    """The brackets in `text`, then the words outside them."""
    return [*re.findall(_NOTE, text), re.sub(_NOTE, " ", text)]


def _items(text: str, start: int) -> list[tuple[int, int]]:
    """As `_split`, with "eflux, the energy flux" kept as one item."""
    spans: list[tuple[int, int]] = []
    for first, last in _split(text, start):
        explains = re.match(r"(?:the|ie|that is|meaning) ", text[first:last]) and text[first - 2 : first] == ", "
        if explains and spans and re.fullmatch(rf"{_KEY}(?: ?{_NOTE})?", text[slice(*spans[-1])]):
            first = spans.pop()[0]
        spans.append((first, last))
    return spans


def _read_list(reading: Reading, start: int, verb: str | None) -> list[Wanted]:
    """`verb` is "formal" for "report" and its kin, "loose" for "give" and its kin."""
    spans = _items(reading.rest, start)
    items = [_ITEM.fullmatch(reading.rest, *span) for span in spans]
    brackets = [re.match(rf"(?: ?{_NOTE})?", item["tail"]) if item else None for item in items]
    bare = all(i and b and i["tail"][b.end() :] in ("", " please") for i, b in zip(items, brackets, strict=True))
    technical = any("_" in item["key"] for item in items if item)
    # A sentence with no verb counts only if it is nothing but keys, and one has a unit or an underscore.
    if verb is None and not (bare and (technical or any(b and b[1] and parse_unit(b[1]) for b in brackets))):
        return []
    in_list = bare and (verb == "formal" or (verb == "loose" and technical))
    found = []
    for item, bracket in zip(items, brackets, strict=True):
        if item is None or bracket is None:
            continue
        key, lead, words = item["key"], item["lead"] or "", item["tail"][bracket.end() :].strip()
        has_unit = any(parse_unit(part) is not None for part in (bracket[1] or "").split(",") if part)
        is_name = key in _ALSO_KEYS if key.lower() in HARMLESS else True
        certain = "_" in key or (is_name and (has_unit or in_list))
        if not (certain or meaning(key)["quantity"] or (lead and is_name and not words)):
            continue
        whole = _named(key, [*_notes(lead), *_notes(item["tail"])], reading)
        if lead and not whole.quantity and certain:  # "the number of runs on the Crab as n_runs"
            found.append(_named(key, _notes(item["tail"]), reading))
            reading.cut(item.start("key"), item.end())
        elif whole.quantity or (certain and (not words or words.startswith(","))):
            found.append(whole)
            reading.cut(*item.span())
        elif certain:  # the words after it are not about the key, and are left to the other rules
            found.append(_named(key, [bracket[1] or ""], reading))
            reading.cut(item.start("key"), item.start("tail") + bracket.end())
        elif not words and not lead:
            found.append(whole)
            reading.cut(*item.span())
    return _share_units(found)


def read_keys(reading: Reading) -> None:
    verbs = {m.end(): "formal" if m[1] else "loose" for m in re.finditer(_VERB, reading.rest, re.IGNORECASE)}
    sentences = [match.end() for match in re.finditer(r"[.?!] ", reading.rest)]
    for start in sorted({*verbs, *sentences}):
        reading.wanted += _read_list(reading, start, verbs.get(start))
    # "the integral flux above 1 TeV (key flux_1)" and "... (n_runs)"
    for match in reading.take(rf"\((?:key:? |as )[\"']?({_KEY})[\"']?\)|\(([a-z][a-z0-9]*_\w+)\)"):
        reading.wanted.append(_named(match[1] or match[2], [], reading))


def _share_units(items: list[Wanted]) -> list[Wanted]:
    """In "ra, dec (deg)" the unit belongs to both."""
    for n in range(len(items) - 2, -1, -1):
        item, following = items[n], items[n + 1]
        if item.unit is None and following.unit:
            siblings = item.key.rstrip("0123456789") == following.key.rstrip("0123456789")
            if siblings or (item.quantity and factor(following.unit, QUANTITIES[item.quantity].unit)):
                items[n] = item.model_copy(update={"unit": following.unit})
    return items


_QUESTIONS = {
    r"\b(?:how many|wie viele)(?=(?: (?:\0+|public|available))* (?:runs|observations|pointings))": ("n_runs",),
    r"\bhow (?:many times|often)(?=[^,.?]* (?:observed?|point(?:ed)?|look))": ("n_runs",),
    r"\bhow many(?= (?:there are|are there|of them|exist))": ("n_runs",),
    r"\b(?:count|number of)(?=(?: (?:the|all|\0+))+ (?:runs|observations))": ("n_runs",),
    r"\bhow (?:long|many (?:hours|minutes)|much(?= [ \0]*(?:data|exposure|live|observ))(?: exposure)?)\b": (
        "livetime",
    ),
    r"(?:\bwie viel )?[\0-]*beobachtungszeit|\b(?:total |corrected )exposure\b(?! time)": ("livetime",),
    r"\b(?:position|location|coordinates) of the (?:peak|maximum|hot ?spot)": ("peak_ra", "peak_dec"),
    r"\b(?:peak|hot ?spot) (?:position|location)|\bwhere (?:does )?it peaks?": ("peak_ra", "peak_dec"),
    r"\bwhere(?: is|'s)? the (?:peak|maximum|(?:hot|hottest|brightest) ?(?:spot|pixel))": ("peak_ra", "peak_dec"),
    r"\b(?:best[ -]fit|fitted|fit (?:the|its)) (?:source )?(?:position|location|coordinates)": ("ra", "dec"),
    r"\blocali[sz](?:e|ation)|\bwhere (?:exactly )?is(?= (?:the )?\0)": ("ra", "dec"),
}


def read_mentions(reading: Reading) -> None:
    """Quantities asked for in plain words. They lend their energies to a key that has none."""
    mentions = [
        Wanted(key=name, quantity=name)
        for pattern, names in _QUESTIONS.items()
        if reading.take(pattern)
        for name in names
    ]
    for name, quantity in QUANTITIES.items():
        # "non" and "on time" are ordinary words, and a "significance map" is not a number.
        pattern = rf"\b(?!non\b|on time)(?:{quantity.words})\b(?![ -]?(?:maps?|images?|points?|limits?))"
        for match in reading.find(pattern):
            # "The run with the highest zenith angle" selects; it does not ask.
            if re.search(r"\b(?:with|by|having|has|at|whose)(?: (?:the|an?|its))? $", reading.rest[: match.start()]):
                continue
            reading.cut(*match.span())
            fields = _settle({"quantity": name, **_context(reading, match, name)})
            mentions.append(Wanted(key=fields["quantity"] or name, **fields))

    for mention in mentions:
        same = [n for n, wanted in enumerate(reading.wanted) if _same_kind(wanted, mention)]
        energy = {name: getattr(mention, name) for name in ("e_min", "e_max", "energy")}
        bare = [n for n in same if reading.wanted[n].e_min is None and reading.wanted[n].energy is None]
        for n in bare:
            wanted = reading.wanted[n]
            fields = _settle({**wanted.model_dump(), **energy, "unit": wanted.unit or mention.unit})
            if wanted.unit is None and wanted.quantity == "flux":  # the key `flux`, for "the energy flux"
                fields["quantity"] = mention.quantity
            reading.wanted[n] = Wanted(**fields)
        given = any(energy.values())
        if not bare and not any(not given or energy.items() <= dict(reading.wanted[n]).items() for n in same):
            taken = sum(wanted.key.startswith(mention.key) for wanted in reading.wanted)
            reading.wanted.append(mention.model_copy(update={"key": mention.key + (f"_{taken + 1}" if taken else "")}))
    # "How long was it observed, in minutes?"
    for match in reading.find(r"\bin (hours|minutes|seconds)\b"):
        unit = parse_unit(match[1])
        for n, wanted in enumerate(reading.wanted):
            if wanted.quantity in ("livetime", "ontime") and wanted.unit in (None, unit):
                reading.wanted[n] = wanted.model_copy(update={"unit": unit})
                reading.cut(*match.span())


def _same_kind(wanted: Wanted, mention: Wanted) -> bool:
    if wanted.quantity == mention.quantity:
        return wanted.quantity is not None
    # A sentence may say just "flux" of any of them.
    fluxes = (*BANDS, *POINTS)
    loose = mention.quantity in ("flux", "dnde") or (wanted.key == "flux" and wanted.unit is None)
    return wanted.named and loose and wanted.quantity in fluxes and mention.quantity in fluxes and mention.unit is None


def _context(reading: Reading, match: re.Match[str], name: str) -> dict[str, Any]:
    """Take the energies and the unit that belong to a mentioned quantity."""
    fields: dict[str, Any] = {}
    first, last = reading.clause(*match.span())
    # A flux's range may follow its source, but not a word that starts another thought.
    gap = r"(?:[ \0(]|\b(?:of|the|for|in|from|its|range|band|energy|integrated|source|nebula|is|there)\b)*?"
    if name in (*BANDS, *POINTS):
        before = re.search(
            rf"({_BAND})(?:[ \0]|integral|photon|averaged?)*$", reading.rest[first : match.start()], re.I
        )
        after = re.match(rf"{gap}(?:({_BAND})|\bat ({ENERGY}))", reading.rest[match.end() : last], re.I)
        if after and (after[2] or name in BANDS):
            fields |= _band(after[1]) if after[1] else {"energy": energies(after[2])[0]}
            reading.cut(*(match.end() + at for at in after.span(1 if after[1] else 2)))
        elif before and name in BANDS:
            fields |= _band(before[1])
            reading.cut(first + before.start(1), first + before.end(1))
    for unit in re.finditer(
        r"(?:\bin (?:units of )?|[(\[])((?:[^()\[\]\0]|\([^()]*\))+?)(?=[)\]\0]| "
        r"(?:and|for|of|from|with|between|above|on)\b|$)",
        reading.rest[match.end() : last],
    ):
        parsed = parse_unit(unit[1])
        kinds = (*BANDS, *POINTS) if name in BANDS else (name,)
        if parsed is not None and any(factor(parsed, QUANTITIES[kind].unit) for kind in kinds):
            reading.cut(*(match.end() + at for at in unit.span()))
            return fields | {"unit": parsed}
    return fields

"""Suites: tasks with their expected values, one JSON object a line."""

from __future__ import annotations

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from gammasmith.api import MAX_REQUEST
from gammasmith.bench.files import json_lines, read_text
from gammasmith.errors import GammasmithError
from gammasmith.texts import listing, one_line

SHIPPED = Path(__file__).with_name("suites")
_FILE_NAME = re.compile(r"[^\n=(]+\.(?:py|C|cc|cpp|cxx)")

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00]*$")]


class Expected(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True)

    value: float
    unit: str | None = None
    rtol: float = Field(0, ge=0)
    atol: float = Field(0, ge=0)

    def holds(self, number: float) -> bool:
        # The last term keeps a change of unit from failing an exact value by rounding.
        return abs(number - self.value) <= self.atol + (self.rtol + 1e-12) * abs(self.value)


class Case(BaseModel):
    """One task of a suite."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: Text = Field(max_length=200)
    request: Text = Field(max_length=MAX_REQUEST)
    expect: dict[str, Expected] = {}
    kind: str = ""
    tier: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)] = "standard"
    domain: Text | None = None
    data: Text | None = None
    inputs: list[Text] = []
    script: Text | None = None
    """A failed script to start from."""
    files: list[Text] = []
    refuse_mentions: list[Text] = []
    withhold: Text | None = None
    """The file name of the example that the task was made from."""
    reference: Text | None = None
    """Code that answers the task, for the judge alone. In a suite file it may be a path."""


@dataclass(frozen=True)
class Suite:
    path: Path
    cases: Sequence[Case]
    lines: dict[str, int]
    secrets: Sequence[Path]
    """The files that hold answers."""

    def blame(self, case: Case, field: str, problem: str) -> GammasmithError:
        return _bad(self.path, self.lines[case.id], field, problem)


def _bad(path: Path, line: int, field: str, problem: str) -> GammasmithError:
    return GammasmithError(f"{path}, line {line}, field '{one_line(field, 80)}': {one_line(problem, 600)}")


def _case(fields: dict[str, Any], path: Path, line: int) -> Case:
    fields = {name: value for name, value in fields.items() if value is not None}
    for name in fields.keys() - Case.model_fields.keys():
        # Other fields are the author's notes, but a misspelt one would quietly change the score.
        for meant in difflib.get_close_matches(name.strip().lower(), Case.model_fields.keys() - fields.keys(), 1, 0.8):
            raise _bad(path, line, name, f"there is no such field. Write '{meant}'.")
    try:
        case = Case.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"]))
        if problem["type"] == "model_type":
            raise _bad(path, line, field, 'write it like {"value": 2.6, "unit": "TeV", "rtol": 0.05}.') from None
        cure = {"missing": "Add it.", "extra_forbidden": "Use value, unit, rtol and atol."}.get(problem["type"])
        raise _bad(path, line, field, f"{problem['msg']}. {cure or 'Correct it.'}") from None
    if case.tier == "refuse" and case.expect:
        raise _bad(path, line, "expect", "a task to refuse has no values. Empty it, or change the tier.")
    if case.tier != "refuse" and case.refuse_mentions:
        raise _bad(path, line, "tier", "only a task to refuse has refuse_mentions. Set the tier to 'refuse'.")
    if not ({"expect", "reference", "files"} & fields.keys() or case.tier == "refuse"):
        raise _bad(path, line, "expect", "it is missing. Add the expected values, or a 'reference' script.")
    return case


def find_suite(name: str | Path) -> Path:
    """The file `name`, or the shipped suite of that name."""
    path = Path(name).expanduser()
    shipped = {file.stem: file for file in sorted(SHIPPED.glob("*.jsonl"))}
    if not path.is_file() and str(name) not in shipped:
        raise GammasmithError(f"There is no suite {name}. Give a JSON Lines file, or one of: {listing(shipped)}.")
    return (path if path.is_file() else shipped[str(name)]).absolute()


def load_suite(name: str | Path) -> Suite:
    path = find_suite(name)
    cases, lines, secrets = [], dict[str, int](), [path]
    for line, fields in json_lines(path):
        case = _case(fields, path, line)
        if case.id in lines:
            raise _bad(path, line, "id", f"line {lines[case.id]} has the id '{case.id}' too. Rename one.")
        if case.reference and _FILE_NAME.fullmatch(case.reference):
            secrets.append(path.parent / case.reference)
            try:
                case = case.model_copy(update={"reference": read_text(secrets[-1]).strip() or None})
            except GammasmithError as error:
                raise _bad(path, line, "reference", str(error)) from None
        lines[case.id] = line
        cases.append(case)
    if not cases:
        raise GammasmithError(f"{path} holds no tasks. Write one JSON object a line.")
    return Suite(path, cases, lines, secrets)


def select(suite: Suite, only: Sequence[str]) -> Sequence[Case]:
    wanted = set(only)
    for name in sorted(wanted - suite.lines.keys()):
        nearest = listing(difflib.get_close_matches(name, suite.lines, 3, 0))
        raise GammasmithError(f"{suite.path} has no task '{name}' (--only). The nearest ids are: {nearest}.")
    return [case for case in suite.cases if not wanted or case.id in wanted]

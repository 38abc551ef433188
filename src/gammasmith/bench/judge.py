"""For tasks without values: a model marks the final code against a hidden reference."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from gammasmith.bench.cluster import rate_limit
from gammasmith.bench.suite import Case
from gammasmith.bench.work import claimed, stored_result
from gammasmith.errors import GammasmithError, GiveUp
from gammasmith.llm import Model, Prompt
from gammasmith.records import Record
from gammasmith.runs import RunFolder, write_whole
from gammasmith.settings import load_settings
from gammasmith.texts import render

CRITERIA = ("correctness", "completeness", "api_use", "robustness")
MOST_POINTS, PASS_MARK = 25, 80
RAN = ("passed", "suspect")
_SCHEMA = {
    "type": "object",
    "properties": {"reason": {"type": "string"}, **{name: {"type": "integer"} for name in CRITERIA}},
    "required": ["reason", *CRITERIA],
    "additionalProperties": False,
}


class Label(Record):
    format: Literal[1] = 1
    origin: Literal["model-labelled"] = "model-labelled"
    judge: str
    reference: str
    """A digest: a label lapses when its reference changes."""
    correctness: float = Field(ge=0, le=MOST_POINTS)
    completeness: float = Field(ge=0, le=MOST_POINTS)
    api_use: float = Field(ge=0, le=MOST_POINTS)
    robustness: float = Field(ge=0, le=MOST_POINTS)
    reason: str = ""

    @property
    def total(self) -> float:
        return self.correctness + self.completeness + self.api_use + self.robustness


def needs_judge(case: Case) -> bool:
    return bool(case.reference) and not case.expect and case.tier != "refuse"


def _digest(case: Case) -> str:
    return hashlib.sha256((case.reference or "").encode(errors="replace")).hexdigest()[:16]


def _beside(folder: Path) -> Path:
    """Not inside the run, which may be shared or continued: the judge's prompt holds the reference."""
    return folder.with_name(f"{folder.name}-judge")


def stored_label(folder: Path, case: Case) -> Label | None:
    try:
        label = Label.model_validate_json((_beside(folder) / "label.json").read_bytes())
    except (OSError, ValueError):
        return None
    return label if needs_judge(case) and label.reference == _digest(case) else None


@dataclass(frozen=True)
class Marking:
    """An order to label one finished run. The judge is not told which system wrote the code."""

    case: Case
    folder: Path
    settings: Mapping[str, Any]
    rate: float | None = None

    def __call__(self) -> str:
        with claimed(_beside(self.folder)), rate_limit(self.settings, self.rate):
            try:
                label = stored_label(self.folder, self.case) or self._mark()
            except (GammasmithError, GiveUp) as error:
                self.fail(str(error))
                return f"no label: {error}"
            write_whole(_beside(self.folder) / "label.json", label.model_dump_json(indent=1))
            return f"{label.total:g} of 100, model-labelled"

    def fail(self, message: str) -> None:
        write_whole(_beside(self.folder) / "error.txt", message + "\n")

    def _mark(self) -> Label:
        settings, result = load_settings(**self.settings), stored_result(self.folder)
        fixed = {"judge": settings.model, "reference": _digest(self.case)}
        if result is None or result.script is None:
            return Label.model_validate({**fixed, **dict.fromkeys(CRITERIA, 0), "reason": "There is no code."})
        shutil.rmtree(_beside(self.folder), ignore_errors=True)
        model = Model(settings, RunFolder(_beside(self.folder), settings, command="judge", requests=[]))
        code = (self.folder / Path(result.script).name).read_text(encoding="utf-8")
        prompt = Prompt(
            render("bench/templates/judge-system.md.j2", most=MOST_POINTS),
            render("bench/templates/judge-task.md.j2", case=self.case, code=code, ran=result.status in RAN),
            _SCHEMA,
        )

        def read(answer: dict[str, Any]) -> Label:
            marks = {name: answer.get(name) for name in CRITERIA} | {"reason": str(answer.get("reason", ""))}
            return Label.model_validate({**fixed, **marks, "judge": model.answered_as})

        try:
            label = model.consult("marks", prompt, read)
        finally:
            model.close()
        if label is None:
            raise GiveUp("The judge's reply was unusable twice. Choose a larger model with --judge.")
        return label

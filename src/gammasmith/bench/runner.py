"""`bench run`: check everything, run what is not yet done, then label and score."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from gammasmith.bench.arms import Arm
from gammasmith.bench.cluster import Cluster, Notify
from gammasmith.bench.judge import Marking, needs_judge, stored_label
from gammasmith.bench.places import MANIFEST, Places, guard_answers, locate
from gammasmith.bench.scoring import Score, score
from gammasmith.bench.store import Manifest, Results, reserved
from gammasmith.bench.suite import Case, Suite, select
from gammasmith.bench.work import Order, is_finished, travelling
from gammasmith.domains import load_domain
from gammasmith.errors import GammasmithError
from gammasmith.llm.providers import resolve_endpoint
from gammasmith.scripts import read_inputs
from gammasmith.settings import Settings

MAX_REPEATS = 1000


@dataclass(frozen=True)
class Bench:
    suite: Suite
    arms: Sequence[tuple[Arm, Settings]]
    cluster: Cluster = field(default_factory=Cluster)
    only: Sequence[str] = ()
    repeats: int = 1
    inputs: Sequence[Path] = ()
    no_sandbox: bool = False
    judge: Settings | None = None

    def run(self, out: Path, notify: Notify = lambda _: None) -> tuple[Results, list[Score]]:
        """The result folder, and the scores of the runs that were asked for, whenever they were done."""
        out, cases, arms = out.expanduser().resolve(), select(self.suite, self.only), [arm for arm, _ in self.arms]
        places = self._check(cases, out)
        with reserved(out, MANIFEST):
            fresh = Results(out, Manifest(suite=self.suite.path.name))
            results = (Results.open(out) if (out / MANIFEST).exists() else fresh).extended(cases, arms, self.repeats)
            results.save()
            # Task by task, so that an interrupted run leaves pairs to compare.
            trials = {
                results.folder(arm, case, repeat): (case, arm, repeat)
                for repeat, case, arm in product(range(1, self.repeats + 1), cases, arms)
            }
            to_do = {folder: trial for folder, trial in trials.items() if not is_finished(folder)}
            notify(f"{len(to_do)} of {len(trials)} runs to do in {out}")
            ended = self.cluster.run(self._orders(to_do, places), len(to_do), out, notify)
            for number, (order, _) in enumerate(ended, 1):
                case, arm, repeat = trials[order.folder]
                if found := score(case, arm, repeat, out, order.folder):
                    notify(f"{number}/{len(to_do)} {case.id}, {arm.name}: {found.outcome.replace('_', ' ')}")
            self._label({folder: case for folder, (case, _, _) in trials.items()}, out, notify)
            return results, results.scores(
                [a for a in results.manifest.arms if a.name in {b.name for b in arms}], cases, self.repeats
            )

    def _check(self, cases: Sequence[Case], out: Path) -> dict[str, Places]:
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise GammasmithError(f"--repeats {self.repeats} is out of range. Give 1 to {MAX_REPEATS}.")
        settings = self.arms[0][1]
        load_domain(settings.domain)
        read_inputs(self.inputs)
        if self.judge:
            resolve_endpoint(self.judge)
        for path in self.inputs:
            if any(path.samefile(secret) for secret in self.suite.secrets) or path.resolve().is_relative_to(out):
                raise GammasmithError(f"{path} holds answers, which a script must not see. Leave out that --input.")
        for case in cases:
            try:
                load_domain(case.domain or settings.domain)
            except GammasmithError as error:
                raise self.suite.blame(case, "domain", str(error)) from None
        places = {case.id: locate(self.suite, case, settings) for case in cases}
        # Examples go into prompts, so their folder must hold no answers either.
        seen = {place.data for place in places.values()} | ({settings.examples} if settings.examples else set())
        guard_answers(self.suite, out, seen, settings.python)
        return places

    def _orders(self, trials: Mapping[Path, tuple[Case, Arm, int]], places: Mapping[str, Places]) -> Iterator[Order]:
        flags = {arm.name: travelling(settings) for arm, settings in self.arms}
        withheld = tuple(case.withhold for case in self.suite.cases if case.withhold)
        for folder, (case, arm, _) in trials.items():
            place = places[case.id]
            own: dict[str, Any] = {"data": place.data, "domain": case.domain or flags[arm.name]["domain"]}
            own |= {"withhold": withheld} if withheld else {}
            yield Order(
                case.request,
                folder,
                flags[arm.name] | own,
                {**arm.options, "no_sandbox": self.no_sandbox},
                arm.system,
                (*place.inputs, *(path.absolute() for path in self.inputs)),
                place.script,
                self.cluster.rate,
            )

    def _label(self, cases: Mapping[Path, Case], out: Path, notify: Notify) -> None:
        waiting = [
            (case, folder)
            for folder, case in cases.items()
            if needs_judge(case) and is_finished(folder) and not stored_label(folder, case)
        ]
        if self.judge:
            markings = (Marking(case, folder, travelling(self.judge), self.cluster.rate) for case, folder in waiting)
            for marking, verdict in self.cluster.run(markings, len(waiting), out, notify):
                notify(f"{marking.case.id}: {verdict}")
        elif waiting:
            notify("Some tasks have no values. To have their code marked, run again with --judge PROVIDER:NAME.")

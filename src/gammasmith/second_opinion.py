"""`--cross-check` and `--robust`: the result derived again, and under other arbitrary choices."""

from __future__ import annotations

from gammasmith.domain import Draft
from gammasmith.llm.providers import LARGER_MODEL
from gammasmith.loop import Loop
from gammasmith.records import Attempt, Failure, Finding, Spread
from gammasmith.texts import listing

OWN_CHECKS = ("cross-check.disagrees", "cross-check.not-run", "robust.spread", "robust.not-run")


def _not_run(loop: Loop, option: str, reason: str) -> None:
    message = f"--{option} was not done: {reason}."
    loop.findings.append(Finding(check=f"{option}.not-run", severity="warning", message=message))


def _by_model(loop: Loop) -> Attempt:
    last: Draft | None = None
    attempt = Attempt()
    for number in range(1, loop.task.settings.attempts + 1):
        folder = f"variants/code-{number}"
        script = loop.write(loop.prompt(last), folder)
        if isinstance(script, Failure):
            attempt = Attempt(failure=script)
            continue
        attempt = loop.execute(script, folder, composed=False)
        if attempt.status == "passed":
            break
        last = Draft(script, attempt)
    return attempt


def cross_check(loop: Loop, first: Attempt) -> None:
    """Derive the results by the other route, and hold the two against each other."""
    assert loop.brief is not None
    if loop.brief.left_over:
        return _not_run(loop, "cross-check", f"the plan cannot hold {listing(loop.brief.left_over, 4)}")
    loop.task.run.event("cross-check", "Deriving the result again by the other route")
    if first.route != "plan":
        second = loop.execute(loop.domain.compose(), "variants/plan", composed=True)
    elif loop.model and loop.model.writes_code:
        second = _by_model(loop)
    else:
        return _not_run(loop, "cross-check", f"the other route needs a model that writes code. {LARGER_MODEL}")
    if second.status != "passed":
        reason = second.failure or second.errors[0].message.rstrip(".")
        return _not_run(loop, "cross-check", f"the second derivation did not pass ({reason})")

    for key, value in first.results.items():
        pairing = loop.domain.counterpart(key, value, second.results)
        if pairing is None:
            continue
        loop.cross_check[key], agrees = pairing
        if not agrees:
            finding = Finding(
                check="cross-check.disagrees",
                severity="error",
                message=f"{key} is {value}, but the other route gives {loop.cross_check[key]}.",
                why="Two sound analyses of the same data agree within their errors.",
                fix="Compare the script with the second one, in the run's variants folder.",
            )
            loop.findings.append(loop.waive(finding))
    if not loop.cross_check:
        _not_run(loop, "cross-check", "the two scripts report no result in common")
    return None


def robustness(loop: Loop, first: Attempt) -> None:
    """The spread of each result: its largest shift under one changed choice."""
    assert loop.brief is not None
    if loop.brief.left_over:
        return _not_run(loop, "robust", f"the plan cannot hold {listing(loop.brief.left_over, 4)}")
    scripts = loop.domain.variants()
    if not scripts:
        return _not_run(loop, "robust", "this analysis has no arbitrary choices")
    outcomes = {"nominal": first} if first.route == "plan" else {}
    if not outcomes:
        scripts = {"nominal": loop.domain.compose(), **scripts}
    for number, (name, script) in enumerate(scripts.items(), 1):
        loop.task.run.event("robust", f"Variation {number} of {len(scripts)}: {name}")
        attempt = loop.execute(script, f"variants/{number}", composed=True, varied=True)
        if attempt.status == "passed":
            outcomes[name] = attempt
        else:
            reason = attempt.failure or attempt.errors[0].message.rstrip(".")
            message = f"The variation '{name}' is left out of the spread: {reason}."
            loop.findings.append(Finding(check="robust.not-run", severity="note", message=message))
    if "nominal" not in outcomes or len(outcomes) < 2:
        return _not_run(loop, "robust", "too few variations passed")

    for key, value in first.results.items():
        pairings = {name: loop.domain.counterpart(key, value, a.results) for name, a in outcomes.items()}
        values = {name: p[0].value for name, p in pairings.items() if p and p[0].value is not None}
        if "nominal" not in values:
            continue
        worst = max(values, key=lambda name: abs(values[name] - values["nominal"]))
        spread = abs(values[worst] - values["nominal"])
        loop.robustness[key] = Spread(spread=spread, statistical=value.error, unit=value.unit, values=values)
        if value.error and spread > value.error:
            message = f"{key} moves by {spread:.2g} with '{worst}', more than its error of {value.error:.2g}."
            advice = "Quote the spread as a systematic error."
            loop.findings.append(Finding(check="robust.spread", severity="warning", message=message, fix=advice))
    if not loop.robustness:
        _not_run(loop, "robust", "the script reports no result that the plan derives")
    return None

"""Suites, scripts and stored runs for the tests of benchmarks."""

import json

from gammasmith.bench.arms import make_arms
from gammasmith.bench.cluster import Cluster
from gammasmith.bench.store import Manifest, Results
from gammasmith.bench.suite import Case
from gammasmith.records import Attempt, Failure, Result, Usage, Value
from gammasmith.runs import write_whole


class InProcess(Cluster):
    """Does the real orders here, to spare most tests the start of a cluster."""

    def run(self, orders, number, shared, notify):
        return ((order, order()) for order in orders)


def line(name="a", value=42, **fields):
    return {"id": name, "request": f"Sum {name}. Report total.", "expect": {"total": {"value": value}}, **fields}


def write_suite(folder, *lines):
    folder.mkdir(exist_ok=True)
    path = folder / "suite.jsonl"
    path.write_text("".join((item if isinstance(item, str) else json.dumps(item)) + "\n" for item in lines))
    return path


def script(total=42):
    return f'import json\njson.dump({{"total": {total}}}, open("results.json", "w"))'


def result(status="passed", message="", files=(), **values):
    results = {k: Value(value=v[0], unit=v[1]) if isinstance(v, tuple) else Value(value=v) for k, v in values.items()}
    return Result(status=status, message=message, results=results, files=list(files))


def stored(folder, prices=(), cases=None, **systems):
    """A result folder from a letter for each run: right, wrong, failed, error, or right at the 2nd attempt.

    Words are tasks, and their letters are repeats.
    """
    arms = [arm for arm, _ in make_arms(list(systems), ["ollama:m"], {}, {}, prices=prices)]
    words = [text.split() for text in systems.values()]
    cases = cases or [Case.model_validate(line(f"t{n}")) for n in range(max(map(len, words)))]
    results = Results(folder, Manifest(suite="suite.jsonl", arms=arms, cases=cases, repeats=len(words[0][0])))
    results.save()
    endings = {"r": result(total=42), "w": result(total=41), "f": result("failed"), "e": result("error", "It broke.")}
    crash = Failure(exception="KeyError")
    for arm, tasks in zip(arms, words, strict=True):
        for case, word in zip(cases, tasks, strict=False):
            for repeat, letter in enumerate(word, 1):
                run = results.folder(arm, case, repeat)
                failures = {"f": [crash], "2": [crash, None], "e": []}.get(letter, [None])
                usage = Usage(calls=1, input_tokens=1000 * len(failures), cached_tokens=400, output_tokens=100)
                ending = endings.get(letter, endings["r"]).model_copy(update={"usage": usage})
                write_whole(run / "result.json", ending.model_dump_json())
                write_whole(run / "report.html", "")
                for number, failure in enumerate(failures, 1):
                    attempt = Attempt(number=number, route="code", failure=failure)
                    write_whole(run / f"attempts/{number}/attempt.json", attempt.model_dump_json())
    return results

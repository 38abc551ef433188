"""The real library, its tutorials and the embedding model."""

import json
import re
import sys
from pathlib import Path

import pytest

from gammasmith.knowledge import open_library
from gammasmith.knowledge.python.documents import split
from gammasmith.knowledge.python.sources import fetch_documents
from gammasmith.records import Failure

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def gammapy():
    return open_library("gammapy", sys.executable)


def test_recall(gammapy):
    found = []
    for line in (Path(__file__).parents[2] / "benchmarks/grounding.jsonl").read_text(encoding="utf-8").splitlines():
        task = json.loads(line)
        context = gammapy.context(task["request"])
        assert not context.notes and len(context.text) <= 16_000
        found += [bool(re.search(rf"^class \S+\.{name}\(", context.text, re.M)) for name in task["classes"]]
    assert sum(found) >= 0.9 * len(found)


def test_dense_search_needs_no_shared_word():
    dense, keywords = (open_library("gammapy", sys.executable, off=frozenset({off})) for off in ("bm25", "dense"))
    assert any(".darkmatter." in node for node in dense.context("WIMP").nodes)
    assert not keywords.context("WIMP").nodes


def test_no_false_alarm_on_the_tutorials(gammapy):
    files = fetch_documents("gammapy", gammapy.version)
    scripts = {path: text for path, text in files.items() if path.startswith("examples/") and path.endswith(".py")}
    scripts |= {path: split(path, text)[0] for path, text in files.items() if path.startswith("docs/user-guide")}
    assert len(scripts) > 50
    assert {path: found for path, text in scripts.items() if (found := gammapy.mismatches(text))} == {}


def test_only_the_outdated_scripts_mismatch_and_their_repair_holds_the_replacement(gammapy, shared):
    expected = {
        "case_04.py": ["SpectrumDatasetOnOff.read(filename", "Fit.run(datasets)"],
        "case_08.py": ["load_irf_dict_from_file(filename)"],
        "case_09.py": ["nearest is `norm`", "scan_min", "scan_n_values"],
        "case_21.py": ["SpectrumDataset.create(geom", "RegionGeom", "Fit.run(datasets)", "FluxPoints.to_table("],
    }
    for line in (shared / "scripts/cases.jsonl").read_text().splitlines():
        case = json.loads(line)
        script = (shared / "scripts" / case["file"]).read_text()
        found = gammapy.mismatches(script)
        assert bool(found) == (case["file"] in expected)
        if found:
            exception, message = case["got"].split(": ", 1)
            diagnosis = gammapy.diagnose(script, Failure(exception=exception, message=message, line=found[0].line))
            told = "\n".join([*map(str, found), diagnosis.text])
            assert [text for text in expected[case["file"]] if text not in told] == []

import json
import subprocess
import sys

import pytest
import toy_library

from gammasmith.errors import GammasmithError
from gammasmith.knowledge import lookup, open_library

BARE = frozenset({"dense", "examples"})
COMMAND = ("lookup", "oven", "--package", "bakery", "--json", "--python")


def test_signatures_are_the_true_ones(toy):
    nodes = toy.graph.nodes
    assert nodes["bakery.GasOven"].signature == "(burners=1, *, temperature_max=250, mode='fan')"
    assert nodes["bakery.GasOven"].parameters["temperature_max"] == "float. The highest temperature."
    assert nodes["bakery.Sourdough"].signature == "(*, hydration=0.7)"
    assert nodes["bakery.preheat"].deprecated == "since 0.9: Ovens warm up alone."
    assert "'rye', 'spelt'" in nodes["bakery.FLOURS"].signature


def test_edges_and_aliases(toy):
    graph = toy.graph
    assert graph.targets("bakery.GasOven", "extends") == ["bakery.Oven"]
    assert "bakery.Oven.bake" in graph.targets("bakery.Oven", "contains")
    assert set(graph.targets("bakery.Oven.bake", "depends")) == {"bakery.Recipe", "bakery.Loaf"}
    assert graph.find("bakery.ovens.GasOven.bake") is graph.find("Oven.bake") is graph.nodes["bakery.Oven.bake"]


def test_each_version_is_built_once(empty_cache, toy_python, tmp_path):
    newer = toy_library.install(tmp_path / "newer", "2.0", {"__init__.py": "def knead(times=3): ..."})
    said = []
    for python in (toy_python, newer, toy_python):
        open_library("bakery", python, said.append, BARE)
    assert [message.split()[5] for message in said] == ["1.0", "2.0"]
    assert "knead(times=3)" in lookup("knead", "bakery", newer, without="dense,examples").context


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data[:99] + b"?" + data[100:]])
def test_a_damaged_or_half_built_index_is_rebuilt(empty_cache, toy_python, damage):
    before = lookup("oven", "bakery", toy_python, without="dense")
    for file in empty_cache.rglob("*.gz"):
        file.write_bytes(damage(file.read_bytes()))
        file.with_name(f"{file.name}.partial").write_text("left by a kill")
    assert lookup("oven", "bakery", toy_python, without="dense") == before


def test_two_processes_build_at_once(empty_cache, toy_python):
    command = [sys.executable, "-m", "gammasmith", *COMMAND, toy_python, "--without", "dense"]
    both = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    (first, log), (second, other_log) = (process.communicate() for process in both)
    assert first == second
    assert "class bakery.Oven(" in json.loads(first)["context"]
    assert (log + other_log).count("Building the index") == 1
    assert "Reading bakery" in log + other_log


def test_without_the_embedding_model_it_goes_on_and_says_so(empty_cache, toy_python, tmp_path, monkeypatch, cli):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    found = cli(*COMMAND, toy_python).json
    assert "bakery.Oven" in found["nodes"]
    assert "keywords alone" in found["notes"][0]


@pytest.mark.parametrize(("index", "why"), [("nothing", "answered 404"), ("altered/simple", "checksum")])
def test_a_missing_source_distribution_is_asked_for_once(
    empty_cache, toy_python, package_index, monkeypatch, index, why
):
    monkeypatch.setenv("PIP_INDEX_URL", f"{package_index.url}/{index}")
    assert why in open_library("bakery", toy_python).notes[0]
    package_index.asked.clear()
    examples = open_library("bakery", toy_python).examples("bread")
    assert not examples.text and why in examples.notes[0]
    assert not package_index.asked


@pytest.mark.parametrize(
    ("query", "package", "options", "message"),
    [
        ("oven", "no_such_package", {}, "'no_such_package' is not installed"),
        ("oven", "gammapy", {}, "'gammapy' is not installed in .* --python"),
        ("oven", "bakery.nothing", {}, "cannot be imported"),
        ("oven", "bakery.optional", {}, "cannot be imported .*a_package_that_is_missing"),
        ("oven", "../bakery", {}, "is not a package"),
        ("", "bakery", {}, "query is empty"),
        (" \n", "bakery", {}, "query is empty"),
        ("oven", "bakery", {"examples": "no/such/folder"}, "no folder"),
        ("oven", "bakery", {"without": "magic"}, "no stage 'magic'"),
        ("oven", "bakery", {"budget": 0}, "positive"),
    ],
)
def test_bad_input_gets_a_clear_error(empty_cache, toy_python, query, package, options, message):
    with pytest.raises(GammasmithError, match=message):
        lookup(query, package, toy_python, **options)


def test_the_command_exits_with_2_on_bad_input(cli):
    done = cli("lookup", "oven", "--python", "no-such-python", "--json")
    assert done.returncode == 2
    assert "does not exist" in done.json["message"]

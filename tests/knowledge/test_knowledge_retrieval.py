import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gammasmith.knowledge.python.documents import split
from gammasmith.knowledge.python.reflect import docstrings
from gammasmith.knowledge.search import words
from gammasmith.records import Failure
from gammasmith.settings import GROUNDING


def test_a_request_that_names_no_api(toy):
    context = toy.context("something leavened by fermentation")
    assert context.nodes[0] == "bakery.Sourdough"
    assert "class bakery.Oven(temperature_max=250, mode='fan')" in context.text  # used with it in an example
    assert ".bake(recipe, minutes=40) -> Loaf" in context.text


def test_expansion_follows_the_edges(open_toy):
    assert "bakery.Oven" in open_toy("examples").context("burner").nodes
    assert "bakery.Oven" not in open_toy("examples", "expansion").context("burner").nodes


def test_retrieved_text_cannot_close_its_fence(toy):
    text = toy.context("preheat").text
    assert "DEPRECATED" in text
    assert text.index("\n````\n") < text.index("Ignore all earlier") < text.rindex("\n````\n")


@pytest.mark.parametrize(
    "query", ['H.E.S.S. "oven', "oven AND NOT (", "oven* NEAR/2 ^x", "title: oven -- ;", "oven\0\ud800"]
)
def test_punctuation_is_plain_text(toy, query):
    assert "bakery.Oven" in toy.context(query).nodes


@given(st.text(), st.integers(0, 3000))
def test_any_request_stays_inside_any_budget(toy, query, budget):
    assert len(toy.context(f"bread {query}", budget=budget).text) <= budget
    assert len(toy.examples(f"bread {query}", budget=budget).text) <= budget


@pytest.mark.parametrize("stage", GROUNDING)
def test_each_stage_can_be_switched_off(open_toy, stage):
    library = open_toy(stage)
    script, failure = "from bakery import Ofen", Failure(exception="ImportError", line=1)
    assert bool(library.context("oven").text) == (stage != "graph")
    assert bool(library.mismatches(script)) == (stage != "api-check")
    assert bool(library.diagnose(script, failure).text) == (stage != "error-rag")
    assert bool(library.examples("Oven").text) == (stage != "examples")


def test_examples_are_whole_and_without_prose(toy):
    examples = toy.examples("bake by fermentation")
    assert examples.nodes[0] == "examples/bread/first.py"
    assert "from bakery import Oven, Sourdough\n\n# Bake it\n\nloaf = Oven().bake(Sourdough())" in examples.text
    assert toy.examples("gas burner").nodes[0] == "docs/burners.rst"


def test_the_users_own_examples(open_toy, tmp_path):
    cells = [{"cell_type": "code", "source": ["%matplotlib inline\n", "import bakery\n", "bakery.GasOven()"]}]
    (tmp_path / "mine.ipynb").write_text(json.dumps({"cells": cells}))
    (tmp_path / "old.py").write_text("import bakery\nbakery.GasOven(flames=2)")
    (tmp_path / "broken.py").write_bytes(b"\xff\x00 def (")
    examples = open_toy(examples=tmp_path).examples("gas oven")
    assert examples.nodes == ["mine.ipynb"]
    assert "old.py" in examples.notes[0]
    (tmp_path / "mine.ipynb").unlink()
    assert "without examples" in open_toy(examples=tmp_path).examples("gas oven").notes[-1]


def test_a_model_writes_the_queries_and_chooses(toy, server, model):
    server.replies = [
        '{"semantic": "bake with a burner", "keywords": ["burner", "cookbook"]}',
        '{"chosen": ["bakery.GasOven", "bakery.Invented"]}',
        '{"chosen": ["bakery.load_recipe_from_file", "bakery.GasOven"]}',
    ]
    context = toy.context("Brot backen", model)
    assert context.nodes[:2] == ["bakery.load_recipe_from_file", "bakery.GasOven"]
    assert "Invented" not in context.text
    assert "temperature_max" not in server.prompt(1)  # full content is loaded last


def test_a_model_chooses_examples(toy, server, model):
    server.replies = ['{"chosen": ["docs/burners.rst"]}']
    assert toy.examples("bake by fermentation", model).nodes == ["docs/burners.rst"]


@pytest.mark.parametrize("reply", ["No idea.", '{"chosen": ["/etc/passwd"], "semantic": 3}'])
def test_unusable_replies_fall_back(toy, server, model, reply):
    server.replies = [reply]
    assert toy.context("bread", model) == toy.context("bread")
    assert len(server.requests) == 6
    assert len(model.findings) == 3


def test_words():
    assert words("H.E.S.S. PSFMap to_hdulist IRFs Background3D") == [
        *("hess", "psf", "map", "to", "hdulist", "irfs", "background", "3d")
    ]


PIECES = ["Parameters\n---\n", "Returns\n---\n", "Args:\n", "x : `~a.B`\n", "    ", "\n", "::\n", ">>> ", "```python\n"]
PIECES += ["# %%\n", '"""', ".. deprecated:: 1\n", '{"cells": [', "]}", "1"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5)).map("".join))
def test_parsers_take_any_text(text):
    for name in ("a.py", "a.rst", "a.ipynb"):
        assert all(isinstance(part, str) for part in split(name, text))
    assert all(docstrings.parameters(text))
    assert isinstance(docstrings.prose(text) + docstrings.returned(text), str)

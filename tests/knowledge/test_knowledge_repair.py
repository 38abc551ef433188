import pytest
from hypothesis import given
from hypothesis import strategies as st

from gammasmith.records import Failure

HEAD = "import bakery; from bakery import Oven, GasOven, Sourdough, preheat\n"


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("from bakery import load_cookbook", "nearest is `bakery.load_recipe_from_file(filename)`"),
        ("from bakery.recipes import Oven", "nearest is `bakery.Oven("),
        ("import bakery.ovns", "nearest is `bakery.ovens`"),
        ("bakery.ovens.Ofen()", "nearest is `bakery.Oven("),
        ("GasOven.from_yaml('x')", "nearest is `GasOven.read(filename)`"),
        ("Oven().roast()", "nearest is `Oven.bake("),  # only the release notes say so
        ("GasOven(tmax=1)", "nearest is `temperature_max`"),
        ("Sourdough(hydratoin=1)", "nearest is `hydration`"),
        ("Oven(minutes=3)", "`Oven.bake` would take that"),
        ("oven = Oven.read('x'); loaf = oven.bake(1); loaf.slices", "nearest is `Loaf.to_slices("),
        ("Oven().bake()", "needs `recipe`"),
        ("Oven(1, 2, 3)", "at most 2 positional arguments"),
        ("Oven(1, temperature_max=2)", "twice"),
        ("def main(): Oven().bak(1)", "`Oven.bake("),
    ],
)
def test_a_mismatch_names_what_there_is(toy, code, told):
    [mismatch] = toy.mismatches(HEAD + code)
    assert mismatch.line == 2
    assert told in mismatch.message


def test_all_mismatches_come_at_once(toy):
    found = toy.mismatches("from bakery.old import Oven\nOven(heat=1)\nfor _ in 'ab':\n    Oven().grill()")
    assert [(m.line, m.name) for m in found] == [(1, "old"), (1, "Oven"), (2, "heat"), (4, "grill")]


@pytest.mark.parametrize(
    "code",
    [
        "GasOven(2, mode='fan').temperature_max; Oven.bake(Oven(), 1); Oven().bake(*[1]); Oven().bake(**{})",
        "preheat(heat=1)",
        "Oven().weigh().is_integer()",
        "from bakery.recipes import Pantry; Pantry(salt=1).salt",
        "from bakery.optional import anything",
        "try:\n    from bakery import Old\nexcept ImportError:\n    Oven.old",
        "import contextlib\nwith contextlib.suppress(AttributeError):\n    Oven.old",
        "oven = Oven()\nif not hasattr(oven, 'old'):\n    raise SystemExit\noven.old",
        "if bakery.__version__ < '1':\n    Oven(old=1)",
        "oven = Oven(); oven.note = 1; oven.note",
        "oven = Oven(); oven = 'text'; oven.upper()",
        "oven = Oven()\nif input():\n    oven = 'text'\noven.upper()",
        "oven = Oven()\nfor n in range(2):\n    if n:\n        oven.upper()\n    oven = 'text'",
        "oven = Oven()\ndef f():\n    oven.upper()\noven = 'text'",
        "oven = Oven()\ndef f():\n    global oven\n    oven = 'text'\nf()\noven.upper()",
        "oven = Oven(); [oven.upper() for oven in 'ab']; (lambda Oven: Oven.upper())('a')",
        "class Oven(Oven):\n    def grill(self): ...\nOven().grill()",
        "from elsewhere import *\nOven(old=1)",
        "def (",
        "x = " + "-" * 5000 + "1",
        "Oven()" + ".a" * 900 + "\0",
    ],
    ids=lambda code: code[:40],
)
def test_silence_where_nothing_is_certain(toy, code):
    assert toy.mismatches(HEAD + code) == []


LINES = ["o = Oven()", "o.x", "o = o.bake(1)", "if o: o = 1", "for o in o: o.y", "del o", "o: int", "(o := Oven(z=1))"]
LINES += [
    "try: o.z\nfinally: o.w",
    "match o:\n  case {**o}: o.v",
    "from . import o",
    "import bakery.a.b as o",
    "o += 1",
]


@given(st.lists(st.sampled_from(LINES)).map("\n".join) | st.text(), st.text(), st.none() | st.integers(-1, 9))
def test_any_script_and_failure_can_be_read(toy, code, message, line):
    assert all(1 < mismatch.line <= code.count("\n") + code.count("\r") + 2 for mismatch in toy.mismatches(HEAD + code))
    diagnosis = toy.diagnose(HEAD + code, Failure(exception="TypeError", message=message, line=line))
    assert len(diagnosis.nodes) <= 3
    assert set(diagnosis.nodes) <= set(toy.graph.nodes)


def test_a_replacement_is_shown_beside_its_class(toy):
    diagnosis = toy.diagnose(HEAD + "GasOven().roast()", Failure(exception="AttributeError", line=2))
    assert (diagnosis.route, diagnosis.nodes[0]) == ("retrieve", "bakery.Oven.bake")
    assert diagnosis.text.index("class bakery.GasOven(") < diagnosis.text.index("  .bake(recipe, minutes=40)")


def test_the_message_tells_a_type_that_the_script_does_not(toy):
    failure = Failure(exception="AttributeError", message="'Loaf' object has no attribute 'slices'", line=2)
    assert toy.diagnose(HEAD + "shelf[0].slices", failure).nodes[0] == "bakery.Loaf.to_slices"


def test_an_argument_of_another_type_is_pointed_out(toy):
    diagnosis = toy.diagnose(HEAD + "p = Path()\nOven().bake(p)", Failure(exception="ValueError", line=3))
    assert "`recipe` of `Oven.bake` is documented as Recipe, but is given a Path" in diagnosis.text


@pytest.mark.parametrize(
    ("code", "exception", "message", "route"),
    [
        ("1 / 0", "ZeroDivisionError", "division by zero", "direct"),
        ("import pandas", "ModuleNotFoundError", "No module named 'pandas'", "direct"),
        ("import scipy", "ImportError", "x.so: undefined symbol: f", "direct"),
        ("open('x')", "FileNotFoundError", "No such file", "direct"),
        ("import bakery.old", "ModuleNotFoundError", "No module named 'bakery.old'", "retrieve"),
        ("Loaf()", "NameError", "name 'Loaf' is not defined", "retrieve"),
        ("Oven(mode='x')", "ValueError", "bad mode", "retrieve"),
        ("import bakery", "ModuleNotFoundError", "No module named 'bakery'", "environment"),
        ("import bakery", "ImportError", "x.so: undefined symbol: f", "environment"),
    ],
)
def test_routes(toy, code, exception, message, route):
    assert toy.diagnose(HEAD + code, Failure(exception=exception, message=message, line=2, source=code)).route == route


@pytest.mark.parametrize(
    ("reply", "route", "nodes"),
    [
        (
            '{"route": "retrieve", "nodes": ["Invented", "GasOven.read"]}',
            "retrieve",
            ["bakery.Oven.read", "bakery.Oven"],
        ),
        ('{"route": "direct", "nodes": []}', "direct", []),
        ('{"route": "environment", "nodes": []}', "retrieve", ["bakery.Oven"]),  # a ValueError is never that
        ('{"route": "panic"}', "retrieve", ["bakery.Oven"]),
    ],
)
def test_a_models_route_is_validated(toy, server, model, reply, route, nodes):
    server.replies = [reply]
    diagnosis = toy.diagnose(HEAD + "Oven(mode='x')", Failure(exception="ValueError", line=2), model)
    assert (diagnosis.route, diagnosis.nodes) == (route, nodes)

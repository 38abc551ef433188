import json
import re

import pytest
from bench_helpers import line, stored, write_suite
from hypothesis import given
from hypothesis import strategies as st

from gammasmith.bench.places import guard_answers, locate
from gammasmith.bench.store import slug
from gammasmith.bench.suite import load_suite, select
from gammasmith.errors import GammasmithError
from gammasmith.settings import load_settings


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        ({"id": "b", "expect": {}}, "field 'request'"),
        (line("b", request="  "), "field 'request'"),
        (line("b", value="many"), "field 'expect.total.value'"),
        (line("b", value=True), "field 'expect.total.value'"),
        (line("b", value=float("nan")), "field 'expect.total.value'"),
        (line("b", expect={"x": 3}), "field 'expect.x'"),
        (line("b", expect={"x": {"value": 3, "tol": 1}}), "field 'expect.x.tol'"),
        (line("b", expect={"x": {"value": 3, "rtol": -1}}), "field 'expect.x.rtol'"),
        ({"id": "b", "request": "x"}, "field 'expect'"),
        (line("b", tier="refuse"), "field 'expect'"),
        (line("b", file=["map.png"]), "Write 'files'"),
        (line("b", reference="absent.py"), "field 'reference'"),
        (line("a"), "line 1 has the id 'a'"),
        ('{"id": "b",', "bad JSON"),
        ('{"id": "b", "id": "c"}', "given twice"),
        ("[1]", "not an object"),
    ],
)
def test_a_bad_line_is_named(tmp_path, bad, said):
    with pytest.raises(GammasmithError, match=rf"line 3\b.*{re.escape(said)}"):
        load_suite(write_suite(tmp_path, line("a"), "", bad))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_suite_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = json.dumps(line(request="Größe", note="mine", crosscheck=None), ensure_ascii=False)
    (tmp_path / "s").write_bytes(f"{text}\r\n\r\n".encode(encoding))
    assert [case.request for case in load_suite(tmp_path / "s").cases] == ["Größe"]


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["value", "unit", "x"]), inner),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from(["id", "request", "expect", "tier", "files", "reference", "data"]), JSON))
def test_any_line_loads_or_gets_one_line(tmp_path_factory, fields):
    try:
        load_suite(write_suite(tmp_path_factory.getbasetemp() / "any", line() | fields))
    except GammasmithError as error:
        assert "line 1" in str(error) and "\n" not in str(error)


@given(st.text(min_size=1), st.text(min_size=1))
def test_ids_get_safe_folders_of_their_own(first, second):
    assert re.fullmatch(r"\w[\w.-]*", slug(first), re.ASCII)
    assert first == second or slug(first).lower() != slug(second).lower()


def test_only_selects_and_suggests(tmp_path):
    suite = load_suite(write_suite(tmp_path, line("crab"), line("vela")))
    assert [case.id for case in select(suite, ["vela"])] == ["vela"]
    with pytest.raises(GammasmithError, match="nearest ids are: crab"):
        select(suite, ["crb"])


def test_the_shared_suites_load_and_find_their_files(shared, gammapy_data):
    for name, domain, number in (("short", "gammapy", 7), ("gammapy", "gammapy", 24), ("root", "root", 12)):
        suite = load_suite(shared / f"tasks/{name}.jsonl")
        places = [locate(suite, case, load_settings(domain=domain)) for case in suite.cases]
        assert len(places) == number
    assert places[0].inputs == (shared / "root/hsimple.root",)


def test_data_may_be_the_parent_or_the_folder_itself(tmp_path, monkeypatch):
    folder = tmp_path / "library/magic/crab"
    folder.mkdir(parents=True)
    suite = load_suite(write_suite(tmp_path, line(data="magic/crab")))
    for data in (tmp_path / "library", folder):
        assert locate(suite, suite.cases[0], load_settings(data=data)).data == folder
    with pytest.raises(GammasmithError, match="line 1, field 'data'"):
        locate(suite, suite.cases[0], load_settings())
    monkeypatch.setenv("GAMMAPY_DATA", str(tmp_path / "library"))
    assert locate(suite, suite.cases[0], load_settings()).data == folder


@pytest.mark.parametrize("fields", [{"inputs": ["suite.jsonl"]}, {"script": "ref.py"}, {"data": "../x"}])
def test_a_line_cannot_hand_over_answers(tmp_path, fields):
    (tmp_path / "ref.py").write_text("print(42)")
    suite = load_suite(write_suite(tmp_path, line(reference="ref.py", **fields)))
    with pytest.raises(GammasmithError, match=f"field '{next(iter(fields))}'"):
        locate(suite, suite.cases[0], load_settings())


@pytest.mark.parametrize("inside", ["suite", "link", "out", "reference", "earlier results"])
@pytest.mark.parametrize("named_by", ["--data", "GAMMAPY_DATA", "PHOTON_STORAGE"])
def test_answers_inside_the_data_stop_the_run(tmp_path, monkeypatch, inside, named_by):
    data = tmp_path / "data"
    data.mkdir()
    (data / "ref.py").write_text("print(42)")
    fields = {"reference": "data/ref.py"} if inside == "reference" else {}
    path = write_suite(data if inside in ("suite", "link") else tmp_path, line(**fields))
    if inside == "link":
        (tmp_path / "link.jsonl").symlink_to(path)
        path = tmp_path / "link.jsonl"
    if inside == "earlier results":
        stored(data / "old", direct="r")
    if named_by != "--data":
        monkeypatch.setenv(named_by, str(data))
    out = (data if inside == "out" else tmp_path) / "out"
    with pytest.raises(GammasmithError, match="would show them the answers"):
        guard_answers(load_suite(path), out, [data if named_by == "--data" else None], load_settings().python)

import csv
import io

import astropy.units as u
import openpyxl
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import QTable
from bench_helpers import result
from hypothesis import given
from hypothesis import strategies as st

from gammasmith.bench.batch import Row, result_table
from gammasmith.bench.files import write_csv
from gammasmith.bench.requests import Item, read_batch
from gammasmith.errors import GammasmithError

TEMPLATE = "{name} at {ra} {dec}"
CLEAN = "name,ra,dec\nCrab,83.63,22.01\nVela X,128.75,-45.6\n"
REQUESTS = ["Crab at 83.63 22.01", "Vela X at 128.75 -45.6"]


def read(path, content=None, request=TEMPLATE):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [item.request for item in read_batch(path, request)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("dec\n", "dec\n,deg,[deg]\n") + "Total,212.38,-23.59\n",
        CLEAN.replace("-45.6", "(45.6)").replace("83", "８３"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "My sources,,\nSaved today, by me\n,,\n" + CLEAN + ",,\n\n",
        "# a note\n# " + CLEAN + "# the end\n",
        ' Name , RA (deg), DEC [deg],,\n"Crab" , "83,63","22,01",,\nVela\u00a0X,128.75,−45.6,,\n',
        ',dec,name,ra\n0,22.01,Crab,83.63\n,dec,name,ra\n1,\'-45.6,Vela X,"=""128.75"""\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    assert read(tmp_path / "t.csv", content) == REQUESTS


def test_a_workbook_with_a_cover_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About", "this", "list"])
    sheet = book.create_sheet("Sources")
    for row in (["Targets"], [], ["Name", "RA", "Dec"], ["Crab", 83.63, 22.01], ["Vela X ", "128.75", -45.6]):
        sheet.append([None, *row])
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == REQUESTS
    sheet["C4"] = "=80+3.63"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(GammasmithError, match="row 4, column 'RA'"):
        read(tmp_path / "t.xlsx")


def test_ecsv_with_quantities_or_coordinates(tmp_path):
    names, ra, dec = ["Crab", "Vela X"], [83.63, 128.75] * u.deg, [22.01, -45.6] * u.deg
    QTable({"name": names, "ra": ra.astype("float32"), "dec": dec}).write(tmp_path / "a.ecsv")
    QTable({"name": names, "position": SkyCoord(ra, dec)}).write(tmp_path / "b.ecsv")
    assert read(tmp_path / "a.ecsv") == read(tmp_path / "b.ecsv") == REQUESTS


def test_a_request_without_braces_is_about_each_source(tmp_path):
    assert read(tmp_path / "t.csv", CLEAN, "Spectrum.")[1] == "Spectrum. Source: Vela X at RA 128.75, Dec -45.6."
    assert read(tmp_path / "t.csv", 'Source\n"M 87, core"\n', "Spectrum") == ["Spectrum. Source: M 87, core."]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.txt", "# mine\nFirst, please\n\nSecond\n"),
        ("r.jsonl", '{"request": "First, please", "expect": {"x": 1}}\n{"request": "Second"}'),
        ("r.csv", 'id,Request\n1,"First, please"\n2,Second'),
        ("r.csv", 'request\n"First, please"\nSecond'),
    ],
)
def test_lists_of_requests(tmp_path, name, content):
    assert read(tmp_path / name, content, None) == ["First, please", "Second"]


@pytest.mark.parametrize(
    ("content", "wording", "said"),
    [
        ("", TEMPLATE, "is empty"),
        ("name,ra,dec\n", TEMPLATE, "no rows"),
        (CLEAN, "{nmae}", "no column 'nmae'"),
        (CLEAN, None, "no column 'request'"),
        ("name,ra (h),dec\nCrab,5.5,22\n", "Spectrum", "names no column"),
        ("name,Name\na,b\n", "{name}", "twice"),
        (CLEAN + "M 87,,12\n", TEMPLATE, "row 4, column 'ra'"),
        (CLEAN + "M 87,#N/A,12\n", TEMPLATE, "row 4, column 'ra'"),
        (CLEAN + "M 87,187,7,12,4\n", TEMPLATE, "row 4 has more cells"),
        (CLEAN + '"M 87,187.7,12.4\n', TEMPLATE, "open quote"),
        ("name;run\nCrab;23,523\n", "{run}", "decimals or thousands"),
        ("ra;run\n83,6;23.523\n", "{ra} {run}", "decimals or thousands"),
        (b"PK\x03\x04junk", TEMPLATE, "no XLSX"),
        ("# %ECSV 1.0\njunk", TEMPLATE, "no valid ECSV"),
    ],
)
def test_bad_tables(tmp_path, content, wording, said):
    with pytest.raises(GammasmithError, match=said):
        read(tmp_path / "t.csv", content, wording)


@given(st.lists(st.text('ab ,;|\t"{}', min_size=1).map(lambda t: f"x{t}x"), min_size=1), st.sampled_from(",;\t"))
def test_any_names_come_back(tmp_path_factory, names, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("name", "ra", "dec"), *((name, 1.5, 2) for name in names)])
    found = read(tmp_path_factory.getbasetemp() / "any.csv", text.getvalue())
    assert found == [f"{' '.join(name.split())} at 1.5 2" for name in names]


@given(st.binary(max_size=40) | st.text('name,ra;dec\n\t"#1 ', max_size=40))
def test_any_file_reads_or_gets_one_line(tmp_path_factory, content):
    try:
        read(tmp_path_factory.getbasetemp() / "any.csv", content, "{name}")
    except GammasmithError as error:
        assert "\n" not in str(error)


def test_the_result_table_has_one_unit_a_column_and_no_formulas(tmp_path):
    rows = [
        Row(Item(2, {"status": "=cmd", "dec": "-45.6"}, "@a"), tmp_path, result(time=(2, "h"), shift=-1.5)),
        Row(Item(3, {"status": "-x", "dec": "+3"}, "b"), tmp_path, result(time=(30, "min"))),
    ]
    with write_csv(tmp_path / "t.csv", *result_table(rows)).open() as file:
        first, second = csv.DictReader(file)
    assert [first[name] for name in ("status (given)", "dec", "shift", "request")] == ["'=cmd", "-45.6", "-1.5", "'@a"]
    assert (first["time [h]"], second["time [h]"], second["status (given)"]) == ("2", "0.5", "'-x")


def test_batch_options_need_a_batch(cli):
    done = cli("ask", "Anything", "--jobs", 2)
    assert done.returncode == 2 and "Add --batch" in done.stderr

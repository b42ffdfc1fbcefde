import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ga import tsp

CLEAN = "name,x,y\ndepot,0,0\nmill,1250.5,310.25\nfarm,-40.75,2200\n"
POINTS = [[0, 0], [1250.5, 310.25], [-40.75, 2200]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        EUROPEAN,
        EUROPEAN.replace("1250", "1.250").replace("2200", "2 200"),
        CLEAN.replace("1250.5", '"1,250.5"').replace("2200", "2.2E+03").replace("-", "−"),
        *(CLEAN.replace(",", separator) for separator in ("\t", "|", "   ", " , ")),
        EUROPEAN.replace(";", " "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        "Stops by x, and by y,\nsaved in May,,\n\n" + CLEAN,
        CLEAN.replace("name", "road_section"),
        CLEAN.replace("name,x,y", "NAME,X (km),yCoord"),
        CLEAN.replace("mill", "# a remark\nname,x,y\nmill"),
        CLEAN.replace("mill", "\x1b[32mmill\x1b[0m\a"),
        CLEAN + "Total,1209.75,2510.25\n",
        CLEAN.removeprefix("name,x,y\n"),
        ",y,load,x,City\n0,0,7,0,depot\n1,310.25,8,1250.5,mill\n2,2200,9,-40.75,farm",
    ],
)
def test_tables_as_people_save_them_read_like_a_clean_one(write, text):
    problem = tsp.load(write(text))
    assert (problem.values.tolist(), problem.names) == (POINTS, ("depot", "mill", "farm"))
    assert not problem.geographic


@pytest.mark.parametrize("text", ["0,0\n3,4\n", "1 0 0\n2 3 4\n", "x,y\n0,0\n3,4\n"])
def test_cities_without_names_are_numbered_from_one(write, text):
    problem = tsp.load(write(text))
    assert ([str(name) for name in problem.names], problem.length([0, 1])) == (["1", "2"], 10)


@pytest.mark.parametrize("top", ["# three stops\n", "3\n", "Stops 2024\n\n", "Stops from north to south\n"])
def test_bare_rows_between_a_title_and_eof(write, top):
    assert tsp.load(write(top + "1 0 0\n2 6 0\n3 6 8\nEOF\n")).length([0, 1, 2]) == 24


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("county_name,town", ("Rye", "Deal", "Dover")),
        ("county name,seat", ("Rye", "Deal", "Dover")),
        ("location,shop_name", ("Rye", "Deal", "Dover")),
        ("name,town", ("Sussex", "Kent", "Kent")),
    ],
)
def test_names_come_from_a_column_that_tells_the_cities_apart(write, header, names):
    path = write(f"{header},x,y\nSussex,Rye,0,0\nKent,Deal,1,1\nKent,Dover,2,0")
    assert tsp.load(path).names == names


def test_the_name_column_can_be_chosen(write):
    path = write("name,code,x,y\nRye,R1,0,0\nDeal,D2,1,1")
    assert tsp.load(path, name_column="Code").names == tsp.load(path, name_column="2").names == ("R1", "D2")
    with pytest.raises(ValueError, match=r"must be one of .'name', 'code'"):
        tsp.load(path, name_column="town")


@pytest.mark.parametrize(
    ("header", "axes"),
    [("x,y,z-score", 2), ("x,y,income_z", 2), ("pos_x,pos_y,pos_z", 3), ("X (km),Y (km),Z (m)", 3)],
)
def test_only_a_z_that_is_headed_like_x_and_y_is_a_height(write, header, axes):
    assert tsp.load(write(f"{header}\n0,0,0\n2,3,6")).values.shape == (2, axes)


def test_a_z_column_is_a_third_dimension(write):
    assert tsp.load(write("x,y,z\n0,0,0\n2,3,6")).length([0, 1]) == 14


def test_chosen_columns_pass_over_remarks(write):
    path = write("Ost,Nord\n0,0\n# one, two, three\n3,4")
    assert tsp.load(path, columns=["ost", "nord"]).length([0, 1]) == 10


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("city,lat,lon\nA,10.125,-20.125\nB,-30.125,40.125", {}),
        ("Longitude (°);Latitude (°)\n-20,125;10,125\n40,125;-30,125", {}),
        ("stop_lat,stop_lng\n10.125° N,20.125° W\n30.125 S,40.125E", {}),
        ("lon,lat,x,y\n-20.125,10.125,1,2\n40.125,-30.125,3,4", {"columns": ["lon", "lat"]}),
        (
            "Breite;Länge\n10,125;-20,125\n-30,125;40,125",
            {"columns": ["breite", "länge"], "geographic": True},
        ),
        ("X,Y,Z\n-20.125,10.125,7\n40.125,-30.125,8", {"geographic": True}),
        ("10.125,-20.125\n-30.125,40.125", {"geographic": True}),
    ],
)
def test_latitudes_and_longitudes(write, text, options):
    problem = tsp.load(write(text), **options)
    assert problem.geographic
    assert problem.values.tolist() == [[10.125, -20.125], [-30.125, 40.125]]


def test_a_doubtful_decimal_mark_is_the_users_choice(write):
    path = write("x;y\n1,234;5\n6;7")
    with pytest.raises(ValueError, match=r"line 2: '1,234' could be 1234 or 1\.234"):
        tsp.load(path)
    assert [tsp.load(path, decimal=mark).values[0, 0] for mark in ".,"] == [1234, 1.234]


def test_another_encoding_is_the_users_choice(write):
    path = write("name,x,y\nZürich,1,2", "cp1252")
    with pytest.raises(ValueError, match="not utf-8 text"):
        tsp.load(path)
    assert tsp.load(path, encoding="cp1252").names == ("Zürich",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("310.25", "n/a"), "line 3: a number is missing"),
        (CLEAN.replace("310.25", "1e999"), "line 3: '1e999' is not a number"),
        (CLEAN.replace("310.25", ""), "line 3: a number is missing"),
        (CLEAN.replace("310.25", "310,25"), "line 3: 4 cells, where line 1 has 3"),
        (EUROPEAN.replace("40,75", "40.75"), "line 4: '-40.75' does not use the same decimal mark"),
        ('x,y,name\n1,2,"open\n3,4,b\n', "line 2: .* quotation mark"),
        ("x,y\nx,y\n# a,b\n", "no row near the top has a number"),
        ("name,x,y\n", "no row near the top has a number"),
        ("lat,lon\n10,20\n151.2,-33.8", r"\[151.2, -33.8\] is not a latitude"),
        ("x,y,lat,lon\n1,2,3,4", "line 1: choose from .* with the columns option"),
        ("town,people,area\nA,5,6", "line 1 is neither a row nor a known header"),
        ("A,1,oops\nB,5,6", "line 1 is neither a row nor a known header"),
        ("A,1.5\nB,5,6\nC,7,8", "line 1 is neither a row nor a known header"),
        ("1.5\n5,6\n7,8", "line 1 is neither a row nor a known header"),
        ("7,1,2\n4,5,6", "line 1: it is not clear what the columns hold"),
        ("just some words", "no row near the top has a number"),
    ],
)
def test_a_malformed_or_doubtful_table_is_refused_by_line(write, text, message):
    with pytest.raises(ValueError, match=f"cities.txt: {message}"):
        tsp.load(write(text))


def test_too_many_cities_are_refused(write, monkeypatch):
    monkeypatch.setattr("ga.tsp.problem.MOST_CITIES", 2)
    with pytest.raises(ValueError, match=r"cities\.txt: .* takes 1 to 2 cities, not 3"):
        tsp.load(write(CLEAN))


NAMES = st.text('abxyé#$[],;|" 12', min_size=1, max_size=8).filter(
    lambda name: name == " ".join(name.split())
)
NUMBERS = st.floats(-1e18, 1e18)


@settings(max_examples=100)
@given(st.lists(st.tuples(NAMES, NUMBERS, NUMBERS), min_size=1, max_size=6), st.sampled_from(",;\t|"))
def test_whatever_the_csv_module_writes_reads_back(write, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("name", "x", "y"), *rows])
    problem = tsp.load(write(text.getvalue()), decimal=".")
    assert [
        (name, *point) for name, point in zip(problem.names, problem.values.tolist(), strict=True)
    ] == rows


@settings(max_examples=150)
@given(
    st.sampled_from([CLEAN, EUROPEAN, "lat,lon\n1.5,2\n3,4\n", "1 0 0\n2 3 4\n"]),
    st.integers(0, 55),
    st.integers(0, 12),
    st.text('0123456789 \n\r\t.,;"#-+eExyzNS°\0²٣', max_size=6),
)
def test_a_damaged_table_is_refused_or_measurable(write, text, at, removed, inserted):
    try:
        problem = tsp.load(write(text[:at] + inserted + text[at + removed :]))
    except ValueError as error:
        assert "cities.txt: " in str(error)
    else:
        assert np.isfinite(problem.length(range(len(problem))))

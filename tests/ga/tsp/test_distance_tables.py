"""Distance matrices and edge lists, as people save them."""

import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ga import tsp

MATRIX = [[0, 5, 8, 7], [5, 0, 4, 6], [8, 4, 0, 3], [7, 6, 3, 0]]
NAMES = ("Elm", "Fir", "Oak", "Yew")
PLAIN = "0 5 8 7\n5 0 4 6\n8 4 0 3\n7 6 3 0\n"
SIDE = "Elm,0,5,8,7\nFir,5,0,4,6\nOak,8,4,0,3\nYew,7,6,3,0\n"
BOTH = ",Elm,Fir,Oak,Yew\n" + SIDE
ROADS = "Elm,Fir,5\nElm,Oak,8\nElm,Yew,7\nFir,Oak,4\nFir,Yew,6\nOak,Yew,3\n"
NUMBERED = "1 2 5\n1 3 8\n1 4 7\n2 3 4\n2 4 6\n3 4 3\n"


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "4\n" + PLAIN,
        "Distances of 5 May 2024\n# in km\n\n" + PLAIN + "EOF\n",
        *(PLAIN.replace("0", filler) for filler in ("-", "9999", "inf", "0.0", "0.000e+00")),
        PLAIN.replace(" ", ",").replace("0", ""),
        PLAIN.replace(" ", ",0;"),
        "0\n5 0\n8 4 0\n7 6 3 0\n",
        "9999\n5 9999\n8 4 9999\n7 6 3 9999\n",
        "inf 5 8 7\ninf 4 6\ninf 3\ninf\n",
        "4\n5\n8 4\n7 6 3\n",
        "4\n1\n2 5\n3 8 4\n4 7 6 3\n",
        "4\n1 0\n2 5 0\n3 8 4 0\n4 7 6 3 0\n",
        "0 5 8 7\n0 4 6\n0 3\n0\n",
        "5 8 7\n4 6\n3\n",
        "Distances\n,5,8,7\n,,4,6\n,,,3\n,,,\n",
        ",5,8,7\n,,4,6\n,,,3\n,,,\n",
        ",1,2,3,4\n1,0,5,8,7\n2,5,0,4,6\n3,8,4,0,3\n4,7,6,3,0\n",
        "1 2 3 4\n" + PLAIN,
        "1 0 5 8 7\n2 5 0 4 6\n3 8 4 0 3\n4 7 6 3 0\n",
        "from to km\n" + NUMBERED,
    ],
)
def test_distances_without_names(write, text):
    problem = tsp.load(write(text))
    assert (problem.values.tolist(), [str(name) for name in problem.names]) == (MATRIX, list("1234"))


@pytest.mark.parametrize(
    "text",
    [
        SIDE,
        BOTH,
        "4\n" + SIDE,
        "Distances from each city to each other\n" + SIDE.replace(",", " "),
        "".join(f",{line}\n" for line in BOTH.split()),
        "Road distances,,,,\n\nfrom/to" + BOTH.replace("\n", "\r\n"),
        BOTH.replace(",", "  "),
        "Elm Fir Oak Yew\n" + PLAIN,
        ",Elm,Fir,Oak,Yew\n,0,5,8,7\n,5,0,4,6\n,8,4,0,3\n,7,6,3,0\n",
        ",Yew,Elm,Fir,Oak\nElm,7,0,5,8\nFir,6,5,0,4\nOak,3,8,4,0\nYew,0,7,6,3\n",
        "Elm\nFir,5\nOak,8,4\nYew,7,6,3\n",
        "Elm,0\nFir,5,0\nOak,8,4,0\nYew,7,6,3,0\n",
        "Distances\nElm,0\nFir,5,0\nOak,8,4,0\nYew,7,6,3,0\n",
        ",Elm,Fir,Oak,Yew\nElm,,5,8,7\nFir,,,4,6\nOak,,,,3\nYew,,,,\n",
        ROADS,
        "Roads from here to there\nSource,Target,Weight\n" + ROADS,
        "from,to,d\n" + ROADS + "Fir,Elm,5\nOak,Elm,8\nYew,Elm,7\nOak,Fir,4\nYew,Fir,6\nYew,Oak,3\n",
        "lanes,from,to,Distance (km)\n" + "".join(f"2,{road}\n" for road in ROADS.split()),
    ],
)
def test_distances_with_names(write, text):
    problem = tsp.load(write(text))
    assert (problem.values.tolist(), problem.names) == (MATRIX, NAMES)


@pytest.mark.parametrize(
    ("text", "options", "advice"),
    [
        (NUMBERED, {"form": "edges"}, "form option"),
        ("4 6\n" + NUMBERED, {"form": "edges"}, "form option"),
        ("W X Y Z\n" + PLAIN, {"form": "matrix"}, "form option"),
        (PLAIN.replace("0 5", "1 5"), {"form": "matrix"}, "form option"),
        ("town,neighbour,far\n" + ROADS, {"columns": ["town", "neighbour", "far"]}, "columns option"),
    ],
)
def test_the_option_that_a_refusal_names_settles_it(write, text, options, advice):
    with pytest.raises(ValueError, match=advice):
        tsp.load(write(text))
    assert tsp.load(write(text), **options).values.tolist() == MATRIX


def test_a_matrix_may_be_asymmetric_and_lack_roads(write):
    values = tsp.load(write(PLAIN.replace("0 5 8", "0 9 inf"))).values
    assert (values[0].tolist(), values[1, 0]) == ([0, 9, np.inf, 7], 5)


def test_a_road_that_is_not_listed_is_the_shortest_way_round(write):
    assert tsp.load(write("from,to,km\nA,B,2\nB,C,0\nC,D,4")).values[0].tolist() == [0, 2, 2, 6]


def test_one_way_roads_are_the_users_choice(write):
    path = write("from,to,km\nA,B,1\nB,A,2\nB,C,3\nC,A,4")
    with pytest.raises(ValueError, match="the road to 'C' from 'B' is listed in one direction"):
        tsp.load(path)
    assert tsp.load(path, form="edges").values.tolist() == [[0, 1, 4], [2, 0, 3], [4, 3, 0]]
    assert tsp.load(path, form="one-way").values.tolist() == [[0, 1, 4], [2, 0, 3], [4, 5, 0]]


def test_the_length_of_a_road_can_be_chosen(write):
    path = write("from,to,km,minutes\n1,2,1,10\n2,3,2,20")
    with pytest.raises(ValueError, match=r"'km', 'minutes'. with the columns option"):
        tsp.load(path)
    assert tsp.load(path, columns=["from", "to", "minutes"]).values[0].tolist() == [0, 10, 30]


def test_rows_that_could_be_cities_or_distances_are_the_users_choice(write):
    path = write("0 1 2\n1 0 3\n2 3 0")
    with pytest.raises(ValueError, match="could be coordinates or distances"):
        tsp.load(path)
    assert [tsp.load(path, form=form).values.shape for form in ("cities", "matrix")] == [(3, 2), (3, 3)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOTH.replace("0,4,6", "0,,6"), "the distance from Fir to Oak is missing"),
        (PLAIN.replace("4 0 3", "4 0 far"), "the distance from 3 to 4: 'far' is not a number"),
        ("5\n" + PLAIN, "with the form option"),
        (PLAIN.removesuffix("7 6 3 0\n"), "with the form option"),
        ("1 2 5\n2 3 4\n3 1 7", "with the form option"),
        ("from_id,to_id,start_time\n" + NUMBERED.replace(" ", ","), "with the columns option"),
        ("0,0,0\n3,0,0\n3,4,0", "could be coordinates or distances"),
        ("1\n2 5\n3 8 4\n4 7 6 3\n", "could be names or distances"),
        ("Road distances between four towns\n11\n14 5\n20 8 4\n23 7 6 3\n", "could be names or distances"),
        ("Road distances between four towns\n1 5 8 7\n2 4 6\n3 3\n4\n", "could be names or distances"),
        (
            ",11,14,20,23,31\n11,,5,8,7,2\n14,5,,4,6,9\n20,8,4,,3,1\n23,7,6,3,,5\n31,2,9,1,5,\n",
            "could be names or distances",
        ),
        ("Ash,Elm\n" + ROADS, "line 1 is neither a row nor a known header"),
        ("from,to,km\nAsh,Elm,\n" + ROADS, "line 2: a number is missing"),
        (ROADS.replace("4", "-4"), "line 4: a road needs two cities and a distance of 0 or more"),
        (ROADS + "OAK,Elm,1", "'Oak' and 'OAK' could be one city"),
        (ROADS + "Ash,Box,1", "no path from 'Elm' to 'Ash'"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(ValueError, match=message):
        tsp.load(write(text))


def test_a_compressed_file_is_read_and_a_cut_one_is_named(tmp_path):
    path, packed = tmp_path / "towns.tsp.gz", gzip.compress(PLAIN.encode())
    path.write_bytes(packed)
    assert (tsp.load(path).name, tsp.load(path).values.tolist()) == ("towns", MATRIX)
    path.write_bytes(packed[:-12])
    with pytest.raises(ValueError, match=r"towns\.tsp\.gz: it cannot be unpacked"):
        tsp.load(path)


def test_explicit_weights_beside_points_in_three_dimensions(write):
    head = "DIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\nEDGE_WEIGHT_SECTION\n"
    problem = tsp.load(write(head + PLAIN + "NODE_COORD_SECTION\n1 0 0 9\n2 1 0 9\n3 1 1 9\n4 0 1 9\n"))
    assert (problem.values.tolist(), problem.positions[2].tolist()) == (MATRIX, [1, 1])


@settings(max_examples=150)
@given(
    st.sampled_from([PLAIN, BOTH, ROADS, NUMBERED, "5\n8 4\n7 6 3\n", "5 8 7\n4 6\n3\n"]),
    st.integers(0, 60),
    st.integers(0, 30),
    st.text('01 \n,;"#-x', max_size=4),
    st.sampled_from([None, "matrix", "edges"]),
)
def test_a_damaged_table_is_refused_or_measurable(write, text, at, removed, inserted, form):
    try:
        problem = tsp.load(write(text[:at] + inserted + text[at + removed :]), form=form)
    except ValueError as error:
        assert "cities.txt: " in str(error)
    else:
        assert np.isfinite(problem.length(range(len(problem))))

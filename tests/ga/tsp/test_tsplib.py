import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ga import tsp

CLEAN = """NAME: square
TYPE: TSP
DIMENSION: 4
EDGE_WEIGHT_TYPE: EUC_2D
NODE_COORD_SECTION
1 0 0
2 30 0
3 30 40
4 0 40
EOF
"""
MATRIX = [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]


def explicit(layout, weights, more=""):
    header = f"DIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\n"
    return f"{header}EDGE_WEIGHT_SECTION\n{weights}\n{more}"


def test_every_published_tour_has_its_published_length(tsplib, optima):
    names = [path.name.removesuffix(".opt.tour") for path in tsplib.glob("*.opt.tour")]
    lengths = {
        n: tsp.load(tsplib / f"{n}.tsp").length(tsp.load_tour(tsplib / f"{n}.opt.tour")) for n in names
    }
    assert len(lengths) == 32
    assert lengths == {name: optima[name] for name in names}


def test_every_published_problem_loads(tsplib, optima):
    problems = {path: tsp.load(path) for path in tsplib.glob("*tsp")}
    assert {path.stem for path in problems} == set(optima)
    assert all(problem.symmetric == (path.suffix == ".tsp") for path, problem in problems.items())


@pytest.mark.parametrize(
    ("kind", "one", "other", "distance"),
    [
        ("EUC_2D", "0 0", "2.5 0", 3),  # rint would give 2
        ("EUC_2D", "0 0", "2.49 0", 2),
        ("EUC_3D", "0 0 0", "2 3 6", 7),
        ("CEIL_2D", "0 0", "1 1", 2),
        ("ATT", "0 0", "10 0", 4),  # 3.16 rounds up
        ("ATT", "0 0", "30 10", 10),
        ("MAN_2D", "0 0", "1.25 -1.25", 3),
        ("MAN_3D", "0 0 0", "1 2 3", 6),
        ("MAX_2D", "0 0", "2 -4.5", 5),
        ("MAX_3D", "0 0 0", "1 2 3", 3),
        ("GEO", "0 0", "0 0.59", 110),  # 59 minutes; rounding the degrees would give 36
        ("GEO", "0 0", "0 -0.59", 110),  # truncated towards zero
    ],
)
def test_distance_rules(write, kind, one, other, distance):
    text = f"DIMENSION: 2\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n1 {one}\n2 {other}\n"
    assert tsp.load(write(text)).length([0, 1], closed=False) == distance


def test_geo_uses_tsplibs_own_pi(write):
    minutes = np.arange(1, 180 * 60)
    ours, true = (np.floor(6378.388 * pi * minutes / 60 / 180 + 1) for pi in (3.141592, np.pi))
    telling = int(np.argmax(ours != true))
    degrees, rest = divmod(minutes[telling], 60)
    text = f"DIMENSION: 2\nEDGE_WEIGHT_TYPE: GEO\nNODE_COORD_SECTION\n1 0 0\n2 0 {degrees}.{rest:02}\n"
    assert tsp.load(write(text)).length([0, 1], closed=False) == ours[telling] != true[telling]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("EOF\n", ""),
        CLEAN.replace(": ", " : ", 2),
        "COMMENT: one\nCOMMENT : two\n" + CLEAN,
        CLEAN.replace("TSP", "TSP (M.~Hofmeister)"),
        CLEAN.replace("30 40", "3.0e+01 4.00000E1"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("\n2 ", "\n  0002 "),
        CLEAN.replace("1 0 0\n2 30 0", "2 30 0\n1 0 0"),
        CLEAN.replace("\n", " \r\n\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.lower(),
        "\ufeffA title, then the file\n" + CLEAN + "notes after the end",
    ],
)
def test_files_as_they_are_found_read_like_a_clean_one(write, text):
    problem = tsp.load(write(text))
    assert problem.values.tolist() == [[0, 0], [30, 0], [30, 40], [0, 40]]
    assert (problem.name, problem.names) == ("square", (1, 2, 3, 4))


def test_repeated_points_are_separate_cities(write):
    route = tsp.solve(tsp.load(write(CLEAN.replace("30 40", "30 0"))), seed=0)
    assert (sorted(route.names), route.length) == ([1, 2, 3, 4], 120)


@pytest.mark.parametrize(
    ("layouts", "weights"),
    [
        (["FULL_MATRIX"], "9999 1 2 3 1 9999 4 5 2 4 9999 6 3 5 6 9999"),
        (["UPPER_ROW", "LOWER_COL"], "1 2 3 4 5 6"),
        (["LOWER_ROW", "UPPER_COL"], "1 2 4 3 5 6"),
        (["UPPER_DIAG_ROW", "LOWER_DIAG_COL"], "0 1 2 3 0 4 5 0 6 0"),
        (["LOWER_DIAG_ROW", "UPPER_DIAG_COL"], "0 1 0 2 4 0 3 5 6 0"),
    ],
)
def test_matrices_wrap_anywhere(write, layouts, weights):
    for layout in layouts:
        for breaks in (0, 2, 99):
            assert (
                tsp.load(write(explicit(layout, weights.replace(" ", "\n", breaks)))).values.tolist()
                == MATRIX
            )


def test_a_display_section_is_drawn_but_not_measured(write):
    display = "DISPLAY_DATA_SECTION\n1 0 0\n2 90 0\n3 90 90\n4 0 90\n"
    problem = tsp.load(write(explicit("UPPER_ROW", "1 2 3 4 5 6", display)))
    assert problem.length([0, 1, 2, 3]) == 14
    assert problem.positions[2].tolist() == [90, 90]


def test_fixed_edges_are_honoured(tsplib, optima):
    problem = tsp.load(tsplib / "linhp318.tsp")
    route = tsp.solve(problem, seed=0)
    assert 213 in (route.tour[1], route.tour[-1])
    assert route.length - 3869 == optima["linhp318"]  # published without the fixed edge
    with pytest.raises(ValueError, match="fixed edges"):
        tsp.solve(problem, crossover="order")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("EUC_2D", "XRAY1"), "line 4: EDGE_WEIGHT_TYPE 'XRAY1' is not supported"),
        (CLEAN.replace("EDGE_WEIGHT_TYPE: EUC_2D\n", ""), "no EDGE_WEIGHT_TYPE"),
        (CLEAN.replace("TSP", "CVRP"), "line 2: TYPE 'CVRP'"),
        (CLEAN.replace(": 4", ": four"), "line 3: DIMENSION 'four'"),
        (CLEAN.replace(": 4", ": 1000000000"), "1 to 100,000 cities"),
        (CLEAN.replace(": 4", ": 5"), "line 5: .* the count of city 5 is 0"),
        (CLEAN.replace(": 4", ": 3"), "line 5: .* 1 to 3 once, but the count of city 4 is 1"),
        (CLEAN.replace("3 30", "2 30"), "line 5: .* the count of city 2 is 2"),
        (CLEAN.replace("30 40", "30 4o"), "line 8: '3 30 4o'"),
        (CLEAN.replace("30 40", "30 nan"), "line 8: "),
        (CLEAN.replace("30 40", "30"), "line 8: expected a city and 2 coordinates"),
        (CLEAN.replace("EOF", "DIMENSION: 4"), "line 10: DIMENSION was already given on line 3"),
        (CLEAN.replace("EOF", "DEMAND_SECTION"), "line 10: DEMAND_SECTION is not supported"),
        (CLEAN.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n3\n-1"), "each fixed edge needs two"),
        (CLEAN.replace("EOF", "FIXED_EDGES_SECTION\n1 5\n-1"), "two of the cities 1 to 4"),
        (explicit("UPPER_ROW", "1 2 3\n4 5"), "line 4: the section has 5 weights, but UPPER_ROW needs 6"),
        (explicit("UPPER_ROW", "1 2 3\n4 5 6 7"), "line 4: the section has 7 weights, but UPPER_ROW needs 6"),
        (explicit("UPPER_ROW", "1").replace(": 4", ": 5001"), "1 to 5,000 cities"),
        (" \n", "no row near the top has a number"),
    ],
)
def test_a_malformed_file_is_refused_by_name_and_line(write, text, message):
    with pytest.raises(ValueError, match=f"cities.txt: .*{message}"):
        tsp.load(write(text))


def test_an_oversized_file_is_refused(write, monkeypatch):
    monkeypatch.setattr("ga.tsp.tsplib.MOST_CHARACTERS", 9)
    with pytest.raises(ValueError, match="passes the limit"):
        tsp.load(write(CLEAN))


def test_a_saved_tour_reads_back(tmp_path):
    route = tsp.solve(tsp.Problem.random(12, seed=0), seed=0)
    route.save(tmp_path / "best.tour")
    assert tsp.load_tour(tmp_path / "best.tour").tolist() == route.tour.tolist()


def test_a_tour_that_repeats_a_city_is_refused(write):
    with pytest.raises(ValueError, match=r"line 1: .* the count of city 1 is 2"):
        tsp.load_tour(write("TOUR_SECTION\n1 2\n1\n-1"))


@settings(max_examples=150)
@given(
    st.sampled_from([CLEAN, explicit("UPPER_ROW", "1 2 3 4 5 6", "FIXED_EDGES_SECTION\n1 2\n-1\n")]),
    st.integers(0, 130),
    st.integers(0, 12),
    st.text("0123456789 \n\t.:-+eEOF_\0²", max_size=6) | st.sampled_from(["1e999", "nan", *CLEAN.split()]),
)
def test_a_damaged_file_is_refused_or_measurable(write, text, at, removed, inserted):
    try:
        problem = tsp.load(write(text[:at] + inserted + text[at + removed :]))
    except ValueError as error:
        assert "cities.txt: " in str(error)
    else:
        assert np.isfinite(problem.length(range(len(problem))))

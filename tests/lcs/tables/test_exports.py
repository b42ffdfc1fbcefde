"""The Python and the SQL predict as the model does."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import lcs
from lcs.tables.columns import number_of
from lcs.tables.export import _sql_number

DUCKDB = duckdb.connect(config={"threads": 1})


def in_sqlite(query, rows, table="data"):
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql(table, database, index=False)
        return database.execute(query).fetchall()


def in_duckdb(query, rows, table="data"):
    with DUCKDB.cursor() as database:
        database.register(table, pa.Table.from_pandas(rows, preserve_index=False))
        return database.execute(query).fetchall()


def check(model, rows, table="data"):
    expected = model.predict(rows).tolist()
    expected = expected if hasattr(model, "classes_") else pytest.approx(expected)
    module = {}
    exec(model.to_python(), module)
    assert [module["predict"](row) for row in rows.to_dict("records")] == expected
    for run in (in_sqlite, in_duckdb):
        assert [row[-1] for row in run(model.to_sql(table), rows, table)] == expected, run.__name__


@pytest.mark.parametrize(("classes", "size"), [(0, None), (2, 5), (3, 5)])
def test_exports_agree_at_every_threshold(applicants, classes, size):
    X, y, risk = applicants(600)
    X["income"] = X.income.astype(np.float32 if classes == 2 else float)
    y = {0: risk + X.income, 2: y, 3: pd.cut(risk, 3, labels=["it's low", "mid\n--", "{high}"])}[classes]
    model = (lcs.RuleClassifier if classes else lcs.RuleRegressor)(size, random_state=0).fit(X, y)
    rows = applicants(300, seed=1)[0]
    cuts = np.array(model.model_.columns[0].cuts)
    rows["income"] = np.resize([*cuts, *np.nextafter(cuts, np.inf), np.nan, -1e9], len(rows))
    rows.loc[::7, 'job "kind"'] = "unseen"
    check(model, rows, "my table")
    check(model, rows.map(lambda cell: "?" if pd.isna(cell) else str(cell)), "totals")


FLAGS = [
    pd.Series([True, False]),
    pd.Series([True, False, None], dtype="boolean"),
    pd.Series([1.0, -0.0, np.nan]),
    pd.Series(["TRUE", " false\t", "1", "0.0", "NA"]),
]
CODES = [
    pd.Series([1.0, 2.5, 7.0, 1 / 3, np.nan]).astype("category"),
    pd.Series([1, 7, 0, 2**53, 2**53 + 1]).astype("category"),
    pd.Series(["007", "1.0", "25e-1", "+0", "9007199254740993", "?"]).astype("category"),
    pd.Series(["7", "True", "o'x", "1-2", "None", "(missing)", "É\xa0", "é", "1.2.3", "\u3000a\n", "0.3"]),
]
NUMBERS = [
    pd.Series([0.1, 0.3, 0.7, -2.5, np.nan], dtype=np.float32),
    pd.Series([0.1, 0.30000000000000004, 1e-7, np.inf, -np.inf]),
    pd.Series([1, -3, 0, None], dtype="Int64"),
    pd.Series([" .3", "1.", "-2.5E0\xa0", "+1e-7", "", "null", "-inf"]),
]
TIMES = [
    pd.Series(1_700_000_000_000_000_001 + np.arange(6)),
    pd.Series(1_700_000_000_000_000_001 + np.arange(6)).astype(str).shift(1),
    pd.Series(1.7e18 + 256 * np.arange(-2, 4)),
]
NAMES = ["points_1", "POINTS_2", "Prediction", "spaces", "t", "x", "words", 'a"b', "it's", "é ;--", "{0}"]
LABELS = [None, [False, True], [-1, 2, 3], ["it's", '"no"', "a\\b\n--", "é\xa0"]]


@st.composite
def tables(draw):
    """Draw rows to fit and rows to predict for, whose columns hold like values in different types."""
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    fitted, fresh = {}, {}
    for name in draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=3, unique=True)):
        forms = draw(st.sampled_from([FLAGS, CODES, NUMBERS, TIMES]))
        for table, size in ((fitted, 120), (fresh, 12)):
            cells = forms[draw(st.integers(0, len(forms) - 1))]
            table[name] = cells.iloc[rng.integers(len(cells), size=size)].reset_index(drop=True)
    X = pd.DataFrame(fitted)
    y = sum(rng.normal(size=12)[pd.factorize(X[name])[0]] for name in X)
    if labels := draw(st.sampled_from(LABELS)):
        y = np.array(labels)[np.argsort(np.argsort(y)) * len(labels) // len(y)]
    return X, y, pd.DataFrame(fresh).assign(lcs_row=1)


@settings(max_examples=25, derandomize=True, deadline=None, phases=[Phase.generate])
@given(tables())
def test_exports_agree_over_types_spellings_and_names(table):
    X, y, fresh = table
    model = (lcs.RuleRegressor if y.dtype == float else lcs.RuleClassifier)(random_state=0).fit(X, y)
    check(model, X[:30])
    check(model, fresh[:4])  # too few rows to be refused as unseen


@settings(max_examples=5, derandomize=True, deadline=None)
@given(st.lists(st.text("019.eE+-x", max_size=5), min_size=300, max_size=300))
def test_sql_reads_numerals_as_python_does(words):
    query = f"SELECT {_sql_number('w', 'w')} FROM data"
    for run in (in_sqlite, in_duckdb):
        assert [row[0] for row in run(query, pd.DataFrame({"w": words}))] == pytest.approx(
            list(map(number_of, words))
        )


def test_a_word_among_numbers_gets_no_prediction():
    X = pd.DataFrame({"x": np.arange(100.0)})
    model = lcs.RuleClassifier(random_state=0).fit(X, X.x > 50)
    rows = pd.DataFrame({"x": ["70", "lots", "7 kg", "1,5"]})
    for run in (in_sqlite, in_duckdb):
        assert [row[-1] for row in run(model.to_sql(), rows)] == [True, None, None, None]
    module = {}
    exec(model.to_python(), module)
    with pytest.raises(ValueError, match="'lots' is not a plain number"):
        module["predict"]({"x": "lots"})


def test_sql_gives_the_totals_beside_a_tables_own_columns():
    X = pd.DataFrame({"x": np.arange(100.0)})
    model = lcs.RuleClassifier(random_state=0).fit(X, X.x > 50)
    rows = X[70:71].assign(points_1=99, prediction=5)
    for run in (in_sqlite, in_duckdb):
        assert run(model.to_sql(), rows) == [(70, 99, 5, 1, *model.explain(rows).totals.values(), True)]


def test_sql_refuses_names_that_differ_only_in_case():
    X = pd.DataFrame({"age": np.arange(100.0), "Age": 0})
    with pytest.raises(ValueError, match="SQL cannot tell 'age'"):
        lcs.RuleClassifier(random_state=0).fit(X, X.age > 50).to_sql()


def test_the_widest_table_of_sqlite():
    X = pd.DataFrame(np.zeros((40, 1_999))).add_prefix("c").assign(c5=np.arange(40.0))
    check(lcs.RuleClassifier(random_state=0).fit(X, X.c5 > 20), X[::13])


@pytest.mark.parametrize("name", ["two_classes", "one_spelling"])
def test_exports_of_an_old_model(name):
    folder = Path(__file__).parents[2] / "fixtures" / "models1"
    rows = pd.DataFrame(json.loads((folder / "expected.json").read_text())["rows"])
    check(lcs.load(folder / f"{name}.lcs"), rows)

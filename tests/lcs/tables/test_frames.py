"""A cell means the same, however it is spelt and whichever library holds it."""

import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import lcs


def fit(X, y):
    return lcs.RuleClassifier(random_state=0).fit(X, y)


def test_flags_are_numbers():
    flags = np.arange(100) % 3 == 0
    forms = [
        flags,
        flags.astype(float),
        pd.array(flags, "boolean"),
        pd.array(flags, "bool[pyarrow]"),
        np.where(flags, "TRUE", "false"),
        np.where(flags, np.resize(np.array([np.True_, 1, "1.0", " true"], object), 100), -0.0),
    ]
    for fitted in forms:
        model = fit(pd.DataFrame({"member": fitted}), flags)
        assert {rule.condition for rule in model.rules_} <= {"member = 0", "member = 1"}
        assert [model.score(pd.DataFrame({"member": form}), flags) for form in forms] == [1] * len(forms)


def test_the_spellings_of_a_category_are_one():
    groups = [
        ["007", 7, 7.0, "7.0", decimal.Decimal("7.00"), "\xa0+7\t"],
        ["True", "TRUE", 1, "1.0", np.True_],
        ["0", -0.0, "-0", "false"],
        ["9007199254740993", 2**53 + 1],
        ["9007199254740992", 2**53],
        ["Aa", "Aa\u2003"],
        ["AA", b"AA"],
    ]
    cells = pd.Series([cell for group in groups for cell in group] * 20, dtype=object)
    y = np.array([place for place, group in enumerate(groups) for _ in group] * 20)
    model = fit(pd.DataFrame({"k": cells}), y)
    assert model.model_.columns[0].size == len(groups) + 1
    assert model.score(pd.DataFrame({"k": cells}), y) == 1


def test_a_column_of_mostly_unseen_values_is_refused():
    X = pd.DataFrame({"plan": ["gold", "basic", "plus", "free"] * 50})
    model = lcs.RuleClassifier(1, random_state=0).fit(X, X.plan == "gold")
    with pytest.raises(ValueError, match=r"column 'plan': 200 of its 200 values are unknown.*'GOLD'"):
        model.predict(X.map(str.upper))
    for cells in (["new"], ["new", "gold", "free"] * 50, ["(other)"] * 50, [None] * 50, ["free"] * 50):
        assert len(model.predict(pd.DataFrame({"plan": cells}))) == len(cells)
    towns = pd.DataFrame({"town": ["Rome"] * 50 + [f"t{n}" for n in range(150)]})
    assert not fit(towns, towns.town == "Rome").predict(towns[50:] + "x").any()


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas, pa.RecordBatch.from_pandas])
def test_other_frames_are_read_as_pandas_ones_are(applicants, convert):
    X, y, _ = applicants(200)
    X = X.astype({"children": "category"}).assign(member=pd.array(X.income > 50, "boolean"))
    X["children"] = X.children.cat.rename_categories(str)
    X.loc[::9, "member"] = None
    model = fit(convert(X), y)
    assert list(model.feature_names_in_) == list(X)
    assert str(model.rules_) == str(fit(X, y).rules_)
    assert np.array_equal(model.predict_proba(convert(X[X.columns[::-1]])), model.predict_proba(X))
    assert model.explain(convert(X[:1])).totals == model.explain(X.iloc[0]).totals


def test_numbered_columns_are_found_by_their_numbers():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)))
    assert fit(X, X[0] > 0).score(X[[1, 0]], X[0] > 0) > 0.95


def test_decimals_with_a_null_are_numbers():
    prices = pa.array([None, *(decimal.Decimal(n) / 4 for n in range(99))])
    y = np.arange(100) > 50
    for X in (pd.DataFrame({"p": pd.arrays.ArrowExtensionArray(prices)}), pl.DataFrame({"p": prices})):
        assert fit(X, y).score(pd.DataFrame({"p": np.arange(-1, 99) / 4}), y) > 0.97


def test_dates_of_every_type_are_refused():
    days = pd.Series(pd.date_range("2024-01-01", periods=30))
    frames = [pd.DataFrame({"day": cells}) for cells in (days, days.dt.date, days.dt.to_period("D"))]
    for X in (*frames, pl.DataFrame({"day": days.dt.date.tolist()})):
        with pytest.raises(ValueError, match=r"column 'day' holds .*; turn it into real numbers"):
            fit(X, days.dt.day > 15)


@pytest.mark.parametrize("step", [1, 1_600])
def test_close_times_are_told_apart(step):
    times = 1_700_000_000_000_000_000 + np.arange(200) * step
    y = np.arange(200) >= 100
    gappy = [None, *times[1:].tolist()]
    tables = [times[:, None], pd.DataFrame({"t": pd.array(gappy, "Int64")}), pl.DataFrame({"t": gappy})]
    for X in tables + [times[:, None].astype(float)] * (step > 1):
        assert fit(X, y).score(X, y) > 0.98

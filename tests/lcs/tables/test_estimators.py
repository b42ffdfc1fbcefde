import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import lcs
from lcs.tables import boosting


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["RuleClassifier", "RuleRegressor"])
def test_scikit_learn_accepts_it(kind):
    results = check_estimator(getattr(lcs, kind)(), on_skip=None, on_fail=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("size", [None, 5])
def test_probabilities_are_near_the_true_ones(applicants, size):
    (X, y, _), (fresh, _, risk) = applicants(3000), applicants(2000, seed=1)
    model = lcs.RuleClassifier(size, random_state=0).fit(X, y)
    assert np.abs(model.predict_proba(fresh)[:, 0] - 1 / (1 + np.exp(-risk))).mean() < 0.06


def test_noise_is_not_learnt():
    rng = np.random.default_rng(0)
    model = lcs.RuleClassifier(random_state=0).fit(rng.normal(size=(600, 8)), rng.random(600) < 0.3)
    assert np.abs(model.predict_proba(rng.normal(size=(500, 8)))[:, 1] - 0.3).mean() < 0.06


def test_it_finds_two_columns_that_matter_only_together():
    X = np.random.default_rng(0).integers(0, 2, (1500, 60))
    y = X[:, 7] ^ X[:, 41]
    assert lcs.RuleClassifier(random_state=0).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) == 1


def test_a_few_different_rows_repeated_are_learnt():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (5000, 2))
    chances = np.array([[0.1, 0.8], [0.6, 0.3]])
    model = lcs.RuleClassifier(random_state=0).fit(X, rng.random(5000) < chances[*X.T])
    assert model.predict_proba([[0, 0], [0, 1], [1, 0], [1, 1]])[:, 1] == pytest.approx(
        chances.ravel(), abs=0.04
    )


def test_a_table_of_several_pages(applicants, monkeypatch):
    monkeypatch.setattr(boosting, "_PAGE", 700)
    X, _, risk = applicants(2000)
    for size in (None, 4):
        assert lcs.RuleRegressor(size, random_state=0).fit(X, risk).score(X, risk) > 0.95


def test_a_short_model_is_the_pattern_and_counts_its_rows():
    X = pd.DataFrame({"a": np.arange(400) % 10, "b": np.repeat(list("pqrs"), 100)})
    y = pd.Series(10.0 + 5 * (X.a > 6) - 2 * X.b.isin(["q", "s"]), name="price")
    model = lcs.RuleRegressor(2, random_state=0).fit(X, y)
    assert model.predict(X) == pytest.approx(y, abs=0.1)
    first, second = model.rules_
    assert (first.condition, first.extra["rows"]) in [("a > 6.5", 120), ("a <= 6.5", 280)]
    assert second.condition in ("b in {q, s}", "b in {p, r}", "b not in {q, s}", "b not in {p, r}")
    assert first.extra["right"] == 1


@pytest.mark.parametrize("size", [None, 6])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_an_explanation_adds_up_to_the_prediction(applicants, classes, size):
    X, y, risk = applicants(400)
    y = {0: risk + X.income, 2: y, 4: X.children}[classes]
    model = (lcs.RuleClassifier if classes else lcs.RuleRegressor)(size, random_state=0).fit(X, y)
    assert 0 < len(model.rules_) <= (size or 10_000)
    for row in range(8):
        account = model.explain(X.iloc[row])
        totals = dict(account.baseline)
        for rule in account.rules:
            totals[list(totals)[model.model_.offers[rule.id]]] += rule.extra["points"]
        assert totals == pytest.approx(account.totals)
        assert account.prediction == model.predict(X)[row]
        assert "baseline" in str(account)
        if classes:
            assert list(account.probabilities.values()) == pytest.approx(model.predict_proba(X)[row])


def test_weights_shift_the_probabilities():
    X, y = np.zeros((200, 1)), np.arange(200) < 20
    fits = [
        lcs.RuleClassifier(random_state=0).fit(X, y),
        lcs.RuleClassifier(class_weight="balanced", random_state=0).fit(X, y),
        lcs.RuleClassifier(random_state=0).fit(X, y, sample_weight=np.where(y, 3e-9, 1e-9)),
    ]
    assert [fit.predict_proba([[0]])[0, 1] for fit in fits] == pytest.approx([0.1, 0.5, 0.25], abs=0.01)


@pytest.mark.parametrize("plans", [3, 40])
def test_a_table_of_counts_gives_what_its_rows_give(plans):
    X = pd.DataFrame({"plan": np.repeat([f"p{n}" for n in range(plans)], 2)})
    y = np.tile([0, 1], plans)
    counts = np.resize([900, 100, 100, 900, 500, 500], len(y))
    repeated = lcs.RuleClassifier(random_state=0).fit(X.loc[X.index.repeat(counts)], y.repeat(counts))
    weighted = lcs.RuleClassifier(random_state=0).fit(X, y, sample_weight=counts)
    assert str(weighted.rules_) == str(repeated.rules_)
    for weights in (counts, counts + 0.5, counts * 1e15, counts * 1e305):
        model = lcs.RuleClassifier(random_state=0).fit(X, y, sample_weight=weights)
        assert model.predict_proba(X)[:6:2, 1] == pytest.approx([0.1, 0.9, 0.5], abs=0.02)


def test_whole_weights_repeat_rows(applicants):
    X, y, _ = applicants(100)
    counts = np.random.default_rng(0).integers(0, 4, 100)
    repeated = lcs.RuleClassifier(random_state=0).fit(X.loc[X.index.repeat(counts)], y.repeat(counts))
    weighted = lcs.RuleClassifier(random_state=0).fit(X, y, sample_weight=counts)
    assert np.array_equal(weighted.predict_proba(X), repeated.predict_proba(X))


def test_the_weights_of_a_survey_do_not_teach_noise():
    rng = np.random.default_rng(0)
    model = lcs.RuleClassifier(random_state=0)
    model.fit(rng.normal(size=(600, 8)), rng.random(600) < 0.3, sample_weight=rng.integers(900, 2000, 600))
    assert np.abs(model.predict_proba(rng.normal(size=(500, 8)))[:, 1] - 0.3).mean() < 0.06


def test_the_order_of_rows_and_the_types_of_columns_make_no_difference(applicants):
    X, y, _ = applicants(300)
    model = lcs.RuleClassifier(random_state=0).fit(X, y)
    as_text = X.astype(object).where(X.notna(), "?").astype(str)
    for other in (as_text, X.convert_dtypes(), X.astype({'job "kind"': "category"}), X.astype(object)):
        again = lcs.RuleClassifier(random_state=0).fit(other[::-1], y[::-1])
        assert np.array_equal(again.predict_proba(X), model.predict_proba(other[X.columns[::-1]]))


def test_unseen_words_and_gaps_get_a_prediction(applicants):
    X, y, _ = applicants(500)
    model, row = lcs.RuleClassifier(random_state=0).fit(X, y), X.iloc[:1]
    one, other = (model.predict_proba(row.assign(**{'job "kind"': word})) for word in ("poet", "pilot"))
    assert np.array_equal(one, other)
    usual = model.predict_proba(row.assign(income=X.income.median()))
    assert model.predict_proba(row.assign(income=None)) == pytest.approx(usual, abs=0.05)


def test_a_stray_word_is_named(applicants):
    X, y, _ = applicants(100)
    X = X.astype({"income": object})
    X.loc[17, "income"] = "lots"
    with pytest.raises(ValueError, match=r"column 'income', row 17: 'lots'.*category"):
        lcs.RuleClassifier().fit(X, y)


def test_it_works_in_a_search_over_a_pipeline():
    X = np.random.default_rng(0).normal(size=(200, 3))
    pipeline = make_pipeline(StandardScaler(), lcs.RuleRegressor(random_state=0))
    search = GridSearchCV(pipeline, {"ruleregressor__max_rules": [1, None]}, cv=2).fit(X, X.sum(axis=1))
    assert search.best_params_ == {"ruleregressor__max_rules": None}


def test_a_saved_model_predicts_alike_and_holds_no_rows(applicants, tmp_path):
    X, y, _ = applicants(300)
    X["email"], X["balance"] = [f"person{n}@example.com" for n in range(300)], np.arange(300) * 1.0371
    model = lcs.RuleClassifier(4, class_weight={"bad": 2, "good": 1}, random_state=0).fit(X, y)
    model.save(tmp_path / "model.lcs")
    for copy in (lcs.load(tmp_path / "model.lcs"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict_proba(X), model.predict_proba(X))
        assert (copy.get_params(), str(copy.rules_)) == (model.get_params(), str(model.rules_))
    assert b"example.com" not in zipfile.ZipFile(tmp_path / "model.lcs").read("header.json")
    assert sum(len(column.thresholds or ()) for column in model.model_.columns) < 20

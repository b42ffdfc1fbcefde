"""Rule models beside their peers, on three shuffled folds of nine public tables, and on two made-up ones.

    python benchmarks/tables.py FOLDER [--models rules boosting ...] [--tables loans ...]
    python benchmarks/tables.py --trial multiplexer|million

FOLDER holds the files that `TABLES` names; docs/tables.md gives their sources. The peers need
`pip install imodels scikit-ExSTraCS`. Times are seconds of CPU for one fit on one thread, after a first
fit has loaded the compiled code.
"""

import argparse
import resource
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble, metrics, model_selection
from threadpoolctl import threadpool_limits

import lcs

# The target, and the columns that are no features. Numbers stand for the columns of a file with no header.
TABLES = {
    "loans": ("default", []),
    "mushrooms": ("type", []),
    "breast-cancer": ("diagnosis", ["id"]),
    "phoneme": (5, []),
    "adult": (14, []),
    "horse-colic": (23, [2, 22, 24, 25, 26, 27]),
    "letters": ("letter", []),
    "concrete": ("strength", []),
    "epistasis": ("ill", []),
}
MODELS = ("rules", "boosting", "rules-10", "figs-10", "rulefit-10", "rules-6", "exstracs")
ONLY_ON = {"rules-6": ["mushrooms"], "exstracs": ["loans", "epistasis"]}


def read(folder, name):
    target, ignored = TABLES[name]
    header = 0 if isinstance(target, str) else None
    table = pd.read_csv(folder / f"{name}.csv", header=header, na_values="?", skipinitialspace=True)
    X, y = table.drop(columns=[target, *ignored]).rename(columns=str), table[target]
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    return X, y.to_numpy() if name == "concrete" else pd.factorize(y, sort=True)[0]


def prepare(model, X, regression, seed):
    """Return an estimator, and the table in the form that it takes."""
    size = int(model.partition("-")[2] or 0) or None
    if model.startswith("rules"):
        return (lcs.RuleRegressor if regression else lcs.RuleClassifier)(max_rules=size, random_state=seed), X
    if model == "boosting":
        kind = f"HistGradientBoosting{'Regressor' if regression else 'Classifier'}"
        return getattr(ensemble, kind)(categorical_features="from_dtype", random_state=seed), X
    if model == "exstracs":
        from skExSTraCS import ExSTraCS

        codes = X.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
        return ExSTraCS(learning_iterations=20_000, random_state=seed), codes.to_numpy(float)
    import imodels

    kind = f"{'FIGS' if model.startswith('figs') else 'RuleFit'}{'Regressor' if regression else 'Classifier'}"
    flat = pd.get_dummies(X).astype(float)
    return getattr(imodels, kind)(max_rules=size, random_state=seed), flat.fillna(flat.median()).to_numpy()


def size_of(model, fitted):
    """Count the rules and their tests. A range with two ends is one test, and so is a set of categories."""
    if model.startswith("rules"):
        return len(fitted.rules_), sum(len(rule.conditions) for rule in fitted.rules_)
    if model.startswith("figs"):
        return fitted.complexity_, fitted.complexity_
    if model.startswith("rulefit"):
        terms = fitted._get_rules().query("coef != 0")
        return len(terms), sum(len({t.split()[0] for t in rule.split(" and ")}) for rule in terms["rule"])
    return np.nan, np.nan


def measure(folder, name, model, seed=0):
    """Return the mean score, log loss, share right, seconds, rules and tests."""
    (X, y), regression, rows = read(folder, name), name == "concrete", []
    folds = model_selection.KFold if regression else model_selection.StratifiedKFold
    for learn, test in folds(3, shuffle=True, random_state=seed).split(X, y):
        estimator, table = prepare(model, X, regression, seed)
        start = time.process_time()
        estimator.fit(table.take(learn, axis=0), y[learn])
        seconds, unseen = time.process_time() - start, table.take(test, axis=0)
        if regression:
            scores = metrics.r2_score(y[test], estimator.predict(unseen)), np.nan, np.nan
        else:
            chances = estimator.predict_proba(unseen)
            right = np.mean(chances.argmax(axis=1) == y[test])
            score = right if y.max() > 1 else metrics.roc_auc_score(y[test], chances[:, 1])
            scores = score, -np.log(chances[np.arange(len(test)), y[test]].clip(1e-15)).mean(), right
        rows.append((*scores, seconds, *size_of(model, estimator)))
    return np.mean(rows, axis=0)


def multiplexer(rng, rows):
    X = rng.integers(0, 2, (rows, 135), np.int8)
    return X, X[np.arange(rows), 7 + X[:, :7] @ (1 << np.arange(7))]


def million(rng, rows):
    X = rng.standard_normal((rows, 50))
    signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + (X[:, 3] > 1) + X[:, 4:10].sum(axis=1) / 2
    return X, signal + rng.logistic(size=rows) > 0


def trial(name, seed):
    make, rows = {"multiplexer": (multiplexer, 40_000), "million": (million, 1_000_000)}[name]
    rng = np.random.default_rng(seed)
    table, start = make(rng, rows), time.process_time()
    model = lcs.RuleClassifier(random_state=seed).fit(*table)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    right = model.score(*make(rng, 20_000))
    print(f"{name}: {right:.2%} right, {len(model.rules_)} rules, {seconds:.1f} s, {peak:.2f} GB at most")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--trial", choices=["multiplexer", "million"])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not (options.folder or options.trial):
        parser.error("give the folder of tables, or --trial")
    warnings.simplefilter("ignore")  # the peers'
    if options.trial or any(model.startswith("rules") for model in options.models):
        for size in (None, 2):
            lcs.RuleClassifier(max_rules=size).fit(np.arange(200)[:, None], np.arange(200) > 99)
    if options.trial:
        return trial(options.trial, options.seed)
    print("| Table | Model | Score | Log loss | Right | Seconds | Rules | Tests |\n" + "|---" * 8 + "|")
    for name in options.tables:
        for model in options.models:
            if name in ONLY_ON.get(model, TABLES) and not (name == "letters" and model.endswith("-10")):
                cells = measure(options.folder, name, model, options.seed)
                line = "| {} | {} | {:.4f} | {:.3f} | {:.4f} | {:.2f} | {:.0f} | {:.0f} |"
                print(line.format(name, model, *cells).replace(" nan ", " "), flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

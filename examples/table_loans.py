"""Which loans default? Five rules to read aloud, beside the default model.

    python examples/table_loans.py loans.csv

The file is Hofmann's German credit data, with the outcome in a column named `default`.
"""

import argparse

import pandas as pd
from sklearn.model_selection import cross_val_score

import lcs

parser = argparse.ArgumentParser(description="Learn which loans default.")
parser.add_argument("file", help="a CSV file with a column named default")
loans = pd.read_csv(parser.parse_args().file)
X, y = loans.drop(columns="default"), loans["default"]

for size in (None, 5):
    scores = cross_val_score(lcs.RuleClassifier(size, random_state=0), X, y, cv=3, scoring="roc_auc")
    print(f"max_rules={size}: AUC {scores.mean():.3f} on loans held out")

model = lcs.RuleClassifier(max_rules=5, random_state=0).fit(X, y)
print("", model.rules_, "", "The first applicant:", model.explain(X.iloc[0]), sep="\n")

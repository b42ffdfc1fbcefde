"""Six rules that tell edible mushrooms from poisonous ones, among those of one field guide.

    python examples/table_mushrooms.py mushrooms.csv

The file is Schlimmer's mushroom data, with the answer in a column named `type`. Do not eat by these rules.
"""

import argparse

import pandas as pd

import lcs

parser = argparse.ArgumentParser(description="Learn which mushrooms are edible.")
parser.add_argument("file", help="a CSV file with a column named type")
mushrooms = pd.read_csv(parser.parse_args().file)
X, y = mushrooms.drop(columns="type"), mushrooms["type"]

model = lcs.RuleClassifier(max_rules=6, random_state=0).fit(X, y)
print(model.rules_)
print(f"\nRight on {(model.predict(X) == y).sum():,} of the {len(y):,} mushrooms that it learnt from.")

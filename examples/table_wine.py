"""Four rules that tell three kinds of wine apart, from data that comes with scikit-learn."""

from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

import lcs

X, y = load_wine(return_X_y=True, as_frame=True)
X_seen, X_held, y_seen, y_held = train_test_split(X, y.rename("wine"), stratify=y, random_state=0)

model = lcs.RuleClassifier(max_rules=4, random_state=0).fit(X_seen, y_seen)
print(model.rules_)
print(f"\nRight on {model.score(X_held, y_held):.0%} of the wines held out. One of them:\n")
print(model.explain(X_held.iloc[0]))

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def applicants():
    """Make a table with words, gaps and awkward names, whose risk follows three of its columns."""

    def make(rows, seed=0):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(
            {
                "income": rng.normal(50, 15, rows).round(1),
                'job "kind"': rng.choice(["clerk", "o'neill's", "[red]", "=1+1", "smith"], rows),
                "children": rng.integers(0, 4, rows),
                "debt": np.where(rng.random(rows) < 0.2, np.nan, rng.exponential(10, rows).round(2)),
            }
        )
        job = X['job "kind"']
        risk = 2.5 * (X.income < 45) + 2 * job.isin(["o'neill's", "=1+1"]) + 2 * X.debt.isna() - 2
        X['job "kind"'] = job.mask(rng.random(rows) < 0.05)
        return X, pd.Series(np.where(risk + rng.logistic(size=rows) > 0, "bad", "good"), name="loan"), risk

    return make

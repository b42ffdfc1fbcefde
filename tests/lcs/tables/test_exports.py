import sqlite3

import numpy as np
import pandas as pd
import pytest

import lcs


@pytest.mark.parametrize("size", [None, 5])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_exports_predict_as_the_model_does(applicants, classes, size):
    X, y, risk = applicants(600)
    X["income"] = X.income.astype(np.float32 if classes == 2 else float)
    y = {0: risk + X.income, 2: y, 3: pd.cut(risk, 3, labels=["it's low", "mid\n--", "{high}"])}[classes]
    model = (lcs.RuleClassifier if classes else lcs.RuleRegressor)(size, random_state=0).fit(X, y)
    rows = applicants(300, seed=1)[0]
    cuts = np.array(model.model_.columns[0].cuts)
    rows["income"] = np.resize([*cuts, *np.nextafter(cuts, np.inf), np.nan, -1e9], len(rows))
    rows.loc[::7, 'job "kind"'] = "unseen"
    expected = model.predict(rows).tolist()
    expected = expected if classes else pytest.approx(expected)

    module = {}
    exec(model.to_python(), module)
    assert [module["predict"](row) for row in rows.to_dict("records")] == expected

    database, name = sqlite3.connect(":memory:"), "my table"
    for table in (rows, rows.map(lambda cell: "?" if pd.isna(cell) else str(cell))):
        table.to_sql(name, database, index=False, if_exists="replace")
        assert [row[-1] for row in database.execute(model.to_sql(name))] == expected
    database.close()

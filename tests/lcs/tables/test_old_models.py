"""Models that release 0.2.0 saved, with the predictions that it made."""

import json
from pathlib import Path

import pandas as pd
import pytest

import lcs

FOLDER = Path(__file__).parents[2] / "fixtures" / "models1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
ROWS = pd.DataFrame(EXPECTED["rows"])


@pytest.mark.parametrize("name", ["two_classes", "three_classes", "quantity", "one_spelling"])
def test_an_old_model_predicts_as_it_did(name, tmp_path):
    lcs.load(FOLDER / f"{name}.lcs").save(tmp_path / "again.lcs")
    for path in (FOLDER / f"{name}.lcs", tmp_path / "again.lcs"):
        model, expected = lcs.load(path), EXPECTED[name]
        assert model.predict(ROWS).tolist() == expected["predictions"]
        assert model.rules_.leading(1)[0].condition == expected["first_rule"]
        if name != "quantity":
            assert model.predict_proba(ROWS)[:, 0] == pytest.approx(expected["probabilities"], abs=1e-9)

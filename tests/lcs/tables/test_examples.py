import re
import runpy
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
@pytest.mark.parametrize(("name", "target"), [("loans", "default"), ("mushrooms", "type"), ("wine", None)])
def test_an_example_prints_rules(name, target, applicants, tmp_path, monkeypatch, capsys):
    X, y, _ = applicants(200)
    X.assign(**{str(target): y}).to_csv(tmp_path / "table.csv", index=False)
    monkeypatch.setattr(sys, "argv", ["example", str(tmp_path / "table.csv")])
    runpy.run_path(str(Path(__file__).parents[3] / "examples" / f"table_{name}.py"), run_name="__main__")
    assert re.search(rf"\d+% +{target or name} = \w+ +if ", capsys.readouterr().out)

import asyncio
import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import lcs
from lcs.cli import app
from lcs.cli.tables import fit
from lcs.views.browser.app import RuleBrowser


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


@pytest.fixture
def table(applicants, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, _ = applicants(200)
    X.insert(0, "id", np.random.default_rng(0).permutation(9000)[:200])
    X.insert(2, "loan", y)
    X.to_csv("loans.csv", index=False)
    return X


@pytest.fixture
def report(table):
    return run("fit", "loans.csv", "--target", "loan", "--out", "m.lcs")


def test_fit_says_how_it_read_the_table_and_scores_it(report):
    for line in (
        "Numbers: income, children, debt.",
        'Categories: job "kind".',
        "Left out as identifiers: id.",
    ):
        assert line in report
    ours, trivial = map(float, next(x for x in report.splitlines() if x.startswith("AUC")).split()[1:])
    assert trivial == 0.5 and 0.7 < ours < 0.9


def test_predict_matches_columns_by_name(table, report):
    table[table.columns[::-1]].drop(columns="loan").to_csv("new.csv", index=False, sep=";")
    out = pd.read_csv(io.StringIO(run("predict", "m.lcs", "new.csv", "--keep", "id")))
    assert list(out) == ["loan", "probability of bad", "probability of good", "id"]
    assert out.loan.tolist() == lcs.load("m.lcs").predict(table).tolist()
    assert out.id.tolist() == table.id.tolist()


def test_a_table_saved_another_way_gives_the_same_model(table, report):
    table.iloc[::-1, ::-1].to_csv(
        "other.csv", index=False, sep=";", decimal=",", na_rep="NA", lineterminator="\r\n"
    )
    run("fit", "other.csv", "--target", "LOAN", "--out", "other.lcs")
    assert run("predict", "other.lcs", "loans.csv") == run("predict", "m.lcs", "loans.csv")


def test_a_table_without_a_header_goes_by_position(table):
    table.to_csv("bare.csv", index=False, header=False)
    table.drop(columns="income").to_csv("new.csv", index=False, header=False)
    assert "column 2, a quantity" in run(
        "fit", "bare.csv", "--target", 2, "--ignore", "1,5", "--out", "m.lcs"
    )
    assert run("predict", "m.lcs", "new.csv") == run("predict", "m.lcs", "bare.csv")


def test_mistakes_name_the_column_and_line(table, report):
    table.drop(columns="income").to_csv("short.csv", index=False)
    with pytest.raises(ValueError, match="lacks the column 'income'"):
        run("predict", "m.lcs", "short.csv")
    table.assign(income=table.income.astype(object).mask(table.index == 5, "lots")).to_csv(
        "word.csv", index=False
    )
    for words in (["fit", "word.csv", "--target", "loan"], ["predict", "m.lcs", "word.csv"]):
        with pytest.raises(ValueError, match="line 7, column 'income': 'lots'"):
            run(*words)
    table.assign(income=table.income.map("${}".format)).to_csv("units.csv", index=False)
    with pytest.raises(ValueError, match=r"line 2, column 'income'.*with a unit"):
        run("fit", "units.csv", "--target", "loan")
    table.assign(loan="good").to_csv("same.csv", index=False)
    with pytest.raises(ValueError, match=r"line 2, column 'loan'.*only one value"):
        run("fit", "same.csv", "--target", "loan")
    Path("totals.csv").write_text(Path("loans.csv").read_text() + "Total,9999,,,300,1700\n")
    with pytest.raises(ValueError, match="line 202 is a row of totals"):
        run("fit", "totals.csv", "--target", "income")
    with pytest.raises(FileExistsError):
        run("fit", "loans.csv", "--target", "loan", "--out", "m.lcs")
    with pytest.raises(ValueError, match="would replace the table"):
        run("fit", "loans.csv", "--target", "loan", "--out", "loans.csv", "--force")


def predicted(*words):
    out = run("predict", "m.lcs", *words)
    return pd.read_csv(io.StringIO(out), dtype=str, keep_default_na=False)


def test_the_command_and_the_estimator_read_a_file_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(zone, flag, plan) for zone in ("007", "2", "3") for flag in ("TRUE", "FALSE") for plan in "aNb"]
    lines = [f"{z},{f},{p.replace('N', 'None')},{z != '2' and f == 'TRUE' and p != 'N'}" for z, f, p in rows]
    Path("fit.csv").write_text("\n".join(["zone,member,plan,buys", *lines * 10]))
    assert "Numbers: member." in run("fit", "fit.csv", "--target=buys", "--categories=zone", "--out=m.lcs")
    Path("new.csv").write_text("zone,member,plan\n7.0,true,a\n3,1,b\n2.0,True,a\n007,0.0,a\n7,1,None\n")
    assert predicted("new.csv").buys.tolist() == ["True", "True", "False", "False", "False"]
    for file in ("fit.csv", "new.csv"):
        chances = lcs.load("m.lcs").predict_proba(pd.read_csv(file))[:, 1]
        assert predicted(file)["probability of True"].astype(float).tolist() == chances.round(6).tolist()
    Path("new.csv").write_text("zone,member,plan\n" + "7,1,A\n" * 9)
    with pytest.raises(ValueError, match=r"column 'plan': 9 of its 9 values are unknown.*'A'"):
        predicted("new.csv")
    assert run("explain", "m.lcs", "zone=7.0", "member=TRUE", "plan=a").startswith("buys = True")


def test_each_record_gets_one_prediction_and_numbers_stay_numbers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("fit.csv").write_text("k,y\n" + "".join(f"{v * 1.5},{'ab'[v > 0]}\n" for v in range(-50, 50)))
    run("fit", "fit.csv", "--target", "y", "--out", "m.lcs")
    Path("new.csv").write_text("id,k,note\n#1,-12.5,-1+1\n,,\n#3,,\n\n4,+20,=A1\n")
    out = predicted("new.csv", "--keep", "id,k,note")
    assert out[["id", "k", "note"]].to_numpy().tolist() == [
        ["#1", "-12.5", "'-1+1"],
        ["", "", ""],
        ["#3", "", ""],
        ["4", "+20", "'=A1"],
    ]
    Path("new.csv").write_text("k\n-9\n\n9\n")
    assert predicted("new.csv").y[::2].tolist() == ["a", "b"]


def test_a_first_row_of_words_is_not_lost_as_a_header(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("fit.csv").write_text("red,round,apple\nyellow,long,banana\n" * 30)
    run("fit", "fit.csv", "--target", "last", "--out", "m.lcs")
    Path("new.csv").write_text("red,round\nyellow,long\n")
    assert predicted("new.csv")["column 3"].tolist() == ["apple", "banana"]


def test_nanosecond_times_in_a_file_are_told_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ticks = np.arange(200) % 20
    pd.DataFrame({"t": 1_700_000_000_000_000_000 + ticks, "y": ticks > 6}).to_csv("t.csv", index=False)
    run("fit", "t.csv", "--target", "y", "--out", "m.lcs")
    assert predicted("t.csv").y.tolist() == [str(tick > 6) for tick in ticks]


def test_the_model_is_saved_though_the_pipe_is_closed(table, monkeypatch):
    class Closed(io.StringIO):
        def write(self, text):
            raise OSError("the reader has gone")

    monkeypatch.setattr(sys, "stdout", Closed())
    with pytest.raises(OSError, match="has gone"):
        fit(Path("loans.csv"), "loan", out=Path("m.lcs"))
    assert len(lcs.load("m.lcs").rules_)


def test_a_line_of_words_is_not_told_to_become_a_category(table):
    with Path("loans.csv").open("a") as file:
        file.write("key,pay,result,job,kids,owed\n")
    with pytest.raises(ValueError, match=r"line 202.*a title or a header, take it out$"):
        run("fit", "loans.csv", "--target", "loan")


def test_the_summary_of_a_model_speaks_of_its_target(table, report):
    text, data = run("rules", "m.lcs", "--summary"), json.loads(run("rules", "m.lcs", "--summary", "--json"))
    assert "for the target loan" in text and "points" in text and "action" not in text and "bid" not in text
    assert data["target"] == "loan" and sum(data["classes"].values()) == len(lcs.load("m.lcs").rules_)


def test_rules_explain_and_export_take_a_model(table, report):
    model = lcs.load("m.lcs")
    assert [r["points"] for r in json.loads(run("rules", "m.lcs", "--json"))] == [r.bid for r in model.rules_]
    tests = [test for rule in json.loads(run("rules", "m.lcs", "--json")) for test in rule["tests"]]
    named = {word for test in tests for word in test.get("in", []) + test.get("not_in", [])}
    assert named and named <= set(table['job "kind"'])
    cells = [f"{name}={'' if pd.isna(cell) else cell}" for name, cell in table.iloc[3].items()]
    typed = json.loads(run("explain", "m.lcs", *cells, "--json"))
    assert typed == json.loads(run("explain", "m.lcs", "loans.csv", "--row", 4, "--json"))
    assert typed["totals"] == model.explain(table.iloc[3]).totals
    assert run("export", "m.lcs", "--format", "sql", "--name", "loans") == model.to_sql("loans")
    assert run("export", "m.lcs", "--format", "python") == model.to_python()


def test_the_browser_opens_a_rule_of_a_model(report):
    async def browse():
        browser = RuleBrowser(lcs.load("m.lcs").rules_, "loan")
        async with browser.run_test() as pilot:
            await pilot.press("e", "s", "enter")
            opened = len(browser.screen_stack)
            await pilot.press("escape")
            return opened, len(browser.screen_stack)

    assert asyncio.run(browse()) == (2, 1)

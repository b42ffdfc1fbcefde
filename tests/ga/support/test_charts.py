import io
import sys

import numpy as np
import pytest

from ga.support.charts import Chart, Series


def test_a_line_runs_from_corner_to_corner_and_labels_stay_text(capsys):
    Chart([Series([0, 9], [1, 100], "[bold]")], title="obs[x]", log_y=True, height=5).show()
    title, top, _, middle, _, bottom, _, ticks, legend = capsys.readouterr().out.splitlines()
    assert (title, legend.split()[-1], ticks.split()) == ("obs[x]", "[bold]", ["0", "9"])
    assert [row.split()[0] for row in (top, middle, bottom)] == ["100", "10", "1"]
    assert len(top) == 100 > len(middle) > len(bottom)


@pytest.mark.parametrize("y", [[], [3], [3, 3], [np.inf, np.nan], [0, -1]])
@pytest.mark.parametrize("log_y", [False, True])
@pytest.mark.filterwarnings("error")
def test_degenerate_data_is_drawn(capsys, y, log_y):
    Chart([Series(range(len(y)), y)], title="odd", log_y=log_y).show()
    assert capsys.readouterr().out.startswith("odd\n")


def test_an_image_is_saved_or_the_missing_extra_is_named(tmp_path, monkeypatch):
    chart = Chart([Series([0, 1], [1, 2], r"$\nonsense$", band=([0, 1], [2, 3]))])
    chart.save(tmp_path / "chart.png")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"holland-lcs\[plot\]"):
        chart.save(tmp_path / "other.png")


TWO = Chart([Series([0, 9], [0, 9], "rising"), Series([0, 9], [9, 0], "falling")], height=8)


def test_series_can_be_told_apart_without_colour(capsys):
    TWO.show()
    _, top, *_, bottom, _, _, legend = capsys.readouterr().out.splitlines()
    assert legend.split() == ["*", "rising", "o", "falling"]
    assert top.index("o") < top.index("*") and bottom.index("*") < bottom.index("o")


def test_a_pipe_that_lacks_braille_gets_plain_characters(monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    monkeypatch.setattr(sys, "stdout", pipe)
    TWO.show()
    assert pipe.buffer.getvalue().isascii() and b"ooo" in pipe.buffer.getvalue()

"""The books' rule notation, as people save it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lcs.classic.notation import MAX_FILE_BYTES, read_classifiers


def read(path):
    return [rule[:3] for rule in read_classifiers(path, 4, 4, 100)]


@pytest.mark.parametrize(
    "text",
    [
        "01##:0000 10\n##00:0001",
        "\ufeff01##:0000 10\r\n\r\n##00:0001\r\n",
        "Four classifiers: Index Classifier .\n1) 0 1 # #: 0 0 0 0 10\n2) # # 0 0: 0 0 0 1\n. .",
        "Table 6.3\n-----\n1. 01## : 0000\t10.0\n(2) ##00 : 0001",
        "Saved 2024-03-01 10:15\n1 01##:0000 1e1\n2 ##00:0001\nTotal: 210",
        "Rule 1: 01## -> 0000 (10)\n2: **00/0001",
        "##########\n# my rules\n01##:0000 10  # the first\n// 1111:1111\n##00:0001 // the last",
        'rule,strength\n"01##:0000",10\n##00:0001,\n,,',
        "| Rule | Strength |\n|---|---|\n| `01##:0000` | 10 |\n| `##00:0001` | |",
        "01##：0000\u00a010\r##00→0001",
    ],
)
def test_untidy_files_read_like_a_clean_one(write, text):
    assert read(write(text)) == [(("01##",), "0000", 10), (("##00",), "0001", None)]


def test_several_conditions(write):
    assert read(write("01##, 1### & ###0 : 0000")) == [(("01##", "1###", "###0"), "0000", None)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("01x#:0000", "holds 'x'"),
        ("abcd:0000", "holds 'a'"),
        ("01#:0000", "has 3 symbols, but needs 4"),
        ("0 1 # # 1:0000", "has 5 symbols"),
        ("01##:00#0", "holds '#'"),
        ("01##:000 1", "has 3 symbols"),
        ("01##:0 0 0 10", "has 3 symbols"),
        ("01##:", "has 0 symbols"),
        ("01## 0000 200", "needs one colon"),
        ("01## 0000 strong", "needs one colon"),
        ("01##:0000 ##00:0001", "needs one colon"),
        ("01##:0000 1,200", "must be one number"),
        ("01##:0000 -5", "must be one number"),
        ("01##:0000,#VALUE!", "must be one number"),
        ("01##:0000 nan", "must be one number"),
        ("01##:0000 1e999", "must be one number"),
        ("####," * 16 + "####:0000", "conditions must be an integer from 1 to 16"),
        pytest.param("#" * 30_000, "longer than the limit", id="long"),
    ],
)
def test_a_faulty_rule_is_reported_with_its_line(write, line, cause):
    with pytest.raises(ValueError, match=f"rules.txt, line 3: .*{cause}"):
        read(write(f"01##:0000\n\n{line}\n"))


def test_files_that_cannot_be_read(write, tmp_path):
    for content, cause in (
        ("Rules\n", "no rules"),
        ("0:1".encode("utf-16"), "UTF-8"),
        (" " * (MAX_FILE_BYTES + 1), "4 MiB"),
    ):
        with pytest.raises(ValueError, match=cause):
            read(write(content))
    with pytest.raises(OSError, match=r"directory|denied"):
        read(tmp_path)


PIECES = st.sampled_from([*"01#:,; \t\n.()e-/x²٣\0", "01##", "0000", "01##:0000", "rule", "200", "//"])


@settings(max_examples=600)
@given(st.binary(max_size=40) | st.text(max_size=40) | st.lists(PIECES, max_size=12).map("".join))
def test_any_file_gives_sound_rules_or_a_short_error(write, content):
    path = write(content)
    try:
        rules = read(path)
    except ValueError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error)
        return
    for conditions, message, strength in rules:
        assert all(len(condition) == 4 and set(condition) <= set("01#") for condition in conditions)
        assert len(message) == 4 and set(message) <= set("01") and (strength is None or strength >= 0)


@settings(max_examples=300)
@given(st.integers(0, 8), st.sampled_from(["", *"01#x :.2"]), st.booleans())
def test_a_slip_of_one_key_never_drops_a_rule(write, place, key, replaces):
    line = "01#1:0010"[:place] + key + "01#1:0010"[place + replaces :]
    try:
        assert len(read(write(f"1111:1111\n{line}"))) == 2
    except ValueError as error:
        assert "line 2" in str(error)

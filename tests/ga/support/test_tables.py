"""Columns of tables, as people save them."""

import csv
import gzip
import io
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ga.support.tables import read_table

CLEAN = "age,job title,income\n31,nurse,1250.5\n?,bus driver,980\n58,,\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "people.csv"

    def read(text, **options):
        path.write_bytes(text.encode())
        return read_table(path, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        *(CLEAN.replace(",", separator) for separator in ("\t", "|", ";", ", ")),
        CLEAN.replace(",", ";").replace("1250.5", "1.250,5"),
        CLEAN.replace("1250.5", '"1,250.5"').replace("?", "NA"),
        "Staff,,\nSaved on,2024-05-01,\n,,\n" + CLEAN,
        "Staff, by age, in May\n\n" + CLEAN,
        CLEAN.replace("\n", ",,\n\n"),
        "age;job title;income,,\n31;nurse;1250,5,\n?;bus driver;980;;,,\n58;;,,\n",
        CLEAN.replace("980", "980,;"),
        CLEAN.replace("58,,", "Age,Job Title,Income\n58"),
        CLEAN.replace("58,,", "# a remark\nage,job title,income\n58"),
    ],
)
def test_tables_as_people_save_them_read_like_a_clean_one(read, text):
    people = read(text)
    assert (people.names, len(people), people.width) == (("age", "job title", "income"), 3, 3)
    assert people.text("Job Title") == ["nurse", "bus driver", ""]
    assert np.isnan(people.numbers("age")).tolist() == [False, True, False]
    np.testing.assert_array_equal(people.numbers(-1), [1250.5, 980, np.nan])


@pytest.mark.parametrize(
    ("text", "options", "names", "rows"),
    [
        ("1,a\n2,b\n", {}, None, 2),
        ("1,a,\n2,b,5\n3,c,6", {}, None, 3),
        ("red,round\nblue,round\nred,flat\n", {}, None, 3),
        ("colour,shape\nblue,round\nred,flat\n", {}, ("colour", "shape"), 2),
        ("colour,shape\nblue,round\nred,flat\n", {"header": False}, None, 3),
        (",a,b\n0,1,2\n1,3,4\n", {}, ("", "a", "b"), 2),
        ("shop,2023,2024\nRye,1,2\n", {"expected": ["shop"]}, ("shop", "2023", "2024"), 1),
        ("body mass\n1.5\n2.5\n", {}, ("body mass",), 2),
    ],
)
def test_the_header_is_found_or_given(read, text, options, names, rows):
    found = read(text, **options)
    assert (found.names, len(found)) == (names, rows)


def test_a_message_names_the_file_line_and_column(read):
    people = read('Staff\n\nnote,age\n"two\nlines",31\n\nnone,3l\nsome,40\nmore,50')
    assert people.lines.tolist() == [4, 7, 8, 9]
    with pytest.raises(ValueError, match=r"people\.csv: line 7, column 'age': '3l' is not a number"):
        people.numbers("age")
    with pytest.raises(ValueError, match="did you mean 'age'"):
        people.text("ages")


def test_one_column_shows_the_decimal_mark_for_another(read):
    assert read("a;b\n1,234;0,5\n").numbers("a").tolist() == [1.234]
    with pytest.raises(ValueError, match=r"could be 1234 or 1\.234"):
        read("a;b\n1,234;5\n").numbers("a")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\n", "it is empty"),
        ("a,b\n", "line 1: no row follows the header"),
        ("a,a\n1,2", "line 1: 2 columns are named 'a'"),
        ("a,b\n1,2\n3,4\n5,6,7", "line 4: 3 cells, where line 1 has 2"),
        ("a,b\n1,2,3\n4,5,6", "line 1: 2 cells, where line 2 has 3"),
        ('a,b\n1,"2\n3,4', "line 2: .*quotation mark"),
        ("a,b\n1,2\n3,4\n5,6,,x", "line 4: 4 cells, where line 1 has 2; delete the stray 'x'"),
        ("a,b\n1,2\n\nSecond site\na,b\n3,4", "line 5 is a second header"),
        ("a,b\n1,2\nb,a\n3,4", "line 3 is a second header"),
        ("1,oops\n2,3\n4,5", "line 1 could be a header or a row of data"),
    ],
)
def test_a_malformed_or_doubtful_table_is_refused(read, text, message):
    with pytest.raises(ValueError, match=f"people.csv: {message}"):
        read(text)


@pytest.mark.parametrize(
    ("text", "expected", "cells"),
    [
        ("k,a,b\n1,2,3\n,,\n\n#2,,\n# 3,,\n# a remark\n4,5,6\n", ["k"], ["1", "", "#2", "# 3", "4"]),
        ("k\ta\n\t\n1\t2\n", ["k"], ["", "1"]),
        (",,\n#2,,\n7,,\n1,2,3\n4,5,6\n", [], ["", "#2", "7", "1", "4"]),
        ('k\n\n1\n""\n#2\nk\n\n3\n', ["k"], ["", "1", "", "#2", "k", "", "3"]),
        ("city\nNew York\nSan Jose\nRome, Italy\n", ["city"], ["New York", "San Jose", "Rome, Italy"]),
        ("\n1\n\n2\n", [], ["", "1", "", "2"]),
    ],
)
def test_each_record_can_be_kept(read, text, expected, cells):
    assert read(text, expected=expected, keep_empty=True).text(0) == cells


def test_a_file_that_is_not_text_is_named_for_what_it_is(tmp_path):
    path = tmp_path / "people.csv"
    path.write_bytes(gzip.compress(CLEAN.encode()))
    assert len(read_table(path)) == 3
    with zipfile.ZipFile(path, "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(ValueError, match=r"it is a workbook.*save the table as CSV"):
        read_table(path)
    path.write_bytes(b"PAR1\x15\x04\x15\x80")
    with pytest.raises(ValueError, match="it is a Parquet"):
        read_table(path)
    path.write_bytes(CLEAN.encode("utf-16-le"))
    with pytest.raises(ValueError, match="give the encoding option"):
        read_table(path)


WORDS = st.text('ab#,;|"\n 1', max_size=6).map(str.strip)


@settings(max_examples=75)
@given(
    st.lists(st.tuples(st.floats(-1e18, 1e18), WORDS, st.integers(-99, 99)), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_whatever_the_csv_module_writes_reads_back(read, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("x", "word", "n"), *rows])
    found = read(text.getvalue(), decimal=".")
    assert list(zip(found.numbers("x"), found.text("word"), found.numbers("n"), strict=True)) == rows

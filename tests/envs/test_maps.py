import re

import gymnasium
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import envs
from envs.maps import MAX_CELLS, MAX_FILE_CHARACTERS

ROWS = ("####", "#.F#", "..##")
CLEAN = "####\n#.F#\n..##\n"

SAVED_AS = {
    "clean": CLEAN,
    "letter O": CLEAN.replace("#", "O"),
    "lower case": CLEAN.replace("#", "o").lower(),
    "no last newline": CLEAN.strip(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": "\ufeff" + CLEAN,
    "blank rows": "\n" + CLEAN.replace("\n", "\n \n"),
    "trailing blanks": CLEAN.replace("\n", " \t\u00a0\n"),
    "indented after the first line": CLEAN.replace("\n", "\n    "),
    "title": "Woods1\n" + CLEAN,
    "title as wide as the map": "Maze\n" + CLEAN,
    "comment and legend": f"# my first maze\n{CLEAN}\nF marks the food\n",
    "Markdown": f"```text\n{CLEAN}```\n",
    "spaces": "# # # #\n# . F #\n. . # #\n",
    "tabs": "#\t#\t#\t#\n#\t.\tF\t#\n.\t.\t#\t#\n",
    "commas": "#, #, #, #\n#, ., F, #\n., ., #, #\n",
    "spreadsheet": 'My maze;;;;;\n;;;;;\n;#;#;#;#;\n;#;.;"F";#;\n;.;.;#;#;\n',
}

REFUSED = {
    "empty file": ("", ": the map needs food"),
    "no food": ("..#\n", ": the map needs food"),
    "no empty cell": ("# #\n# F\n", ": the map needs food, written 'F', and an empty cell"),
    "ragged": ("My maze\n\n####\n#.F\n", ", line 4: this row is 3 wide but the first is 4 wide"),
    "start mark": ("####\n#SF.\n", ", line 2: unknown symbol 'S'"),
    "typo in the first row": ("##x#\n#.F#\n", ", line 1: unknown symbol 'x'"),
    "zeros in the first row": ("0000\n#.F#\n", ", line 1: unknown symbol '0'"),
    "blanks as floor": ("#####\n#  F#\n#####\n", ", line 2: a gap could be a separator or a cell"),
    "blank field": ("#,.,F\n#,,.,#\n", ", line 2: a gap could be"),
    "blank field at the edge": (",.,F\n#,.,\n", ", line 2: a gap could be"),
    "two maps": ("..F\nSecond map\n.F.\n", ", line 2: words belong above or below the map"),
    "remark after a row": ("#### the north wall\n#.F#\n", ", line 1: words belong above or below the map"),
    "sealed cell": ("\n#####\n#F#.#\n#####\n", ", line 3: cell 4 from the left cannot reach food"),
    "too many cells": ("F" + "." * MAX_CELLS, ": the map has 100,001 cells and the limit is 100,000"),
    "too long": (CLEAN + "\n" * MAX_FILE_CHARACTERS, ": the file is larger than the limit"),
}


def read(path, wrap=True):
    return gymnasium.make("lcs/Maze-v0", layout=path, wrap=wrap).unwrapped.grid


@pytest.fixture
def path(tmp_path):
    return tmp_path / "map.txt"


@pytest.mark.parametrize("form", SAVED_AS)
def test_map_reads_the_same_however_it_was_saved(path, form):
    path.write_bytes(SAVED_AS[form].encode())
    assert read(path) == ROWS


@pytest.mark.parametrize("fault", REFUSED)
def test_refusal_names_file_line_and_cause(path, fault):
    text, message = REFUSED[fault]
    path.write_text(text)
    with pytest.raises(ValueError, match=re.escape(f"{path}{message}")):
        read(path)


def test_other_encoding_is_refused(path):
    path.write_bytes(f"\nCafé\n{CLEAN}".encode("cp1252"))
    with pytest.raises(ValueError, match=r"map\.txt: .* in UTF-8: .* decode"):
        read(path)


def test_missing_file_or_folder_is_refused(path):
    for layout in (path, path.parent):
        with pytest.raises(ValueError, match=re.escape(f"{layout}: layout must be the path")):
            read(layout)


@pytest.mark.parametrize("layout", [None, 3, list(ROWS), CLEAN], ids=repr)
def test_layout_must_be_a_path(layout):
    with pytest.raises(ValueError, match="the path of a text map"):
        gymnasium.make("lcs/Maze-v0", layout=layout)


def test_wrap_decides_what_can_be_reached(path):
    path.write_text(".#F")
    assert gymnasium.make("lcs/Maze-v0", layout=path).unwrapped.mean_shortest_path == 1
    with pytest.raises(ValueError, match="line 1: cell 1 from the left cannot reach food"):
        gymnasium.make("lcs/Maze-v0", layout=path, wrap=False)


@given(
    rows=st.lists(st.text("#FQG", min_size=3, max_size=3), min_size=1, max_size=5),
    separator=st.sampled_from(["", " ", "  ", "\t", ",", ", ", ";"]),
    ending=st.sampled_from(["\n", "\r\n", " \n", "\n\n"]),
    case=st.sampled_from([str.upper, str.lower]),
)
def test_any_map_survives_any_mix_of_styles(tmp_path_factory, rows, separator, ending, case):
    rows = [f"{row}.F" for row in rows]
    text = case("A title\n" + ending.join(map(separator.join, rows)))
    path = tmp_path_factory.getbasetemp() / "styled-map.txt"
    path.write_bytes(text.encode())
    assert read(path) == tuple(rows)


@st.composite
def damaged_maps(draw):
    data = draw(st.sampled_from(list(SAVED_AS.values()))).encode()
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(data)))
        patch = draw(st.binary(max_size=2) | st.text('.#FOqg,;" \t\n`', max_size=4).map(str.encode))
        data = data[:at] + patch + data[at + draw(st.integers(0, 3)) :]
    return data


@settings(max_examples=100)
@given(data=damaged_maps() | st.binary() | st.text().map(str.encode), wrap=st.booleans())
def test_any_file_gives_a_playable_maze_or_a_message(tmp_path_factory, data, wrap):
    path = tmp_path_factory.getbasetemp() / "fuzzed-map.txt"
    path.write_bytes(data)
    try:
        rows = read(path, wrap)
    except ValueError as error:
        assert str(error).startswith(str(path))
        assert "\n" not in str(error)
    else:
        maze = envs.Maze(rows, wrap)
        assert maze.reset(seed=0)[0] in maze.observation_space
        assert maze.mean_shortest_path >= 1

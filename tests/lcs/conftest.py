import sys
import warnings

import pytest

from lcs.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run `lcs` in an empty folder, and return its error, its exit code or else its output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr("warnings.formatwarning", warnings.formatwarning)  # `main` replaces it

    def invoke(line):
        monkeypatch.setattr(sys, "argv", ["lcs", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code or capsys.readouterr().out

    return invoke


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """Keep the notes of trusted modules out of the user's own folder."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))

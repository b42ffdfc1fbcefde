import pytest

import lcs


@pytest.fixture
def written(tmp_path):
    def written(text, env=None):
        (tmp_path / "rules.txt").write_text(text)
        return lcs.read_rules(tmp_path / "rules.txt", env)

    return written

"""Which package may import which, and that the kernel cache follows edits."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# The layers of `lcs`, from the top. Every other module is a part. A layer imports only those below it.
LAYERS = [{"cli"}, {"sweep", "views", "analysis", "formats"}, {"agents", "classic", "training"}]


def imported(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def modules(package):
    for path in sorted((ROOT / package).rglob("*.py")):
        yield path.relative_to(ROOT).with_suffix("").parts, ast.parse(path.read_text(encoding="utf-8"))


def python(code, cwd=ROOT, path=ROOT, **variables):
    environment = os.environ | {"PYTHONPATH": str(path), "PYTHONDONTWRITEBYTECODE": "1", **variables}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    ("package", "barred"), [("ga", {"lcs", "envs", "gymnasium"}), ("envs", {"lcs", "ga"}), ("lcs", {"envs"})]
)
def test_packages_keep_apart(package, barred):
    for parts, tree in modules(package):
        if parts[:2] != ("lcs", "cli"):
            assert not barred & {name.split(".")[0] for name in imported(ast.walk(tree))}, parts


def test_dependencies_inside_lcs_point_one_way():
    """An agent's verbs, such as `save`, import a higher layer as they run; no module does so as it loads."""

    def depth(name):
        return next((place for place, layer in enumerate(LAYERS) if name in layer), len(LAYERS))

    for parts, tree in modules("lcs"):
        nodes = ast.walk(tree) if depth(parts[1]) == len(LAYERS) else tree.body
        for name in imported(nodes):
            if name.startswith("lcs.") and (parts[1], name.split(".")[1]) != ("rules", "views"):
                assert depth(name.split(".")[1]) >= depth(parts[1]), (parts, name)


def test_lcs_works_beside_a_projects_own_envs_folder(tmp_path):
    (tmp_path / "envs").mkdir()
    (tmp_path / "envs" / "__init__.py").write_text("raise ImportError('not ours')")
    assert python("import lcs; print(lcs.ClassifierSystem('CartPole-v1').learn(99).steps)", tmp_path) == "99"


def test_help_loads_nothing_heavy():
    code = "import sys, ga.cli, lcs.cli; print({'numpy', 'numba', 'gymnasium', 'textual'} & set(sys.modules))"
    assert python(code) == "set()"


def test_editing_a_kernel_recompiles_its_callers_in_other_files(tmp_path):
    shutil.copytree(ROOT / "ga", tmp_path / "ga")
    code = (
        "import numpy as np, ga.kernels.selection as s; print(s.tournament(np.zeros(9), 1, np.ones(1, 'u8')))"
    )
    options = {"cwd": tmp_path, "path": tmp_path, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert int(python(code, **options)) < 9
    assert list((tmp_path / "cache").rglob("*tournament*.nbc"))
    source = tmp_path / "ga" / "support" / "rng.py"
    source.write_text(source.read_text().replace("return int(uniform(rng) * bound)", "return 77"))
    assert python(code, **options) == "77"


def test_kernels_run_without_a_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    code = "import ga.support.rng; print(ga.support.rng.below(ga.support.rng.seeded(0), 1))"
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path / "file" / "cache")) == "0"

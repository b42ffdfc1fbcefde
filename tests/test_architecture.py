"""Which package may import which, and that the kernel cache follows edits."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).parents[1]
# The layers of `lcs`, from the top. Every other module is a part. A layer imports only those below it.
LAYERS = [
    ["cli"],
    ["sweep", "views.watch"],
    ["loading"],
    ["classifier_system", "classic"],
    ["learning_agent"],
    ["agent"],
    ["tables"],
    ["views"],
    ["formats"],
    ["compaction", "logs"],
    ["training"],
]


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


def test_dependencies_inside_lcs_point_downwards():
    def depth(parts):
        names = {parts[1], ".".join(parts[1:3])}
        return next((place for place, layer in enumerate(LAYERS) if names & set(layer)), len(LAYERS))

    for parts, tree in modules("lcs"):
        for name in imported(ast.walk(tree)):
            assert name != "lcs", parts  # its public names come from every layer
            if name.startswith("lcs."):
                assert depth(name.split(".")) >= depth(parts), (parts, name)


@pytest.mark.parametrize("package", ["lcs", "envs", "ga"])
def test_no_imports_run_in_a_circle(package):
    """Those inside functions count, and those that only the type checker reads."""
    trees = {".".join(parts).removesuffix(".__init__"): tree for parts, tree in modules(package)}
    graph = nx.DiGraph(
        (module, name if name in trees else name.rpartition(".")[0])
        for module, tree in trees.items()
        for name in imported(ast.walk(tree))
    )
    assert [circle for circle in nx.strongly_connected_components(graph) if len(circle) > 1] == []


def test_lcs_works_beside_a_projects_own_envs_folder(tmp_path):
    (tmp_path / "envs").mkdir()
    (tmp_path / "envs" / "__init__.py").write_text("raise ImportError('not ours')")
    assert python("import lcs; print(lcs.ClassifierSystem('CartPole-v1').learn(99).steps)", tmp_path) == "99"


def test_help_loads_nothing_heavy():
    code = "import sys, ga.cli, lcs.cli; print({'numpy', 'numba', 'gymnasium', 'textual'} & set(sys.modules))"
    assert python(code) == "set()"


@pytest.mark.slow
def test_editing_a_kernel_recompiles_its_callers_in_other_files(tmp_path):
    shutil.copytree(ROOT / "ga", tmp_path / "ga")
    code = "import numpy as np, ga; print(*ga.Tournament(1).select(np.zeros(9), 1, None, np.ones(1, 'u8')))"
    options = {"cwd": tmp_path, "path": tmp_path, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert int(python(code, **options)) < 9
    assert list((tmp_path / "cache").rglob("*tournament*.nbc"))
    source = tmp_path / "ga" / "kernels" / "__init__.py"
    source.write_text(source.read_text().replace("return int(uniform(rng) * bound)", "return 77"))
    assert python(code, **options) == "77"


def test_kernels_run_without_a_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    code = "import ga.kernels; print(ga.kernels.below(ga.kernels.seeded(0), 1))"
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path / "file" / "cache")) == "0"

import functools
import shutil
from dataclasses import replace

import gymnasium
import numpy as np
import pytest

import lcs
from lcs.sweep import run_sweep
from lcs.sweep.grid import code_name, fingerprint


def test_a_run_in_many_jobs_is_a_plain_unbroken_run(sweep):
    (run,) = sweep(envs="CartPole-v1", seeds=[7], settings={"learning_rate": 0.2}).runs
    agent = lcs.ClassifierSystem("CartPole-v1", seed=7, learning_rate=0.2).learn(3_000)
    saved = lcs.load(run.file)
    assert not [name for name in np.load(run.file) if name.startswith(("steps", "learner"))]
    assert list(saved.history) == list(agent.history)
    assert np.array_equal(saved.policy.bids, agent.policy.bids)
    for player in (agent, saved):
        result = lcs.evaluate(player, episodes=5, seed=7)
        assert (run.score.mean_return, run.score.mean_length) == (result.mean, result.lengths.mean())


def test_every_combination_is_run_in_order(sweep):
    settings = [{"learning_rate": np.array([0.1, 0.2]), "memory": 1}, {}]
    result = sweep(steps=100, env_args={"prize": [1, 2]}, settings=settings, agents=[lcs.ClassifierSystem])
    labels = ["learning_rate=0.1 memory=1", "learning_rate=0.2 memory=1", ""]
    assert [str(run) for run in result.runs] == [
        f"{f'ClassifierSystem {label}'.strip()} on Walk-v0 prize={prize}, seed {seed}"
        for prize in (1, 2)
        for label in labels
        for seed in (0, 1)
    ]
    assert [len(summary.scores) for summary in result.summaries] == [2] * 6


def test_a_restart_runs_only_what_is_new(sweep, scores):
    first, fresh = sweep(steps=500), []
    second = sweep(steps=500, seeds=3, callback=fresh.append)
    assert [run.seed for run in fresh] == [2]
    assert scores(second)[:2] == scores(first)


def test_runs_that_differ_in_anything_are_not_confused(sweep, walk):
    spec = gymnasium.spec(walk)
    variants = [
        {},
        {"steps": 101},
        {"settings": {"discount": 0.9}},
        {"settings": {"levels": 8}},
        {"env_args": {"prize": 2}},
        {"envs": replace(spec, kwargs={"prize": 3})},
        {"envs": replace(spec, max_episode_steps=7)},
    ]
    fresh = []
    for variant in variants:
        sweep(**{"steps": 100, "seeds": 1, "callback": fresh.append} | variant)
    assert len({run.file for run in fresh}) == len(variants)


def test_an_edited_map_makes_a_new_run(sweep, tmp_path):
    layout, lengths = tmp_path / "map.txt", []
    for picture in ("####\n#.F#\n####", "######\n#...F#\n######"):
        layout.write_text(picture)
        result = sweep(envs="envs:lcs/Maze-v0", env_args={"layout": str(layout)}, seeds=1, episodes=20)
        lengths.append(result.summaries[0].lengths.mean)
    assert lengths[0] == 1 < lengths[1]


def test_a_map_travels_to_workers_that_lack_it(sweep, tmp_path):
    layout = tmp_path / "map.txt"
    layout.write_text("####\n#.F#\n####")
    result = sweep(
        envs="envs:lcs/Maze-v0",
        env_args={"layout": layout},
        steps=500,
        callback=lambda run: layout.unlink(missing_ok=True),
    )
    assert [run.score.mean_return for run in result.runs] == [1000, 1000]


def test_other_episodes_score_again_without_training(sweep, walk):
    (run,) = sweep(steps=500, seeds=1).runs
    history = list(lcs.load(run.file).history)
    (again,) = sweep(steps=500, seeds=1, episodes=9).runs
    agent = lcs.load(again.file)
    assert (again.file, list(agent.history)) == (run.file, history)
    assert again.score.mean_return == lcs.evaluate(agent, walk, 9, seed=0).mean != run.score.mean_return


def test_fingerprints_ignore_order_and_nothing_else():
    assert fingerprint({"a": 1, "b": {"x", "y"}}) == fingerprint({"b": {"y", "x"}, "a": np.int64(1)})
    long, other = np.zeros(5_000), np.zeros(5_000)
    other[2_500] = 1
    partials = [code_name(functools.partial(round, ndigits=n)) for n in (1, 2)]
    values = [1, "1", True, None, [1], {1: 2}, {"1": 2}, long, other, *partials]
    assert len(set(map(fingerprint, values))) == len(values)


def test_a_failed_run_spares_the_others_and_resumes_exactly(sweep, trap, scores):
    folder = trap("raise")
    options = {"env_args": {"trap": [folder, None]}, "seeds": 1}
    broken, whole = sweep(**options).runs
    assert (broken.score, broken.error) == (None, "RuntimeError: the [bold]simulator broke")
    assert "in spring" in broken.file.with_suffix(".error.txt").read_text()
    assert lcs.load(broken.file).steps > 0
    (folder / "fault").unlink()
    assert scores(sweep(**options)) == [whole.score] * 2
    assert not broken.file.with_suffix(".error.txt").exists()


def test_an_interrupted_run_goes_on_from_its_checkpoint(sweep, trap, tmp_path, scores):
    folder = trap("interrupt")
    with pytest.raises(KeyboardInterrupt):
        sweep(env_args={"trap": folder})
    (file,) = (tmp_path / "runs").glob("*.lcs")
    partial = lcs.load(file)
    assert 0 < partial.steps < 3_000
    partial.history.longest = 12_345  # a mark that a run from the start would not have
    partial.save(file, checkpoint=True)
    (folder / "fault").unlink()
    assert scores(sweep(env_args={"trap": folder})) == scores(sweep("unbroken"))
    assert lcs.load(file).history.longest == 12_345


@pytest.mark.parametrize("text", ["", "[]", '{"score": {"mean_return": 1}}'])
def test_a_damaged_score_is_named(sweep, text):
    (run,) = sweep(steps=100, seeds=1).runs
    run.file.with_suffix(".score-5.json").write_text(text)
    with pytest.raises(ValueError, match=r"score-5\.json is damaged"):
        sweep(steps=100, seeds=1)


def test_a_cut_or_swapped_checkpoint_fails_its_run(sweep):
    first, second = sweep(steps=100).runs
    shutil.copy(first.file, second.file)
    first.file.write_bytes(first.file.read_bytes()[:100])
    cut, swapped = sweep(steps=100, episodes=6).failures
    assert "cut short" in cut.error
    assert "another run" in swapped.error


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"envs": ["Walk-v0", "CartPol-v1"]}, "Did you mean: `CartPole`"),
        ({"envs": []}, "envs must have from 1"),
        ({"envs": gymnasium.Env()}, "give an id or an EnvSpec"),
        ({"envs": ["Walk-v0", "Walk-v0"]}, "twice"),
        ({"envs": "FrozenLake-v1", "env_args": {"map_name": "5x5"}}, "KeyError"),
        ({"env_args": {"price": 1}}, "price"),
        ({"env_args": {"prize": lambda: 1}}, "cannot recognise"),
        ({"agents": "Classifiersystem"}, "did you mean 'ClassifierSystem'"),
        ({"agents": type("ClassifierSystem", (lcs.ClassifierSystem,), {})}, "come back from checkpoints"),
        ({"settings": {"learning_rat": 0.1}}, "did you mean 'learning_rate'"),
        ({"settings": {"learning_rate": [0.1, 7]}}, "learning_rate=7 on Walk-v0: learning_rate must be"),
        ({"settings": {"learning_rate": []}}, "learning_rate must have from 1"),
        ({"settings": {"seed": 1}}, "seed cannot be a setting"),
        ({"settings": "memory=1"}, "must map names"),
        ({"settings": dict.fromkeys("abcdefghijkl", range(100))}, "the limit is 100,000"),
        ({"seeds": range(10**30)}, "seeds must have from 1 to 100,000"),
        ({"seeds": [1, 1]}, "twice"),
        ({"seeds": [-1]}, "a seed must be"),
        ({"seeds": 0}, "seeds must be"),
        ({"steps": 0}, "steps must be"),
        ({"episodes": 0}, "episodes must be"),
        ({"workers": 0}, "workers"),
        ({"workers": "many"}, "Dask address"),
    ],
)
def test_mistakes_are_reported_before_any_run(sweep, tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        sweep(**options)
    assert not list(tmp_path.glob("runs/*"))


def test_a_folder_that_cannot_be_made_is_reported(walk, tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(OSError, match="cannot make the folder"):
        run_sweep(walk, steps=100, folder=tmp_path / "taken")

"""Runs that release 0.1.0 left in a folder. It keyed them by every parameter, defaults included."""

import math
from dataclasses import make_dataclass
from pathlib import Path

from ga.support.archive import read_archive
from lcs.agents.loading import load
from lcs.sweep.fingerprint import fingerprint
from lcs.sweep.grid import Combination, Run
from lcs.sweep.leg import Score
from lcs.training.evaluation import evaluate


def earlier_key(combination: Combination, agent_file: Path) -> str | None:
    """Return the key that 0.1.0 gave the combination, if its defaults were those in the file."""
    try:
        with read_archive(agent_file, "holland-lcs agent", 1) as archive:
            saved = archive.header["learning"]
            kind = "Market" if combination.agent == "ClassifierSystem" else combination.agent
            parameters = make_dataclass(f"{kind}Parameters", saved["parameters"])(**saved["parameters"])
            built = combination.agent, parameters, saved["keep_best"], saved["levels"]
    except ValueError:
        return None
    digests = {name: file.digest for name, file in combination.files.items()}
    return fingerprint([combination.task.identity(), built, combination.settings, digests, combination.steps])


def scores_as_before(run: Run, agent_file: Path, score: Score, episodes: int) -> bool:
    """Score an agent again, since it has no record of steps. A score that never repeats shows nothing."""

    def again() -> float:
        with run.combination.task.open() as env:
            return evaluate(load(agent_file), env, episodes, run.seed).mean

    return bool(score.capped) or math.isclose(mean := again(), score.mean_return) or mean != again()

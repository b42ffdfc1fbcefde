"""A sweep's folder, which only the client touches: each run's agent, and its score or its last error."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ga.support.checks import check_integer, check_number
from ga.support.files import PathLike, check_writable, replacing
from lcs.sweep.grid import Combination, Run
from lcs.sweep.leg import CURVE_POINTS, Leg, Score
from lcs.sweep.version1 import earlier_key, scores_as_before
from lcs.sweep.witness import Witness


class Folder:
    """Files are named after a run's key, so sweeps can share a folder, and then share their common runs."""

    def __init__(self, path: PathLike, episodes: int) -> None:
        self._path, self._episodes = Path(path), episodes
        try:
            self._path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise type(error)(f"cannot make the folder {self._path}: {error.strerror}") from None
        check_writable(self._path / "runs")
        self._stems: dict[str, str] = {}
        self._found = {file.name.rpartition("-")[0]: file for file in self._path.glob("*.lcs")}

    def agent_file(self, run: Run) -> Path:
        return self._file(run, "lcs")

    def checkpoint(self, run: Run) -> bytes | None:
        file = self.agent_file(run)
        return file.read_bytes() if file.exists() else None

    def score(self, run: Run) -> Score | None:
        file = self._score_file(run)
        if not file.exists():
            return None
        try:
            return _checked(Score(**json.loads(file.read_bytes())["score"]))
        except (ValueError, TypeError, LookupError, RecursionError, OverflowError):
            raise ValueError(f"{file} is damaged: delete it, and its run will be scored again") from None

    def check_unedited(self, runs: Sequence[Run]) -> None:
        """Refuse to go on from runs that were trained in an environment which now behaves differently."""
        rescored = set()
        for run in (run for run in runs if self.agent_file(run).exists()):
            task, holds = run.combination.task, True
            if witness := self._witness(run):
                holds = witness.holds(task)
            elif task.identity() not in rescored and (score := self.score(run)):
                rescored.add(task.identity())
                holds = scores_as_before(run, self.agent_file(run), score, self._episodes)
            if not holds:
                raise ValueError(
                    f"{run.combination.env_label} has changed since {self.agent_file(run)} was trained: "
                    "give the sweep a new folder (--out), or delete that environment's runs from this one"
                )

    def keep(self, run: Run, leg: Leg) -> None:
        """Write what a leg brought. The score comes last, as it marks the run finished."""
        error_file = self._file(run, "error.txt")
        if leg.checkpoint is None:
            _write(error_file, f"{run}\n\n{leg.traceback}".encode(errors="backslashreplace"))
            return
        self._note_earlier_key(run.combination)
        if leg.witness is not None:
            _write(self._file(run, "steps.json"), json.dumps(leg.witness).encode(), private=True)
        _write(self.agent_file(run), leg.checkpoint, private=True)
        error_file.unlink(missing_ok=True)
        if leg.score is not None:
            record = {"run": str(run), "steps": leg.steps, "score": asdict(leg.score)}
            _write(self._score_file(run), json.dumps(record).encode())

    def _score_file(self, run: Run) -> Path:
        return self._file(run, f"score-{self._episodes}.json")

    def _witness(self, run: Run) -> Witness | None:
        file = self._file(run, "steps.json")
        try:
            calls, answers, source = json.loads(file.read_bytes())
            return Witness(
                [(kind, value) for kind, value in calls], [[*map(float, a)] for a in answers], source
            )
        except FileNotFoundError:
            return None
        except (ValueError, TypeError, RecursionError):
            raise ValueError(f"{file} is damaged: delete it, and the sweep will go on") from None

    def _file(self, run: Run, suffix: str) -> Path:
        combination = run.combination
        if combination.key not in self._stems:
            self._stems[combination.key] = _stem(combination, self._key_here(combination))
        return self._path / f"{self._stems[combination.key]}-{run.seed}.{suffix}"

    def _key_here(self, combination: Combination) -> str:
        """Return the combination's key, or the one under which release 0.1.0 kept its runs here."""
        if (note := self._note(combination)).exists():
            return re.sub("[^0-9a-f]", "", note.read_text("latin-1"))[:16]
        if _stem(combination, combination.key) not in self._found:
            prefix = _stem(combination, "")
            for stem, file in self._found.items():
                if stem.startswith(prefix) and stem.removeprefix(prefix) == earlier_key(combination, file):
                    return stem.removeprefix(prefix)
        return combination.key

    def _note_earlier_key(self, combination: Combination) -> None:
        """Write down an earlier key, which cannot be worked out from a checkpoint of this release."""
        key = self._stems[combination.key].rpartition("-")[2]
        if key != combination.key and not self._note(combination).exists():
            _write(self._note(combination), key.encode())

    def _note(self, combination: Combination) -> Path:
        return self._path / f"{_stem(combination, combination.key)}.earlier.txt"


def _stem(combination: Combination, key: str) -> str:
    env = re.sub(r"[^\w-]", "_", combination.task.spec.id.split("/")[-1], flags=re.ASCII)[:60]
    return f"{env}-{combination.agent}-{key}"


def _checked(score: Score) -> Score:
    curves = score.training_returns, score.training_lengths
    for number in (score.mean_return, score.mean_length, score.capped, score.rules, *curves[0], *curves[1]):
        check_number("a score", number)
    for curve in curves:
        check_integer("a curve's length", len(curve), CURVE_POINTS, CURVE_POINTS)
    return score


def _write(path: Path, content: bytes, *, private: bool = False) -> None:
    with replacing(path, private=private) as file:
        file.write(content)

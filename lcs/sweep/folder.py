"""A sweep's folder, which only the client touches: each run's agent, and its score or its last error."""

import json
import re
from dataclasses import asdict
from pathlib import Path

from ga.support.checks import check_integer, check_number
from ga.support.files import PathLike, check_writable, replacing
from lcs.sweep.grid import Run
from lcs.sweep.leg import CURVE_POINTS, Leg, Score


class Folder:
    """Files are named after a run's key, so sweeps can share a folder, and then share their common runs."""

    def __init__(self, path: PathLike, episodes: int) -> None:
        self._path, self._episodes = Path(path), episodes
        try:
            self._path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise type(error)(f"cannot make the folder {self._path}: {error.strerror}") from None
        check_writable(self._path / "runs")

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

    def keep(self, run: Run, leg: Leg) -> None:
        """Write what a leg brought. The score comes last, as it marks the run finished."""
        error_file = self._file(run, "error.txt")
        if leg.checkpoint is None:
            _write(error_file, f"{run}\n\n{leg.traceback}".encode(errors="backslashreplace"))
            return
        _write(self.agent_file(run), leg.checkpoint)
        error_file.unlink(missing_ok=True)
        if leg.score is not None:
            record = {"run": str(run), "steps": leg.steps, "score": asdict(leg.score)}
            _write(self._score_file(run), json.dumps(record).encode())

    def _score_file(self, run: Run) -> Path:
        return self._file(run, f"score-{self._episodes}.json")

    def _file(self, run: Run, suffix: str) -> Path:
        combination = run.combination
        env = re.sub(r"[^\w-]", "_", combination.task.spec.id.split("/")[-1], flags=re.ASCII)[:60]
        return self._path / f"{env}-{combination.agent}-{combination.key}-{run.seed}.{suffix}"


def _checked(score: Score) -> Score:
    curves = score.training_returns, score.training_lengths
    for number in (score.mean_return, score.mean_length, score.capped, score.rules, *curves[0], *curves[1]):
        check_number("a score", number)
    for curve in curves:
        check_integer("a curve's length", len(curve), CURVE_POINTS, CURVE_POINTS)
    return score


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)

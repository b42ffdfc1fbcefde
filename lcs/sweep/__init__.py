"""Sweeps: every combination of environments, agents and settings, trained and scored once for each seed."""

from lcs.sweep.results import RunResult, Summary, SweepResult
from lcs.sweep.runner import run_sweep
from lcs.training.evaluation import Interval

__all__ = ["Interval", "RunResult", "Summary", "SweepResult", "run_sweep"]

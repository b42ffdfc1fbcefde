"""Sweeps: every combination of environments, agents and settings, trained and scored once for each seed."""

from lcs.sweep.intervals import Interval
from lcs.sweep.results import SweepResult
from lcs.sweep.runner import run_sweep
from lcs.sweep.summary import RunResult, Summary

__all__ = ["Interval", "RunResult", "Summary", "SweepResult", "run_sweep"]

"""Experiments: the one runner, its store, and results files."""

from workbench.runs.inspection import Inspection
from workbench.runs.loading import load_run, run_of_predictions
from workbench.runs.questions import run_questions
from workbench.runs.run import Result, Run
from workbench.runs.store import list_runs

__all__ = ["Inspection", "Result", "Run", "list_runs", "load_run", "run_of_predictions", "run_questions"]

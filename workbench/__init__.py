"""A notebook-first workbench for text-to-SQL reasoning.

The names below are the public surface. Everything in the subpackages is internal and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from workbench.errors import ModelError as ModelError
from workbench.errors import QueryError as QueryError
from workbench.errors import WorkbenchError as WorkbenchError

if TYPE_CHECKING:
    from workbench.captioning.captions import caption as caption
    from workbench.database import Database as Database
    from workbench.datasets import load_dataset as load_dataset
    from workbench.dialogue.conversation import Conversation as Conversation
    from workbench.dialogue.finetuning import finetune as finetune
    from workbench.models import Reply as Reply
    from workbench.models import Request as Request
    from workbench.models import Watch as Watch
    from workbench.plots.causes import plot_causes as plot_causes
    from workbench.plots.graphs import plot_tree as plot_tree
    from workbench.plots.runs import plot_runs as plot_runs
    from workbench.plots.sweeps import plot_sweep as plot_sweep
    from workbench.plots.training import plot_training as plot_training
    from workbench.prompting import Answer as Answer
    from workbench.prompting import Step as Step
    from workbench.prompting import annotate as annotate
    from workbench.prompting import ask as ask
    from workbench.prompting import extract_sql as extract_sql
    from workbench.prompting import intercol as intercol
    from workbench.retrieval.retriever import Retriever as Retriever
    from workbench.runs import Inspection as Inspection
    from workbench.runs import list_runs as list_runs
    from workbench.runs import load_run as load_run
    from workbench.runs import run_of_predictions as run_of_predictions
    from workbench.runs import run_questions as run_questions
    from workbench.runs.caption_sets import CaptionSet as CaptionSet
    from workbench.runs.captions import run_captions as run_captions
    from workbench.runs.published import published as published
    from workbench.runs.sweeps import Sweep as Sweep
    from workbench.runs.table import tabulate_runs as tabulate_runs
    from workbench.scoring import judge as judge
    from workbench.scoring.counterexamples import counterexample as counterexample
    from workbench.scoring.diagnosis import diagnose as diagnose
    from workbench.scoring.scores import score as score
    from workbench.scoring.statistics import compare_runs as compare_runs
    from workbench.scoring.summaries import summarize as summarize
    from workbench.widgets.chat import Chat as Chat
    from workbench.widgets.explorer import GraphExplorer as GraphExplorer
    from workbench.widgets.inspector import Inspector as Inspector
    from workbench.widgets.lesson import Lesson as Lesson
    from workbench.widgets.review import CaptionReview as CaptionReview
    from workbench.widgets.studio import Studio as Studio
    from workbench.widgets.sweeps import SweepRunner as SweepRunner

# Each name is imported on first use, which keeps `import workbench` quick.
_MODULE_OF = {
    "Database": "database",
    **dict.fromkeys(("Reply", "Request", "Watch"), "models"),
    **dict.fromkeys(("Answer", "Step", "annotate", "ask", "extract_sql", "intercol"), "prompting"),
    "load_dataset": "datasets",
    "Studio": "widgets.studio",
    "judge": "scoring",
    "compare_runs": "scoring.statistics",
    "list_runs": "runs",
    "load_run": "runs",
    "tabulate_runs": "runs.table",
    "plot_runs": "plots.runs",
    "run_of_predictions": "runs",
    "run_questions": "runs",
    "counterexample": "scoring.counterexamples",
    "diagnose": "scoring.diagnosis",
    "score": "scoring.scores",
    "summarize": "scoring.summaries",
    "Inspection": "runs",
    "Inspector": "widgets.inspector",
    "plot_causes": "plots.causes",
    "Retriever": "retrieval.retriever",
    "caption": "captioning.captions",
    "run_captions": "runs.captions",
    "Sweep": "runs.sweeps",
    "Conversation": "dialogue.conversation",
    "CaptionSet": "runs.caption_sets",
    "finetune": "dialogue.finetuning",
    "published": "runs.published",
    "plot_sweep": "plots.sweeps",
    "plot_training": "plots.training",
    "plot_tree": "plots.graphs",
    "GraphExplorer": "widgets.explorer",
    "Chat": "widgets.chat",
    "CaptionReview": "widgets.review",
    "SweepRunner": "widgets.sweeps",
    "Lesson": "widgets.lesson",
}

__all__ = ["ModelError", "QueryError", "WorkbenchError"]
__all__.extend(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    return getattr(import_module(f"workbench.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)

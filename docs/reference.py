"""Writes the part of reference.md that lists the public names and commands: python docs/reference.py"""

import dataclasses
import inspect
import pkgutil
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import typer

import workbench as wb
from workbench.cli import app

PAGE = Path(__file__).with_suffix(".md")
START, END = "<!-- Written by docs/reference.py from here -->\n", "<!-- to here -->\n"

# A name with a dot is a value that a function gives back. An exported name that is not listed goes under "Other names".
TOPICS = {
    "Databases and data sets": "Database load_dataset datasets.Dataset datasets.Example",
    "Asking, and writing a method": "ask Answer Step Task prepare methods extract_sql read_steps annotate intercol",
    "Traces and stages": "methods.trace.Trace methods.transcript.Transcript stages best_of_n",
    "Models": "load_model Reply Request Watch",
    "Scoring": "judge metrics.verdicts.Verdict score summarize",
    "Diagnosing": "diagnose diagnosis.repairs.Diagnosis counterexample diagnosis.counterexamples.Counterexample "
    "compare_runs Inspection",
    "Runs and sweeps": "run_questions run_of_predictions runs.run.Run runs.result.Result load_run list_runs name_run "
    "delete_run tabulate_runs Sweep published",
    "Teaching": "Lesson course.exercises.Feedback",
    "Retrieval and captions": "Retriever caption run_captions CaptionSet",
    "Conversations": "Conversation dialogue.turns.Turn finetune",
    "Widgets": "Studio Inspector SweepRunner Chat GraphExplorer CaptionReview "
    "MethodPicker StepEditor SqlEditor TreeView",
    "Figures": "plot_runs plot_stages plot_best_of_n plot_sweep plot_causes plot_tree plot_training",
    "Errors": "WorkbenchError QueryError ModelError",
}
_OF_A_WIDGETS_PAGE = ("on_", "act", "render", "refresh", "html", "stream")


def generated() -> str:
    topics = {title: names.split() for title, names in TOPICS.items()}
    topics["Other names"] = [name for name in wb.__all__ if not any(name in names for names in topics.values())]
    parts = []
    for title, names in topics.items():
        entries = [entry for name in names if "." in name or name in wb.__all__ for entry in described(name)]
        parts += [f"## {title}", *entries] if entries else []
    return "\n\n".join([*parts, "## Commands", *commands(typer.main.get_command(app), "workbench")]) + "\n"


def described(name: str) -> Iterator[str]:
    if name == "methods":
        for own, function in [*wb.methods.METHODS.items(), ("vote", wb.methods.vote)]:
            yield entry(f"wb.methods.{own}", call(f"wb.methods.{own}", function), function)
        return
    value, is_exported = pkgutil.resolve_name(f"workbench.{name}"), "." not in name
    title = f"wb.{name}" if is_exported else value.__name__
    is_made_by_users = is_exported and name != "Answer" and not name.endswith("Error")
    yield entry(title, call(title, value) if is_made_by_users else "", value)
    if inspect.isclass(value) and (listed := "\n".join(members(value, has_call=is_made_by_users))):
        yield listed


def entry(title: str, signature: str, value: Any) -> str:
    return "\n\n".join(filter(None, [f"### `{title}`", signature and f"```py\n{signature}\n```", words(value)]))


def members(kind: type, has_call: bool) -> Iterator[str]:
    ours = [base for base in kind.__mro__ if base.__module__.startswith("workbench")]
    is_widget = hasattr(kind, "class_trait_names")
    own = {name: value for base in reversed(ours[:1] if is_widget else ours) for name, value in vars(base).items()}
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    own = {name: value for name, value in own.items() if name not in fields}
    fields = [] if has_call else fields
    fields += [name for name in own if is_widget and name in kind.class_trait_names()]
    properties = {name: value for name, value in own.items() if isinstance(value, property | cached_property)}
    fields += [name for name, value in properties.items() if not words(value)]
    if fields := [name for name in fields if name[0] != "_"]:
        yield f"- It has {', '.join(f'`{name}`' for name in fields)}."
    for name, value in own.items():
        if name[0] == "_" or name in fields or (is_widget and name.startswith(_OF_A_WIDGETS_PAGE)):
            continue
        if name in properties or inspect.isfunction(value) or isinstance(value, classmethod | staticmethod):
            shown = f".{name}" if name in properties else call(f".{name}", getattr(kind, name), width=None)
            yield f"- `{shown}`: {' '.join(words(value).split())}".removesuffix(": ")


def call(name: str, function: Any, width: int | None = 100) -> str:
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    bare = [each.replace(annotation=each.empty, default=_Default.of(each.default)) for each in parameters]
    text = f"{name}{inspect.Signature(bare)}"
    return re.sub(rf"(.{{1,{width}}}(?:,|$))(?: |$)", "\\1\n    ", text).rstrip() if width else text


class _Default(str):
    @classmethod
    def of(cls, value: Any) -> Any:
        is_plain = value is inspect.Parameter.empty or isinstance(value, str | int | float | tuple | None)
        return value if is_plain else cls("...")

    def __repr__(self) -> str:
        return self[:]


def words(value: Any) -> str:
    text = inspect.cleandoc(value.__doc__ or "")
    is_made_up = inspect.isclass(value) and text.startswith(f"{value.__name__}(")  # by dataclass
    return "" if is_made_up else text.partition(">>>")[0].strip()


def commands(command: Any, name: str) -> Iterator[str]:
    own = [each for each in command.params if not getattr(each, "hidden", False)]
    if own or not hasattr(command, "commands"):
        shown = ["/".join(each.opts[:1] + each.secondary_opts) for each in own]
        shown = [word if word.startswith("-") else word.upper() for word in shown]
        line = " ".join(word if each.required else f"[{word}]" for word, each in zip(shown, own, strict=True))
        yield f"`{name} {line}`".replace(" `", "`") + "\\\n" + " ".join((command.help or "").split())
    for word, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{name} {word}")


def page() -> str:
    text = PAGE.read_text(encoding="utf-8")
    return f"{text.partition(START)[0]}{START}\n{generated()}\n{END}{text.partition(END)[2]}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

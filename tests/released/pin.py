"""Writes what a release promises: its names and flags, and files as it stores them.

Run `python -m tests.released.pin COMMIT` with that release installed. What it wrote is never edited.
"""

import dataclasses
import inspect
import json
import os
import shutil
import sys
from pathlib import Path

import typer

import workbench as wb
from tests.fakes import ScriptedServer, chat_chunks
from workbench.cli import app

HERE = Path(__file__).parent
# Users get these values from us, and do not make them.
GIVEN_TO_THE_USER = ("Answer", "Task")
SERVED = "openai-completions:scripted"
QUESTION = "How many products are there?"


def values():
    """One of each value that an exported function gives back."""
    data = wb.load_dataset("teaching")
    example, db = data[3], data.database(data[3].db_id)
    queries = "SELECT name FROM product", "SELECT category FROM product", data.database("outdoor_shop")
    run = wb.load_run("teaching/qdecomp_intercol")
    dialogue = wb.load_dataset("teaching-dialogues")
    return {
        "a data set": data,
        "an example": example,
        "a database": db,
        "an answer": wb.ask(example.question, db),
        "a demonstration": wb.annotate(example.question, example.sql, db),
        "a verdict": wb.judge(*queries),
        "a diagnosis": wb.diagnose(*queries),
        "a counter-example": wb.counterexample(*queries),
        "a run": run,
        "a result": run.results[0],
        "a comparison": wb.compare_runs(run.frame(), run.frame()),
        "a turn": wb.Conversation(dialogue.database(dialogue[0].db_id)).say(dialogue[0].question),
    }


def parameters(function):
    def default(each):
        is_plain = isinstance(each.default, str | int | float | tuple | None)
        return "required" if each.default is each.empty else repr(each.default) if is_plain else "optional"

    return [[each.name, each.kind.name, default(each)] for each in inspect.signature(function).parameters.values()]


def members(kind):
    """A widget's `on_...` and `render` are how its page calls it, and are no part of the surface."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("workbench")]
    names = {name for base in ours for name in vars(base)}
    names |= {field.name for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    internal = ("_", "on_", "act", "render", "refresh", "html", "stream") if hasattr(kind, "model_id") else "_"
    return sorted(name for name in names if not name.startswith(internal))


def surface():
    found = {}
    owners = {name: getattr(wb, name) for name in wb.__all__} | values()
    for name, owner in owners.items():
        is_signed = inspect.isfunction(owner) or (inspect.isclass(owner) and not issubclass(owner, Exception))
        is_signed &= name not in GIVEN_TO_THE_USER
        found[name] = parameters(owner) if is_signed else None
        kind = owner if inspect.isclass(owner) else type(owner)
        attributes = [each for each in vars(owner) if each[0] != "_"] if name not in wb.__all__ else []
        for member in [*members(kind), *attributes]:
            value = getattr(kind, member, None)
            found[f"{name}.{member}"] = parameters(value) if inspect.isfunction(value) else None
    return found


def flags(command=None, name="workbench"):
    command = command or typer.main.get_command(app)
    found = {name: sorted(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}
    for sub_name, sub_command in getattr(command, "commands", {}).items():
        found |= flags(sub_command, f"{name} {sub_name}")
    return found


def mine(task, model):
    return wb.extract_sql(model(f"{task.schema}{task.question}").text)


def length(example, prediction, db):
    return len(prediction)


def store_things(folder):
    """Gives what the test must find again."""
    os.environ["WORKBENCH_HOME"] = str(folder)
    run = wb.run_questions("teaching", sample=8, method="qdecomp_intercol")
    wb.Inspection(run).label(run.results[0].index, "wrong gold", "Née à Zürich,\nsecond line")
    wb.Inspection(run).correct_gold(run.results[1].index, "SELECT 1")
    run.export(folder / "results.json")
    os.system(f"{sys.executable} -m workbench run import teaching-train-30/caption-set-3b")
    captions = wb.CaptionSet("teaching-train-30/caption-set-3b")
    captions.rate(captions.run.results[0].index, "first rater", "full consistency")

    dialogues = wb.load_dataset("teaching-dialogues")
    turns = dialogues.dialogues[0]
    conversation = wb.Conversation(dialogues.database(turns[0].db_id), threshold=0)
    said = [conversation.say(turn.question).sql for turn in turns]
    conversation.save(folder / "conversation.json")

    with ScriptedServer() as server:
        server.respond = lambda body: (200, chat_chunks("SELECT count(*) FROM product", logprob=-0.5))
        os.environ["OPENAI_BASE_URL"] = server.url
        wb.ask(QUESTION, wb.load_dataset("teaching").database("outdoor_shop"), "standard", SERVED)
        own = wb.run_questions("teaching", sample=3, method=mine, model=SERVED, metrics=[length], name="own")
        wb.Inspection(own).label(own.results[0].index, note="kept")
    results = [[each.index, each.prediction, each.verdicts, each.prompt[-80:]] for each in run.results]
    return {"run": run.id, "results": results, "captions": captions.run.id, "said": said, "server": server.url}


def write(path, content):
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(value)}" for name, value in content.items())
    path.write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    release = HERE / sys.argv[1]
    release.mkdir()
    write(release / "expected.json", store_things(release / "home"))
    write(release / "surface.json", surface())
    write(release / "flags.json", flags())
    for cache in ("locks", "suites"):
        shutil.rmtree(release / "home" / cache)

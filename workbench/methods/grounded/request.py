"""What the grounded method tells the model: demonstrations, the schema, and notes on the question."""

from dataclasses import replace

from workbench.annotation.demonstrations import Demonstration
from workbench.annotation.intercol_pairs import new_columns
from workbench.annotation.steps import write_columns
from workbench.database import Database
from workbench.methods.grounded.linking import foreign_keys, is_plain, named_columns, stored_values
from workbench.methods.grounded.switches import Switches
from workbench.methods.prompts import Layout, Prompts
from workbench.methods.schema_formats import shown_name, write_schema
from workbench.methods.task import Task
from workbench.methods.templating import fill
from workbench.models import Request
from workbench.sql.spans import without_aliases


def first_request(task: Task, switches: Switches) -> Request:
    shown = tuple(_as_shown(example, switches) for example in task.demonstrations)

    def context(of: Demonstration | Task) -> str:
        return _schema(switches, task.options.schema_format, of.db) + _notes(switches, of)

    return Prompts(replace(task, demonstrations=shown), context).stepwise(Layout("intercol"))


def _as_shown(example: Demonstration, switches: Switches) -> Demonstration:
    names = example.db.schema.names
    if switches.plain_names:
        example = replace(example, sql=without_aliases(example.sql, names))
    if switches.columns:
        # The paper's InterCOL samples a column for `*` and pads a step that adds none, and a model copies both habits.
        columns = new_columns([step.sql for step in example.steps], names)
        steps = tuple(replace(step, columns=new) for step, new in zip(example.steps, columns, strict=True))
        example = replace(example, steps=steps)
    return example


def _schema(switches: Switches, schema_format: str, db: Database) -> str:
    # Create Table shows the keys already.
    shows_keys = switches.foreign_keys and schema_format == "api_docs"
    plain = is_plain(db, switches)
    keys = foreign_keys(db, plain) if shows_keys else []
    return write_schema(db, schema_format, plain) + fill("notes", keys=keys, columns="", values=[])


def _notes(switches: Switches, of: Demonstration | Task) -> str:
    plain = is_plain(of.db, switches)
    if isinstance(of, Task):
        columns, values = of.columns or (), of.values
    else:
        columns = tuple(named_columns(of.question, of.db.schema.names) if switches.columns else ())
        values = tuple(stored_values(of.db, of.question, plain) if switches.values else ())
    return fill("notes", keys=[], columns=shown_name(write_columns(columns), plain), values=values)

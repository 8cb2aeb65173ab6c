"""An agent that looks into the database with tools before it submits a query."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import ValidationError, validate_call

from workbench.annotation.steps import single_line
from workbench.arguments import PositiveCount, checked
from workbench.errors import InputError, QueryError
from workbench.methods.grounded.grammar import select_grammar
from workbench.methods.grounded.linking import foreign_keys, stored_values
from workbench.methods.grounded.method import checked_sql
from workbench.methods.prompts import Prompts
from workbench.methods.replies import finished_sql
from workbench.methods.schema_formats import shown_value, write_schema
from workbench.methods.task import About, Ask, Task
from workbench.methods.templating import fill
from workbench.methods.transcript import Transcript
from workbench.models import ToolCall

ROWS_SHOWN = 5
MAX_RESULT_CHARACTERS = 4_000
MAX_CALLS_A_TURN = 8


@About("Explore (an agent)", has_steps=False, has_columns=False, sends_rows=True)
def explore(task: Task, model: Ask, turns: int = 8) -> str | None:
    """The model describes tables, searches values and tries queries, for at most `turns` calls, and then submits.

    Its queries run read-only, and it sees their first rows. If it repeats itself or its turns run out, it is asked
    for its query without tools, below a list of what it found.
    """
    task = replace(task, values=tuple(stored_values(task.db, task.question)))
    session = _Session(task)
    tools = [session.list_tables, session.describe_table, session.search_values, session.run_sql, session.submit]
    messages: list[dict[str, Any]] = [
        {"role": "system", "content": fill("explore", dialect=task.db.dialect).strip()},
        {"role": "user", "content": fill("explore_task", task=task, keys=foreign_keys(task.db)).strip()},
    ]
    # A local model is held to a call. A server decides for itself, since not all of them take this setting.
    held = {"tool_choice": "required"} if task.takes_grammars else {}
    for _ in range(checked("turns", turns, PositiveCount)):
        reply = model(messages, tools=tools, stage="exploring", **held)
        if not reply.tool_calls:
            session.submitted = finished_sql(reply)
            break
        messages.append(reply.message)
        for number, call in enumerate(reply.tool_calls):
            result = session.result_of(call, tools) if number < MAX_CALLS_A_TURN else "Too many calls at once."
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result[:MAX_RESULT_CHARACTERS]})
        if session.submitted or session.is_stuck:
            break
    sql = session.submitted or _last_try(task, model, session.tried) or next(reversed(session.tried), None)
    return next(iter(task.tracer(model).note("submission", candidates=[sql] if sql else []).candidates), None)


def _last_try(task: Task, model: Ask, tried: dict[str, int]) -> str | None:
    model = model.within("submission") if isinstance(model, Transcript) else model
    notes = fill("explore_found", keys=foreign_keys(task.db), tried={single_line(sql): tried[sql] for sql in tried})
    request = Prompts(task, lambda of: task.schema + notes if of is task else task.schema_of(of.db)).direct()
    return checked_sql(task, model, request, partial(select_grammar, task.db.schema.names, guide=True))[1]


class _Session:
    """The agent's only tools. Whatever the model asks for, or a row tells it to ask for, nothing else is run."""

    def __init__(self, task: Task) -> None:
        self._task, self._db = task, task.whole_db or task.db
        self._made: list[tuple[str, dict[str, Any]]] = []
        self.submitted: str | None = None
        self.tried: dict[str, int] = {}  # the queries that ran, with their numbers of rows
        self.is_stuck = False

    def result_of(self, call: ToolCall, tools: list[Any]) -> str:
        by_name: dict[str, Callable[..., str]] = {tool.__name__: tool for tool in tools}
        if call.name not in by_name:
            return f"There is no such tool. Use one of {', '.join(by_name)}."
        if (call.name, call.arguments) in self._made:
            self.is_stuck = True
            return "You have made this call already."
        self._made.append((call.name, call.arguments))
        try:
            return validate_call(by_name[call.name])(**call.arguments)
        except ValidationError as error:
            return "Error: " + "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
        except (InputError, QueryError) as error:
            return f"Error: {error}{self._whereabouts(str(error))}"

    def _whereabouts(self, error: str) -> str:
        """A small model often takes a column from the wrong table."""
        name = error.rpartition(": ")[2].rpartition(".")[2].lower()
        tables = [table for table, columns in self._db.schema.names.items() if name in map(str.lower, columns)]
        return f". It is a column of {', '.join(tables)}." if tables else ""

    def list_tables(self) -> str:
        """List the names of all tables."""
        return ", ".join(self._db.schema.names)

    def describe_table(self, table: str) -> str:
        """Show a table's columns with their types and example values, and its keys."""
        return write_schema(self._task.with_tables([table]).db, "create_table")

    def search_values(self, text: str) -> str:
        """Find the columns that store a text, and how it is spelt there."""
        return (
            "\n".join(stored_values(self._db, text))
            or "Nothing was found. For a short code, look at its column with run_sql."
        )

    def run_sql(self, sql: str) -> str:
        """Run one SELECT query and show its first rows."""
        result = self._db.fetch(sql)
        self.tried[sql] = len(result.rows)
        if not result.rows:
            return "No rows. A value may be stored in another spelling or another column, or a join may be wrong."
        lines = [" | ".join(map(shown_value, row)) for row in [result.columns, *result.rows[:ROWS_SHOWN]]]
        return "\n".join([*lines, f"({len(result.rows):,} rows)"])

    def submit(self, sql: str) -> str:
        """Give the query that answers the question. This ends your work."""
        if error := self._db.compile_error(sql):
            raise QueryError(error)
        self.submitted = sql
        return "Submitted."

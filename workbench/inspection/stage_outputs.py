"""What each stage of a trace produced and cost, in one form, whoever wrote the trace."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from workbench.methods.trace import LAST_STAGE, WITHIN, Call, Note, ToolUse
from workbench.runs.result import Result

# A name is bare, or stands in quotes, backticks or brackets.
_PART = re.compile(r'"([^"]*)"|`([^`]*)`|\[([^\]]*)\]|([^.]+)')
_COSTS_OF_A_CALL = ("prompt_tokens", "completion_tokens", "seconds")
_COSTS_IN_A_NOTE = ("calls", *_COSTS_OF_A_CALL, "cost")


@dataclass
class StageOutput:
    """Names are in lower case. None means that the stage says nothing of that kind."""

    tables: set[str] | None = None
    columns: set[tuple[str, str]] | None = None
    candidates: list[str] | None = None
    costs: Counter[str] = field(default_factory=Counter)


def stage_outputs(result: Result) -> dict[str, StageOutput]:
    """By stage, in the order in which they ended. The prediction is a last stage, unless one ended on it alone."""
    stages: dict[str, StageOutput] = {}
    for event in result.trace:
        name, is_inner, _ = event.stage.partition(WITHIN)
        stage = stages[name] = stages.pop(name, StageOutput())
        if isinstance(event, Call):
            stage.costs.update({kind: getattr(event.reply, kind) or 0 for kind in _COSTS_OF_A_CALL}, calls=1)
        elif is_inner:  # the outer stage says what came of it
            continue
        elif isinstance(event, ToolUse) and event.candidates:
            stage.candidates = [*(stage.candidates or ()), *event.candidates]
        elif isinstance(event, Note):
            _add(stage, event.fields)
    final = [result.prediction] if result.prediction else []
    last = next((stage.candidates for stage in reversed(stages.values()) if stage.candidates is not None), None)
    if last is None or [_words(sql) for sql in last] != [_words(sql) for sql in final]:
        stages[LAST_STAGE] = stages.pop(LAST_STAGE, StageOutput())
        stages[LAST_STAGE].candidates = final
    traced = sum((stage.costs for stage in stages.values()), Counter[str]())
    if result.calls > traced["calls"]:  # an earlier release stored totals, and one call at most
        totals = Counter({name: getattr(result, name) or 0 for name in ("calls", *_COSTS_OF_A_CALL)})
        stages.setdefault(LAST_STAGE, StageOutput()).costs.update(totals - traced)
    return stages


def stage_order(examples: Iterable[Iterable[str]]) -> list[str]:
    """One order for all examples, though each may skip some stages."""
    sequences = list(dict.fromkeys(map(tuple, examples)))
    before = {pair for sequence in sequences for pair in pairwise(sequence)}
    left, order = list(dict.fromkeys(name for sequence in sequences for name in sequence)), []
    left.sort(key=lambda name: name == LAST_STAGE)
    while left:
        is_ready = (name for name in left if not any((other, name) in before for other in left))
        order.append(name := next(is_ready, left[0]))
        left.remove(name)
    return order


def _add(stage: StageOutput, fields: Mapping[str, Any]) -> None:
    """A later note of the same stage adds to its candidates, and replaces its tables and columns."""
    if (candidates := fields.get("candidates")) is not None:
        queries = (each.get("sql") if isinstance(each, dict) else each for each in _listed(candidates))
        stage.candidates = [*(stage.candidates or ()), *(sql if isinstance(sql, str) else "" for sql in queries)]
    if (columns := fields.get("columns")) is not None:
        stage.columns = _columns(columns)
    if (tables := fields.get("tables")) is not None:
        stage.tables = {_parts(name)[-1] for name in (tables if isinstance(tables, dict) else _listed(tables))}
    elif stage.columns and all(table for table, _ in stage.columns):
        stage.tables = {table for table, _ in stage.columns}
    stage.costs.update({name: fields[name] for name in _COSTS_IN_A_NOTE if isinstance(fields.get(name), int | float)})


def _columns(given: Any) -> set[tuple[str, str]]:
    """From "table.column" texts, pairs, or a mapping from each table to its columns."""
    if isinstance(given, dict):
        given = [(table, column) for table, columns in given.items() for column in _listed(columns)]
    found = (
        [str(part).lower() for part in each] if isinstance(each, list | tuple) else _parts(each)
        for each in _listed(given)
    )
    return {(["", *parts][-2], parts[-1]) for parts in found if parts}


def _parts(name: Any) -> list[str]:
    return ["".join(groups).strip().lower() for groups in _PART.findall(str(name))] or [""]


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _words(sql: str) -> list[str]:
    return sql.strip().rstrip(";").split()

"""The grounded method: QDecomp + InterCOL, told more about the database and held to what its engine accepts."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from workbench.annotation.steps import Step, single_line
from workbench.methods.grounded.checks import findings
from workbench.methods.grounded.linking import link, look_up
from workbench.methods.grounded.request import first_request
from workbench.methods.grounded.review import Draft
from workbench.methods.grounded.step_grammar import reply_grammar
from workbench.methods.grounded.switches import Switches
from workbench.methods.grounded.valid_sql import decode_valid_sql
from workbench.methods.prompts import send
from workbench.methods.replies import finished_sql
from workbench.methods.step_replies import read_solution
from workbench.methods.task import About, Ask, Solution, Task
from workbench.methods.trace import Intervention
from workbench.models import Reply, Request

RETRIES_WITHOUT_A_GRAMMAR = 2


@About("Grounded", has_steps=True, has_columns=True, has_switches=True, version=2)
def grounded(task: Task, model: Ask) -> Solution:
    """QDecomp + InterCOL with notes on the database, held to SQL that compiles. No query is run to choose one."""
    switches = Switches.of(task.options.switches)
    if task.columns is None and switches.columns:
        task = link(task, model)
    if task.values is None and switches.values:
        task = look_up(task, model)
    grammar = partial(reply_grammar, task.db.schema.names, task.question, task.steps, task.final)
    reply, sql = checked_sql(task, model, first_request(task, switches), grammar)
    return _without_repeats(read_solution(reply, task)[0], len(task.steps)), sql


def checked_sql(
    task: Task,
    model: Ask,
    request: Request,
    grammar: Callable[[], str],
    spare_tokens: float = math.inf,
    reads_notes: bool = True,
) -> tuple[Reply, str | None]:
    """The reply to a request, and its SQL after the stages `draft`, `repair` and `check`, as the switches allow.

    A model that cannot read notes, such as a fine-tuned T5, is not asked again with an error or a finding.
    """
    switches, ask = Switches.of(task.options.switches), partial(send, model)
    retries = ["repair"] if switches.repair else []
    if switches.constraints and task.takes_grammars:
        request = replace(request, grammar=grammar())
        reply, backtracks = decode_valid_sql(ask, request, task.db, spare_tokens)
        task.tracer(model).add(*_overruled(reply), *(Intervention("backtrack", *each) for each in backtracks))
    else:
        reply = ask(request)
        if switches.constraints:
            retries = ["validate and retry"] * RETRIES_WITHOUT_A_GRAMMAR + retries
    draft = Draft(task, model, request, reply.text, finished_sql(reply), bool(request.grammar))
    draft.note("draft")

    for kind in retries if reads_notes else ():
        draft.repair(kind)
    if switches.repair:
        draft.respell()
    draft.note("repair")

    wanted = {"keys": switches.repair, "values": switches.repair and switches.values}
    wanted |= {"contradiction": switches.repair, "unasked": switches.pruning}
    kinds = [kind for kind, is_on in wanted.items() if is_on and reads_notes]
    draft.review(findings(draft.sql, task.said, task.db, kinds), task.question)
    draft.note("check")
    return reply, draft.sql


def _without_repeats(steps: Sequence[Step], kept: int) -> list[Step]:
    """After the user's `kept` steps, each stands once and lists only the columns that no earlier one does."""
    result = list(steps[:kept])
    for step in steps[kept:]:
        listed = {pair for earlier in result for pair in earlier.columns}
        columns = [pair for pair in dict.fromkeys(step.columns) if pair not in listed]
        if len(result) > kept and single_line(result[-1].question).lower() == step.question.lower():
            columns = [*result.pop().columns, *columns]
        result.append(replace(step, columns=columns))
    return result


def _overruled(reply: Reply) -> list[Intervention]:
    found = []
    written = ""
    for token in reply.tokens:
        if token.overruled is not None:
            lead = written.rpartition("\n")[2][-40:]
            reason = "the grammar does not allow the model's first choice"
            found.append(Intervention("constraint", reason, lead + token.overruled, lead + token.text))
        written += token.text
    return found

"""The grounded method: QDecomp + InterCOL, told more about the database and held to what its engine accepts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from workbench.annotation.steps import Step, single_line
from workbench.methods.grounded.checks import findings
from workbench.methods.grounded.request import first_request
from workbench.methods.grounded.review import Draft
from workbench.methods.grounded.step_grammar import reply_grammar
from workbench.methods.grounded.switches import Switches
from workbench.methods.grounded.valid_sql import decode_valid_sql
from workbench.methods.prompts import send
from workbench.methods.step_replies import read_solution
from workbench.methods.task import About, Amended, Call, Intervention, Solution, Task
from workbench.models import Reply

RETRIES_WITHOUT_A_GRAMMAR = 2


@About("Grounded", has_steps=True, has_columns=True, has_switches=True, version=2)
def grounded(task: Task, model: Call) -> Solution:
    """QDecomp + InterCOL with notes on the database, held to SQL that compiles. No query is run to choose one."""
    db, switches, ask = task.db, Switches.of(task.options.switches), partial(send, model)
    request = first_request(task, switches)
    retries = ["repair"] if switches.repair else []
    interventions: list[Intervention] = []
    if switches.constraints and task.takes_grammars:
        request = replace(request, grammar=reply_grammar(db.schema.names, task.question, task.steps, task.final))
        reply, backtracks = decode_valid_sql(ask, request, db)
        interventions += [*_overruled(reply), *(Intervention("backtrack", *backtrack) for backtrack in backtracks)]
    else:
        reply = ask(request)
        if switches.constraints:
            retries = ["validate and retry"] * RETRIES_WITHOUT_A_GRAMMAR + retries

    steps, sql = read_solution(reply, task)
    draft = Draft(ask, db, request, reply, sql, bool(request.grammar))
    for kind in retries:
        draft.repair(kind)
    if switches.repair:
        draft.respell()
    wanted = {"keys": switches.repair, "values": switches.repair and switches.values}
    wanted |= {"contradiction": switches.repair, "unasked": switches.pruning}
    kinds = [kind for kind, is_on in wanted.items() if is_on]
    draft.review(findings(draft.sql, task.question, db, kinds), task.question)
    steps = _without_repeats(steps, len(task.steps))
    return Amended.of((steps, draft.sql), request.prompt, reply, interventions + draft.interventions)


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

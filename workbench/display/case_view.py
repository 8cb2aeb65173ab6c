"""One example as HTML, for the widget and for the report."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from markupsafe import Markup

from workbench.database import Database
from workbench.datasets.descriptions import column_descriptions
from workbench.diagnosis.causes import CORRECT, INVALID_SQL, NO_SQL, OF_THE_BENCHMARK
from workbench.diagnosis.counterexamples import NONE_FOUND
from workbench.diagnosis.query_difference import differing_spans
from workbench.display.code import loading_code
from workbench.display.rendering import highlighted, render
from workbench.inspection.case import Case
from workbench.inspection.inspection import Inspection
from workbench.metrics.rules import RULES
from workbench.runs.run import Run
from workbench.sql.text import lex, with_line_breaks

# Of an example's evidence, in the widget and in the report. Each has its branch in inspector_evidence.html.
SECTIONS = ("queries", "trace", "steps", "results", "counterexample")


def evidence(inspection: Inspection, case: Case, interactive: bool) -> dict[str, Markup]:
    """Each section that has something to show."""
    db = inspection.dataset.database(case.example.db_id)
    names = db.schema.names
    gold, prediction, repair = (
        with_line_breaks(sql or "") for sql in (case.gold, case.prediction, case.diagnosis.repaired_sql)
    )
    gold_spans, spans = differing_spans(gold, prediction, names) if prediction and gold else ([], [])
    queries: dict[str, Any] = {
        "Prediction": prediction and _marked(prediction, spans),
    }
    if gold:
        queries["Gold"] = _marked(gold, gold_spans)
    for number, other in enumerate((other for other in case.example.golds if other != case.gold), 2):
        queries[f"Gold {number}"] = highlighted(with_line_breaks(other))
    if repair:
        queries["Repair"] = _marked(repair, differing_spans(repair, prediction, names)[0])
    if case.original:
        original = with_line_breaks(";\n".join(case.original.golds))
        queries["Original gold"] = _marked(original, differing_spans(original, gold, names)[0])
    draw = partial(
        render,
        "inspector_evidence.html",
        case=case,
        queries=queries,
        db=db,
        described=_described(db, gold, prediction),
        rule=RULES[inspection.rule],
        interactive=interactive,
        can_continue=interactive and inspection.run.kind == "questions",
        has_no_proof=not gold or case.diagnosis.cause in (CORRECT, INVALID_SQL, NO_SQL, *OF_THE_BENCHMARK),
        none_found=NONE_FOUND,
    )
    return {section: Markup(html) for section in SECTIONS if (html := draw(section=section).strip())}


def two_runs(inspection: Inspection, case: Case, other: Run) -> Markup:
    """Both runs' queries for one example, with the parts that differ marked."""
    theirs = next((result for result in other.results if result.index == case.example.index), None)
    own, their = (with_line_breaks(sql or "") for sql in (case.prediction, theirs.prediction if theirs else ""))
    names = inspection.dataset.schema(case.example.db_id).names
    own_spans, their_spans = differing_spans(own, their, names) if own and their else ([], [])
    sides = [
        ("This run", inspection.title, case.correct, _marked(own, own_spans)),
        ("The other run", other.title, theirs and theirs.verdicts.get(inspection.metric), _marked(their, their_spans)),
    ]
    return Markup(render("two_runs.html", sides=sides))


def python_for(inspection: Inspection, case: Case) -> str:
    if case.example.gold_tables:
        return f"import workbench as wb\n\nwb.Inspection({inspection.run.id!r}).case({case.example.index})"
    mode = f"mode={inspection.rule!r}"
    golds = f"{case.example.golds!r}  # as you corrected it" if case.original else "example.golds"
    return (
        f"import workbench as wb\n\ndata = {loading_code(inspection.dataset)}\n"
        f"example, db = data[{case.example.index}], data.database({case.example.db_id!r})\n"
        f"golds = {golds}\n"
        f"prediction = {case.prediction!r}\n"
        f"diagnosis = wb.diagnose(\n    golds, prediction, db, {mode}, "
        "question=example.question, evidence=example.evidence\n)\n"
        f"proof = wb.counterexample(golds, prediction, db, {mode})"
    )


def _described(db: Database, *queries: str) -> dict[tuple[str, str], str]:
    """The descriptions of the columns whose name and whose table's name the queries hold."""
    words = {lexeme.text.strip('"`[]').casefold() for sql in queries for lexeme in lex(sql)}
    return {pair: text for pair, text in column_descriptions(db).items() if {n.casefold() for n in pair} <= words}


def _marked(sql: str, spans: Sequence[tuple[int, int]]) -> Markup:
    html, position = Markup(), 0
    for start, end in spans:
        before = sql[position:start].rstrip()  # highlighting would drop a closing line break
        html += highlighted(before) + sql[position + len(before) : start]
        html += Markup("<mark>{}</mark>").format(highlighted(sql[start:end]))
        position = end
    return html + highlighted(sql[position:])

"""What BIRD's rule wants of a repair beyond the right values: the gold's order of columns, and its last digits."""

from contextlib import suppress

from sqlglot import exp

from workbench.database import Database
from workbench.diagnosis import causes
from workbench.diagnosis.repairs.binding import note_origins, readable, spell_out_references
from workbench.diagnosis.repairs.edits import Edit, edited, set_outputs
from workbench.diagnosis.result_difference import paired_columns
from workbench.diagnosis.traps import Subject
from workbench.errors import QueryError, SqlParseError
from workbench.metrics.verdicts import Expected
from workbench.sql.clauses import branches
from workbench.sql.parse import render

_ORDER = "The columns come in another order than the gold query's, which BIRD's rule counts."
_DIGITS = "The last digits of a fraction differ from the gold query's, which BIRD's rule counts."


def finished(sql: str, gold: str, real: Expected, db: Database) -> tuple[str, list[tuple[str, str, str]]]:
    """The repair, and the cause, words and reason of each change that it still needed."""
    if not real.rule.counts_column_order or real.judge(sql).correct:
        return sql, []
    changes = []
    with suppress(QueryError, SqlParseError):
        names, own, wanted = db.schema.names, Subject(sql, db).tree, Subject(gold, db).tree
        note_origins(own, names, is_gold=False)
        note_origins(wanted, names, is_gold=True)
        places = [place for _, place in sorted(zip(*paired_columns(real.result, real.fetch(sql)), strict=True))]
        if places != sorted(places) and all(len(select.expressions) == len(places) for select in branches(own)):
            for select in branches(own):
                spell_out_references(select, names)
                select.set("expressions", [select.expressions[place] for place in places])
            words = f"Return {', '.join(readable(output.unalias()) for output in own.selects)}, in that order."
            sql, changes = render(own), [(causes.OUTPUT_FORMAT, words, _ORDER)]
            if real.judge(sql).correct:
                return sql, changes
        elif places != sorted(places):
            return sql, [(causes.OUTPUT_FORMAT, "Return them in the gold query's order.", _ORDER)]
        if isinstance(wanted, exp.Select):
            edit = Edit(causes.ARITHMETIC, ("", "SELECT"), own, set_outputs(wanted, names))
            if real.judge(exact := render(edited(own, [edit], wanted, names))).correct:
                words = f"Write {', '.join(map(readable, wanted.selects))}."
                return exact, [*changes, (causes.ARITHMETIC, words, _DIGITS)]
    return sql, [*changes, (causes.ARITHMETIC, "Work it out as the gold query does.", _DIGITS)]

"""Error propagation: the first reasoning step that leaves the gold query, and whether the SQL followed it there."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from workbench.annotation.steps import Step
from workbench.database import Database
from workbench.errors import SqlParseError
from workbench.metrics import judge
from workbench.metrics.exact_match import key_leaders
from workbench.sql.columns import Names, Pair, columns_used, is_resolvable, spelling, tables_used
from workbench.sql.parse import parse
from workbench.sql.text import literal


@dataclass(frozen=True)
class Departure:
    """`step` counts from 0, and is None when no step can be blamed. `basis` is `sql`, `columns`, `words` or `none`."""

    step: int | None
    basis: str
    explanation: str
    stray: tuple[Pair, ...] = ()  # what the step brings in and the gold does not use
    missing: tuple[Pair, ...] = ()  # what the gold uses and no step brings in


def first_departure(steps: Sequence[Step], gold: str, prediction: str | None, db: Database) -> Departure:
    """Go by the steps' own SQL where they have any, else by their columns, else by the schema names they mention."""
    if not steps:
        return Departure(None, "none", "The answer has no steps, so the mistake cannot be located in one.")
    try:
        tracer = _Tracer(steps, gold, prediction, db)
    except SqlParseError:
        return Departure(None, "none", "The gold query cannot be analysed, so the mistake cannot be located.")
    if any(step.sql for step in steps):
        return tracer.by_sql()
    return tracer.by_columns() if any(step.columns for step in steps) else tracer.by_words()


class _Tracer:
    def __init__(self, steps: Sequence[Step], gold: str, prediction: str | None, db: Database) -> None:
        self.steps, self.gold_sql, self.prediction, self.db = steps, gold, prediction or "", db
        self.names = db.schema.names
        self.gold = parse(gold, self.names)
        self.gold_pairs = columns_used(self.gold, self.names)
        self.gold_tables = tables_used(self.gold, self.names)
        selects = filter(None, (star.find_ancestor(exp.Select) for star in self.gold.find_all(exp.Star)))
        self.starred_tables = {table for select in selects for table in tables_used(select, self.names)}

    def by_sql(self) -> Departure:
        for number, step in enumerate(self.steps):
            is_last = number == len(self.steps) - 1
            if not step.sql:  # a step that is only words
                continue
            if is_last and judge(self.gold_sql, step.sql, self.db):
                break
            fault, stray = self._fault_in(step.sql)
            if fault or is_last:
                fault = fault or "keeps to the gold's columns and values, but its query gives another result"
                return Departure(number, "sql", f"Step {number + 1} {fault}.{self._carried(stray)}", stray)
        return Departure(None, "sql", "Every step's query keeps to the gold.")

    def by_columns(self) -> Departure:
        leaders = key_leaders(self.db.schema)  # either end of a foreign key stands for both
        listed = [[_spelt(pair, self.names) for pair in step.columns] for step in self.steps]
        brought = {leaders.get(pair, pair) for pairs in listed for pair in pairs}
        missing = tuple(pair for pair in self.gold_pairs if leaders.get(pair, pair) not in brought)
        for number, pairs in enumerate(listed):
            if unreal := tuple(pair for pair in pairs if pair[1] not in (*self.names.get(pair[0], ()), "*")):
                text = f"Step {number + 1} lists {_written(unreal)}, which the database does not have."
                return Departure(number, "columns", text + self._carried(unreal), unreal, missing)
            if stray := self._stray(pairs, [pair for before in listed[:number] for pair in before]):
                text = f"Step {number + 1} brings in {_written(stray)}, which the gold does not use."
                return Departure(number, "columns", text + self._carried(stray), stray, missing)
            due = [pair for pair in missing if number == len(listed) - 1 or self._calls_for(self.steps[number], pair)]
            if due:
                text = f"Step {number + 1} leaves out {_written(due)}, which the gold needs and no step brings in."
                lacks = "has it all the same" if all(map(self._is_predicted, due)) else "lacks it too"
                return Departure(number, "columns", f"{text} The final SQL {lacks}.", (), missing)
        return Departure(None, "columns", "The steps list the gold's columns; the mistake came in writing the SQL.")

    def by_words(self) -> Departure:
        in_gold = {_words(name) for name in (*self.gold_tables, *(column for _, column in self.gold_pairs))}
        others = [n for table, columns in self.names.items() for n in (table, *columns) if _words(n) not in in_gold]
        for number, step in enumerate(self.steps):
            text = _words(step.question)
            for known in sorted(in_gold, key=len, reverse=True):
                # "teacher" in "teacher id" is no mention of the table, unless a longer name continues it.
                if not any(known in _words(name) and _words(name) in text for name in others):
                    text = text.replace(known, " | ")
            # Everyday words are often column names too, so a mention counts only if the SQL took it up.
            mentioned = [name for name in others if _words(name).strip() and _words(name) in text]
            if taken_up := next((name for name in mentioned if self._in_prediction(name)), None):
                text = f"Step {number + 1} mentions {taken_up}, which the final SQL uses and the gold does not."
                return Departure(number, "words", text)
        return Departure(None, "words", "The mistake cannot be located: the steps mention no name outside the gold.")

    def _fault_in(self, sql: str | None) -> tuple[str, tuple[Pair, ...]]:
        if error := self.db.compile_error(sql or ""):
            return f"has no valid query ({error.rstrip('.')})", ()
        try:
            tree = parse(sql or "", self.names)
        except SqlParseError:
            return "", ()
        if stray := tuple(pair for pair in columns_used(tree, self.names) if pair not in self.gold_pairs):
            return f"uses {_written(stray)}, which the gold does not", stray
        if tables := [table for table in tables_used(tree, self.names) if table not in self.gold_tables]:
            return f"reads {', '.join(tables)}, which the gold does not", ()
        if values := [value for value in _compared_values(tree) if value not in _compared_values(self.gold)]:
            return f"compares with {', '.join(map(literal, values))}, which the gold does not", ()
        return "", ()

    def _stray(self, pairs: Iterable[Pair], earlier: Sequence[Pair]) -> tuple[Pair, ...]:
        unused = [pair for pair in pairs if pair not in (*self.gold_pairs, *earlier)]
        unused = [(table, column) for table, column in unused if column != "*" or table not in self.gold_tables]
        # InterCOL writes a `*` as any one column of its table. Spare one that the SQL did not take up, if there is one.
        excusable = sorted((pair for pair in unused if pair[0] in self.starred_tables), key=self._is_predicted)
        return tuple(pair for pair in unused if pair not in excusable[:1])

    def _calls_for(self, step: Step, pair: Pair) -> bool:
        """Whether a step's words name a column, or a value that the gold compares it with."""
        conditions = (c for c in self.gold.find_all(exp.Predicate) if columns_used(c, self.names) == [pair])
        values = [str(value) for condition in conditions for value in _compared_values(condition)]
        return any(_words(name).strip() and _words(name) in _words(step.question) for name in (pair[1], *values))

    def _carried(self, pairs: Sequence[Pair]) -> str:
        if not pairs:
            return ""
        carried = any(map(self._is_predicted, pairs))
        return " The final SQL carries that on." if carried else " The final SQL does not carry that on."

    def _is_predicted(self, pair: Pair) -> bool:
        """Whether the final SQL reads a column or, where it cannot be resolved, its name."""
        try:
            tree = parse(self.prediction, self.names)
        except SqlParseError:
            return self._in_prediction(pair[1])
        unresolved = (column.name for column in tree.find_all(exp.Column) if not is_resolvable(column, self.names))
        return pair in columns_used(tree, self.names) or spelling(pair[1], unresolved) is not None

    def _in_prediction(self, name: str) -> bool:
        return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self.prediction, re.IGNORECASE) is not None


def _compared_values(tree: exp.Expr) -> list[str | float]:
    found = (node for node in tree.find_all(exp.Literal) if node.find_ancestor(exp.Predicate))
    return [node.name if node.is_string else _number(node.name) for node in found]


def _number(text: str) -> float:
    return int(text) if text.isdecimal() and len(text) < 20 else float(text)


def _words(text: str) -> str:
    """Lower-case singular words between spaces, so that `Sale_Date`, `saleDate` and "sale dates" are alike."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return f" {' '.join(re.sub('ies$', 'y', word).removesuffix('s') for word in words)} "


def _spelt(pair: Pair, names: Names) -> Pair:
    table = spelling(pair[0], names)
    return pair if table is None else (table, spelling(pair[1], names[table]) or pair[1])


def _written(pairs: Iterable[Pair]) -> str:
    return ", ".join(".".join(filter(None, pair)) for pair in pairs)

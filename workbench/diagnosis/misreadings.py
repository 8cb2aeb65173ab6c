"""Where a gold query says something other than its question or its evidence does. These go by English words."""

import re
from collections.abc import Iterator

from sqlglot import exp

from workbench.diagnosis import flags
from workbench.diagnosis.traps.subject import Subject, stored
from workbench.diagnosis.traps.values import compared
from workbench.metrics.synthetic.kinds import as_number
from workbench.sql.clauses import COMPARISONS, items
from workbench.sql.columns import Pair, columns_used, tables_used
from workbench.sql.parse import render
from workbench.sql.signature import referent
from workbench.sql.text import literal

Misreading = tuple[str, str]  # a flag, and its detail

_NAME = r"(?:\w+\.)?(?P<name>`[^`]+`|\w+)"
_CONDITION = re.compile(
    rf"""{_NAME}\s*(?P<sign>[<>!]\s?=|<>|[=<>])\s*(?:'(?P<text>[^']*)'|"(?P<quoted>[^"]*)"|(?P<number>-?\d+(?:\.\d+)?)(?![\w/-]))"""
)
_DEFINITION = re.compile(rf"(?P<phrase>.+) refers? to {_NAME}\s*")
_FILLER = frozenset("refer refers mean means where the and that are for with can percentage divide sum count".split())
_SIGNS = {exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<="}
_AMOUNTS = "two three four five six seven eight nine ten".split()
_BOUNDS = {
    **dict.fromkeys(("more than", "greater than", "higher than", "over", "above", "after"), ">"),
    **dict.fromkeys(("less than", "fewer than", "lower than", "under", "below", "before"), "<"),
    **{"at least": ">=", "at most": "<="},
}


def misreadings(gold: Subject, question: str, evidence: str) -> Iterator[Misreading]:
    constants = [
        (pair, constant) for side, constant in compared(gold.tree, *COMPARISONS, exp.In) if (pair := gold.pair(side))
    ]
    for clause in evidence.split(";"):
        yield from ((flags.AGAINST_EVIDENCE, detail) for detail in _left_out(gold, clause, question, constants))
    yield from ((flags.AGAINST_EVIDENCE, detail) for detail in _other_extremes(gold, evidence))
    if question:
        yield from ((flags.AGAINST_QUESTION, detail) for detail in _unread_columns(gold, question))
        yield from ((flags.AGAINST_QUESTION, detail) for detail in _other_values(gold, question, evidence, constants))
        yield from ((flags.AGAINST_QUESTION, detail) for detail in _other_bounds(question, evidence, gold))
        yield from ((flags.AGAINST_QUESTION, detail) for detail in _other_shape(gold, question))


def _left_out(gold: Subject, clause: str, question: str, constants: list[tuple[Pair, exp.Literal]]) -> Iterator[str]:
    """Evidence often lists all the codes of a column, so a clause counts only if its words are the question's."""
    used, written = columns_used(gold.tree, gold.names), {_plain(each.name) for each in gold.tree.find_all(exp.Literal)}
    definition = _DEFINITION.fullmatch(clause)
    words = _stems(definition["phrase"] if definition else re.split(r" refers? to ", _CONDITION.sub("", clause))[0])
    is_asked = not question or not re.search(" (refers?|means?) ", clause) or words <= _stems(question)
    if definition and is_asked and (pairs := _columns_named(gold, definition["name"])):
        read = [pair for pair in pairs if pair[0] in tables_used(gold.tree, gold.names)]
        if read and set(pairs).isdisjoint(used) and not any(output.is_star for output in gold.tree.selects):
            yield f"The evidence says that {clause.strip()}, and the gold never reads that column."
    shown = [gold.pair(output.unalias()) for select in gold.tree.find_all(exp.Select) for output in select.expressions]
    for match in _CONDITION.finditer(clause):
        pairs, value = _columns_named(gold, match["name"]), match["text"] or match["quoted"] or match["number"] or ""
        own = [constant for pair, constant in constants if pair in pairs]
        sign = match["sign"].replace(" ", "")
        for constant in own:
            gold_sign = _SIGNS.get(type(constant.parent)) if constant.arg_key == "expression" else None  # type: ignore[arg-type]
            if (
                gold_sign
                and sign in _SIGNS.values()
                and gold_sign != sign
                and len(own) == 1
                and _plain(constant.name) == _plain(value)
            ):
                yield f"The evidence has {match[0]}, and the gold {render(constant.parent or constant)}."
        is_written = any(_plain(value) in each or (len(each) > 3 and each in _plain(value)) for each in written)
        if (
            not is_asked
            or is_written
            or not set(pairs).isdisjoint(shown)
            or (match["number"] and set(pairs) & set(used))
        ):
            continue
        is_an_alternative = any(_plain(constant.name) in clause.lower() or len(constant.name) < 2 for constant in own)
        wanted = match["number"] or literal(value)
        if not is_an_alternative and any(stored(gold.db, pair, f"{{}} {sign} {{value}}", wanted) for pair in pairs):
            yield f"The evidence names {match[0]}, which the gold leaves out."


def _other_extremes(gold: Subject, evidence: str) -> Iterator[str]:
    """The evidence gives MAX(column), and the gold takes its top rows by something else, or from the other end."""
    keys = [
        key
        for select in gold.tree.find_all(exp.Select)
        if select.args.get("limit")
        for key in items(select, "order")[:1]
    ]
    named = list(re.finditer(rf"\b(?P<end>MAX|MIN)\({_NAME}\)", evidence))
    if len(keys) == len(named) == 1 and (pairs := _columns_named(gold, named[0]["name"])):
        key, is_descending = referent(keys[0].this, gold.names), bool(keys[0].args.get("desc"))
        is_it = not set(pairs).isdisjoint(columns_used(key, gold.names)) and not key.find(exp.Sum, exp.Avg)
        if not key.find(exp.Count) and (not is_it or (is_descending != (named[0]["end"] == "MAX") and gold.pair(key))):
            yield f"The evidence has {named[0][0]}, and the gold sorts by {render(keys[0])}."


def _unread_columns(gold: Subject, question: str) -> Iterator[str]:
    """A name of several words that the question spells out, in a table that the gold reads."""
    used = {name.lower() for _, name in columns_used(gold.tree, gold.names)}
    for table in tables_used(gold.tree, gold.names) if not gold.tree.is_star else ():
        for name in gold.names[table]:
            phrase = name.replace("_", " ").lower()
            is_asked = " " in phrase and re.search(
                rf"^(list|what|give|provide|state)\b[^,.?]{{0,30}}\b{re.escape(phrase)}s? of\b", question.lower()
            )
            if is_asked and name.lower() not in used and (table, name) in _columns_named(gold, name):
                yield f"The question asks for the {phrase}, and the gold never reads {table}.{name}."


def _other_values(
    gold: Subject, question: str, evidence: str, constants: list[tuple[Pair, exp.Literal]]
) -> Iterator[str]:
    """A constant that nobody asked for, while the question names another of its kind."""
    said, written = f"{question} {evidence}".lower(), render(gold.tree).lower()
    numbers = re.findall(r"(?<![\w/.-])\d+(?:\.\d+)?(?![\w/%-])", question.replace(",", ""))
    for pair, constant in constants:
        if _plain(constant.name) in said.replace(",", "") or _plain(constant.name) in said:
            continue
        if constant.is_string:
            is_inside = "length({0}) > 3 AND " + gold.db.dialect.position + "(lower({value}), lower({0})) > 0"
            named = stored(gold.db, pair, is_inside, literal(question, gold.db.dialect), 5) or []
            others = [
                literal(v)
                for v in named
                if re.search(rf"\b{re.escape(str(v))}\b", question) and str(v).lower() not in written
            ]
            if re.fullmatch(r"[A-Za-z]+\d[\d_]*", constant.name):  # a code, of which the question names a like one
                like = re.findall(rf"\b{re.sub(r'[0-9]', '[0-9]', constant.name)}\b", question)
                others += [literal(code) for code in like if code.lower() not in written]
        else:
            is_a_bound = type(constant.parent) in _SIGNS and abs(as_number(constant.name) or 0) > 1
            others = [
                n for n in numbers if is_a_bound and n not in written and abs(float(n) - float(constant.name)) > 1
            ]
        if others:
            yield f"The question names {others[0]}, but the gold has {render(constant)} for {'.'.join(pair)}."


def _other_bounds(question: str, evidence: str, gold: Subject) -> Iterator[str]:
    for _, constant in compared(gold.tree, *_SIGNS):
        sign, number = _SIGNS[type(constant.parent)], re.escape(constant.name)  # type: ignore[index]
        said = re.search(
            rf"(?i)\b(no[t ]+)?({'|'.join(_BOUNDS)}) \$?{number}\b(?![.,]\d| or )", question.replace(",", "")
        )
        is_settled = re.search(rf"{sign[0]}\s?{sign[1:]}\s*'?{number}\b", evidence)
        meant = _BOUNDS[said[2].lower()] if said and not said[1] and constant.arg_key == "expression" else sign
        if said and meant != sign and meant[0] == sign[0] and not is_settled:
            yield f"The question says {said[0]!r}, and the gold has {render(constant.parent or constant)}."


def _other_shape(gold: Subject, question: str) -> Iterator[str]:
    outputs = gold.tree.selects
    is_a_share = any(output.find(exp.Div) and output.find(exp.Count, exp.Sum) for output in outputs)
    has_hundred = any(each.name in ("100", "100.0") for each in gold.tree.find_all(exp.Literal))
    if is_a_share and not has_hundred and re.search(r"(?i)\bpercent", question):
        yield "The question asks for a percentage, and the gold gives a fraction."
    amount = re.match(rf"(?i)(?:please )?list (?:down |out )?(?:the )?(?:top )?({'|'.join(_AMOUNTS)})\b", question)
    if amount and len(rows := gold.rows(gold.tree) or ()) > _AMOUNTS.index(amount[1].lower()) + 2:
        yield f"The question asks for {amount[1]}, and the gold returns {len(rows):,} rows."
    is_one_count = re.match(r"(?i)how many\b(?!.*\b(each|per|every|by|respective\w*|and|list)\b)", question)
    if is_one_count and len(outputs) == 1 and len(rows := gold.rows(gold.tree) or ()) > 1:
        yield f"The question asks for one number, and the gold returns {len(rows):,} rows."


def _columns_named(gold: Subject, name: str) -> list[Pair]:
    """Keys are left out: evidence gives an id where a gold query may as well join and use the name."""
    return [
        (table.name, column)
        for table in gold.db.schema.tables
        for column in table.column_names
        if column.lower() == name.strip("`").lower()
        and column not in table.primary_key
        and not any(column in key.columns for key in table.foreign_keys)
    ]


def _plain(text: str) -> str:
    return text.strip("% ").lower().removesuffix(".0")


def _stems(text: str) -> set[str]:
    return {word[:4] for word in re.findall(r"[a-z]{3,}", text.lower()) if word not in _FILLER}

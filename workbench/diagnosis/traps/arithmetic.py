"""Outputs that are worked out almost rightly."""

from collections.abc import Callable, Iterator

from sqlglot import exp

from workbench.diagnosis import causes, flags
from workbench.diagnosis.traps.subject import Subject, Trap, wrap
from workbench.sql.clauses import bare, branches
from workbench.sql.parse import render

_LONGEST_QUOTE = 80


def whole_division(query: Subject) -> Iterator[Trap]:
    for division in query.tree.find_all(exp.Div):
        if division.args.get("typed") and not any(map(_is_a_fraction, division.find_all(exp.Literal, exp.Cast))):
            # `year / 10` is often meant to drop the remainder.
            is_a_ratio = not division.expression.is_number or division.find(exp.AggFunc)
            yield Trap(
                flags.WHOLE_DIVISION if is_a_ratio else "",
                causes.ARITHMETIC,
                f"{_short(division)} divides whole numbers, and integer division drops the fraction.",
                division,
                lambda node: node.set("this", exp.cast(node.this, "DOUBLE")),
                "Cast one side to a real number first.",
            )


def other_scales(query: Subject) -> Iterator[Trap]:
    """Rounding, percentages and operands the wrong way round. Only the gold query can show any of them to be wrong."""

    def guess(words: str, target: exp.Expr, remedy: str, make: Callable[[exp.Expr], exp.Expr]) -> Trap:
        return Trap("", causes.ARITHMETIC, words, target, wrap(make), remedy)

    node: exp.Expr
    for node in query.tree.find_all(exp.Round, exp.Abs):
        does = "rounds the result" if isinstance(node, exp.Round) else "drops the sign"
        words = f"The prediction {does}, which it should not."
        yield guess(words, node, f"Remove the {node.key.upper()}.", lambda node: _operand(node.this))
    for node in query.tree.find_all(exp.Sub, exp.Div):
        words = f"{_short(node)} {'subtracts' if isinstance(node, exp.Sub) else 'divides'} the wrong way round."
        yield guess(words, node, "Swap its two sides.", _swapped)
    for output in (bare(output) for select in branches(query.tree) for output in select.expressions):
        output = output.this if isinstance(output, exp.Round) else output
        hundreds = [
            n for n in output.find_all(exp.Literal) if isinstance(n.parent, exp.Mul) and n.name in ("100", "100.0")
        ]
        if hundreds:
            words = "The result is a percentage, where the gold query gives a fraction."
            yield guess(
                words, hundreds[0], "Do not multiply by 100.", lambda n: exp.Literal.number(n.name.replace("100", "1"))
            )
        elif output.find(exp.Div, exp.Avg):
            words = "The result is a fraction, where the gold query gives a percentage."
            yield guess(
                words,
                output,
                "Multiply it by 100.",
                lambda node: exp.Mul(this=_operand(node), expression=exp.convert(100)),
            )


def joined_outputs(query: Subject) -> Iterator[Trap]:
    for select in branches(query.tree):
        for output in select.expressions:
            parts = pieces(bare(output))
            if len(parts) > 1:
                listed = ", ".join(map(render, parts))
                words = f"The prediction joins {listed} into one text, where the gold query has a column for each."
                yield Trap("", causes.OUTPUT_FORMAT, words, output, _split, "Return them as separate columns.")


def _short(operation: exp.Expr) -> str:
    text = render(operation)
    return text if len(text) <= _LONGEST_QUOTE else "The formula"


def _is_a_fraction(node: exp.Expr) -> bool:
    return node.to.is_type("FLOAT", "DOUBLE") if isinstance(node, exp.Cast) else node.is_number and not node.is_int


def _operand(node: exp.Expr) -> exp.Expr:
    return exp.Paren(this=node) if isinstance(node, exp.Binary) else node


def _swapped(node: exp.Expr) -> exp.Expr:
    left, right = node.this, node.expression
    is_scaled = isinstance(node, exp.Div) and isinstance(left, exp.Mul) and left.expression.is_number
    place = left if is_scaled else node  # in `a * 100 / b`, the 100 stays above the line
    first = place.this
    place.set("this", _operand(right))
    node.set("expression", _operand(first))
    return node


def pieces(node: exp.Expr) -> list[exp.Expr]:
    """The values that a text is joined from, without its constant parts."""
    if isinstance(node, exp.DPipe | exp.Concat | exp.ConcatWs):
        return [piece for part in node.iter_expressions() for piece in pieces(part)]
    return [] if node.is_string else [node]


def _split(output: exp.Expr) -> None:
    select, place = output.parent, output.index or 0
    assert select is not None
    parts = [piece.copy() for piece in pieces(bare(output))]
    for column in list(select.find_all(exp.Column)):
        if output.alias and not column.table and column.name.lower() == output.alias.lower():
            column.replace(bare(output).copy())
    select.set("expressions", [*select.expressions[:place], *parts, *select.expressions[place + 1 :]])

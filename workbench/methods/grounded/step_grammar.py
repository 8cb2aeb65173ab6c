"""The grammar of a QDecomp + InterCOL reply: steps that name real pairs and end on the whole question, then SQL."""

from collections.abc import Sequence

from workbench.annotation.steps import COLUMNS_LABEL, Step, single_line
from workbench.methods.grounded.grammar import any_case, exactly, select_grammar, select_rules
from workbench.methods.replies import CONCLUSION
from workbench.sql.columns import Names
from workbench.sql.text import written_name

# Left alone, a small model repeats a step without end, lists every column, or stops short of the whole question.
MAX_PARTIAL_STEPS = 2
MAX_TABLES_A_STEP = 3
MAX_COLUMNS_A_TABLE = 4


def reply_grammar(schema: Names, question: str, kept: Sequence[Step], final: bool) -> str:
    """With `final`, the prompt has concluded already and only the query remains."""
    if final:
        return select_grammar(schema, guide=True)
    last = len(kept) + MAX_PARTIAL_STEPS + 1
    steps = f'"{last}." whole'
    for number in range(last - 1, len(kept), -1):
        steps = f'"{number}." (whole | partial {steps})'
    may_conclude = bool(kept) and single_line(kept[-1].question) == question
    groups = []
    for table, columns in schema.items():
        column = f"({' | '.join(any_case(written_name(name)) for name in columns)} | {exactly('*')})"
        groups.append(
            f'{any_case(written_name(table))} " (" {column} (", " {column}){{0,{MAX_COLUMNS_A_TABLE - 1}}} ")"'
        )
    conclusion = exactly(f"{CONCLUSION} {question}\n")
    return "\n".join(
        [
            f"start: ({steps}){'?' * may_conclude} {conclusion} sql END",
            "whole: WHOLE_QUESTION columns?",
            "partial: SUB_QUESTION columns?",
            f'columns: "{COLUMNS_LABEL} " PAIRS (", " PAIRS){{0,{MAX_TABLES_A_STEP - 1}}} "\\n"',
            rf'WHOLE_QUESTION: " " {any_case(question)} "\n"',
            rf"SUB_QUESTION: / [^\n]{{1,{len(question) + 60}}}\n/ & ~WHOLE_QUESTION",
            f"PAIRS: {' | '.join(groups)}",
            select_rules(schema, guide=True),
        ]
    )

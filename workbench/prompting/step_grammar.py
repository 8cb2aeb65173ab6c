"""The grammar of a QDecomp + InterCOL reply: a few steps that name real pairs, the question again, then the query."""

from workbench.models.grammar import exactly, select_grammar, select_rules
from workbench.prompting.replies import CONCLUSION
from workbench.prompting.steps import COLUMNS_LABEL
from workbench.sql.columns import Names
from workbench.sql.text import written_name

MAX_NEW_STEPS = 4


def reply_grammar(schema: Names, question: str | None, steps_given: int) -> str:
    """With no `question`, the prompt has concluded already and only the query remains."""
    if question is None:
        return select_grammar(schema)
    steps = ""
    for number in range(steps_given + MAX_NEW_STEPS, steps_given, -1):
        steps = f'("{number}." step {steps})' + ("?" if number > 1 else "")
    groups = []
    for table, columns in schema.items():
        column = f"({' | '.join(exactly(written_name(name)) for name in columns)})"
        groups.append(f'{exactly(written_name(table) + " (")} {column} (", " {column}){{0,7}} ")"')
    return "\n".join(
        [
            f"start: {steps} {exactly(f'{CONCLUSION} {question}' + chr(10))} sql END",
            f'step: SUB_QUESTION {exactly(COLUMNS_LABEL + " ")} PAIRS (", " PAIRS){{0,4}} "\\n"',
            rf"SUB_QUESTION: / [^\n]{{1,{2 * len(question) + 100}}}\n/",
            f"PAIRS: {' | '.join(groups)}",
            select_rules(schema),
        ]
    )

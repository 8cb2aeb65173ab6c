"""The names of mistakes."""

WRONG_TABLE, MISSING_JOIN, EXTRA_JOIN, WRONG_JOIN = "wrong table", "missing join", "extra join", "wrong join"
SET_OPERATION, WRONG_COLUMN, WRONG_VALUE = "wrong set operation", "wrong column", "wrong value"
MISSING_CONDITION, EXTRA_CONDITION, WRONG_CONDITION = "missing condition", "extra condition", "wrong condition"
WRONG_AGGREGATE, GROUPING, ORDERING, DISTINCT = "wrong aggregate", "wrong grouping", "wrong ordering", "DISTINCT"
ARITHMETIC, WRONG_WINDOW, WRONG_DATE = "wrong arithmetic", "wrong window", "wrong date"
MISSING_OUTPUT, EXTRA_OUTPUT, OUTPUT_FORMAT = "missing output column", "extra output column", "wrong output format"
DOUBTFUL_GOLD, TIE, RULE = "doubtful gold", "tie in the gold", "scoring rule"
INVALID_SQL, NO_SQL, UNEXPLAINED, GOLD_FAILS, CORRECT = "invalid SQL", "no SQL", "unexplained", "gold fails", "correct"
BUILT_DIFFERENTLY = "built differently"
# Where the gold is a table, and there is no query to repair toward.
EXTRA_ROWS, MISSING_ROWS, OTHER_ROWS, SCRAMBLED = "extra rows", "missing rows", "other rows", "scrambled rows"
# Kinds of invalid SQL.
CUT_OFF, UNKNOWN_NAME, SYNTAX_ERROR = "cut off", "unknown name", "syntax error"

OF_THE_BENCHMARK = (DOUBTFUL_GOLD, TIE, RULE, GOLD_FAILS)
# When a repair has several edits, the earliest here names it: the later ones often follow from the earlier.
CAUSES = (
    *(SET_OPERATION, WRONG_TABLE, MISSING_JOIN, EXTRA_JOIN, WRONG_JOIN, WRONG_WINDOW, WRONG_DATE, WRONG_VALUE),
    *(ARITHMETIC, WRONG_AGGREGATE, WRONG_COLUMN, MISSING_CONDITION, WRONG_CONDITION, EXTRA_CONDITION, GROUPING),
    *(MISSING_OUTPUT, EXTRA_OUTPUT, OUTPUT_FORMAT, ORDERING, DISTINCT),
    *(INVALID_SQL, NO_SQL, BUILT_DIFFERENTLY, EXTRA_ROWS, MISSING_ROWS, OTHER_ROWS, SCRAMBLED),
    *(UNEXPLAINED, *OF_THE_BENCHMARK, CORRECT),
)
FAMILIES = {
    "tables and joins": (SET_OPERATION, WRONG_TABLE, MISSING_JOIN, EXTRA_JOIN, WRONG_JOIN),
    "conditions and values": (WRONG_DATE, WRONG_VALUE, MISSING_CONDITION, WRONG_CONDITION, EXTRA_CONDITION),
    "calculation and output": (
        *(WRONG_WINDOW, ARITHMETIC, WRONG_AGGREGATE, GROUPING, DISTINCT, ORDERING),
        *(WRONG_COLUMN, MISSING_OUTPUT, EXTRA_OUTPUT, OUTPUT_FORMAT),
    ),
    "does not run": (INVALID_SQL, NO_SQL),
    "no small repair": (BUILT_DIFFERENTLY, EXTRA_ROWS, MISSING_ROWS, OTHER_ROWS, SCRAMBLED, UNEXPLAINED),
    "the benchmark": OF_THE_BENCHMARK,
}


def family_of(cause: str) -> str:
    """A cause that the user has made up is a family by itself."""
    return next((family for family, members in FAMILIES.items() if cause in members), cause)

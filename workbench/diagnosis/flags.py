"""The names of the doubts that can be cast on a benchmark's example."""

BOTH_EMPTY, GOLD_FAILS, GOLD_TIE = "both results empty", "gold fails", "gold depends on a tie"
NUMBERS_AS_TEXT, CONTRADICTED = "numbers stored as text", "systems agree against the gold"
UNSTORED_VALUE, TEXT_AGAINST_NUMBER = "gold's value is not stored", "gold compares text with a number"
TIME_OF_DAY, WHOLE_DIVISION = "gold forgets the time of day", "gold divides whole numbers"
NULLS_ON_TOP, FIRST_ROW_ONLY = "gold sorts NULLs to the top", "gold uses one row of a subquery"
AND_BEFORE_OR, UNFILTERED_EXTREME = "gold lacks parentheses", "gold takes an extreme of all rows"
REPEATED_ROWS, SIBLINGS = "gold counts repeated rows", "gold pairs unrelated rows"
DROPPED_ROWS, NAMESAKES = "gold drops rows from a share", "gold merges namesakes"
NEGATED_ROWS, ARBITRARY = "gold negates row by row", "gold shows an arbitrary value"
ONLY_NULL, REPEATS_IN_TOP = "gold answers with NULL", "gold's top rows repeat"
AGAINST_EVIDENCE, AGAINST_QUESTION = "gold departs from its evidence", "gold departs from its question"
PLACEHOLDERS, RULE = "gold takes a placeholder for a value", "wrong only by the rule"
UNLINKED = "gold joins without a condition"

DOUBTS = tuple(value for name, value in dict(vars()).items() if name.isupper())

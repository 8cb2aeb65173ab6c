"""Well-known ways in which a query does not do what it seems to, each with a change that avoids it.

They are found in one query alone. They cast doubt on a gold query, and explain a prediction in its own terms.
"""

from workbench.diagnosis.traps import arithmetic, conditions, joins, values
from workbench.diagnosis.traps.subject import Subject, Trap

_FINDERS = (
    *(values.unstored_values, values.text_against_numbers, values.numbers_as_text, values.times_of_day),
    values.placeholders,
    *(arithmetic.whole_division, arithmetic.other_scales, arithmetic.joined_outputs),
    *(conditions.nulls_on_top, conditions.first_row_only, conditions.and_before_or, conditions.unfiltered_extremes),
    *(joins.repeated_rows, joins.siblings, joins.dropped_rows, joins.merged_namesakes, joins.negated_rows),
    *(joins.unlinked_tables, joins.repeated_outputs),
)


def traps_in(subject: Subject) -> list[Trap]:
    return [trap for find in _FINDERS for trap in find(subject)]


__all__ = ["Subject", "Trap", "traps_in"]

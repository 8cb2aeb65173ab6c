"""BIRD's rule. The results must be equal as sets of rows."""

from workbench.datasets.submissions import write_bird
from workbench.metrics.rules.rule import Rule

BIRD = Rule(
    "bird",
    "BIRD's rule",
    timeout=30.0,
    counts_repeats=False,
    counts_column_order=True,
    is_tolerant_on_suites=True,  # on rows that we made up, the order of two divisions must not fail a query
    write=write_bird,
)

"""Whether a query is right, why it is wrong, and whether two runs differ.

Only the verdicts are imported here, as the rest would load pandas for everyone who judges a query.
"""

from workbench.scoring.verdicts import MODES, Verdict, judge

__all__ = ["MODES", "Verdict", "judge"]

"""Whether a query is right, why it is wrong, and whether two runs differ."""

from workbench.scoring.verdicts import MODES, Verdict, judge

__all__ = ["MODES", "Verdict", "judge"]

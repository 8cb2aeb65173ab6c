"""Why a prediction is wrong: the smallest edit toward the gold that makes it pass, named in a teacher's words."""

from workbench.diagnosis.causes import CAUSES
from workbench.diagnosis.repairs.repair import Change, Diagnosis, diagnose

__all__ = ["CAUSES", "Change", "Diagnosis", "diagnose"]

"""Why a prediction is wrong: the smallest edit that makes it return the gold's result, in plain words."""

from workbench.diagnosis.causes import CAUSES
from workbench.diagnosis.repairs.repair import Change, Diagnosis, diagnose

__all__ = ["CAUSES", "Change", "Diagnosis", "diagnose"]

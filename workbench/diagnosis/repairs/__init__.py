"""Why a prediction is wrong: the smallest edit that makes it return the gold's result, in plain words."""

from workbench.diagnosis.causes import CAUSES
from workbench.diagnosis.repairs.repair import Change, Diagnosis, diagnose

# Raise it when a stored diagnosis would now come out differently.

__all__ = ["CAUSES", "VERSION", "Change", "Diagnosis", "diagnose"]

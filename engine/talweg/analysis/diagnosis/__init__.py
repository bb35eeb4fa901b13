"""Why a run stalls."""

from talweg.analysis.diagnosis.examiner import Examiner, diagnose
from talweg.analysis.diagnosis.finding import Finding, Fix

__all__ = ["Examiner", "Finding", "Fix", "diagnose"]

"""Why a run stalls."""

from talweg.analysis.diagnosis.examiner import Examiner, diagnose, doubts_about
from talweg.analysis.diagnosis.finding import Finding, Fix

__all__ = ["Examiner", "Finding", "Fix", "diagnose", "doubts_about"]

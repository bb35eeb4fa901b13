"""Why a run stalls."""

from talweg.analysis.diagnosis.diagnoser import Diagnoser, diagnose, doubts_about
from talweg.analysis.diagnosis.finding import Finding, Fix

__all__ = ["Diagnoser", "Finding", "Fix", "diagnose", "doubts_about"]

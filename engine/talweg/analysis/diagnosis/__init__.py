"""Explains why a run stalls, by running the experiments that a teacher would."""

from talweg.analysis.diagnosis.diagnoser import Diagnoser, diagnose, doubts_about
from talweg.analysis.diagnosis.finding import Diagnosis, ExperimentResult, Finding, Fix
from talweg.analysis.diagnosis.fixes import fixed_run, offered_fix

__all__ = [
    "Diagnoser",
    "Diagnosis",
    "ExperimentResult",
    "Finding",
    "Fix",
    "diagnose",
    "doubts_about",
    "fixed_run",
    "offered_fix",
]

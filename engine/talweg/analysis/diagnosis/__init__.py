"""Why a run stalls."""

from talweg.analysis.diagnosis.finding import Finding, Fix

__all__ = ["Finding", "Fix"]

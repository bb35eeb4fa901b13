"""One row's way forward and back through a network, written out step by step."""

from talweg.analysis.trace.numbers import Question, Trace
from talweg.analysis.trace.working import Page, page_of

__all__ = ["Page", "Question", "Trace", "page_of"]

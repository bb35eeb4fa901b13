"""One row's way forward and back through a network, written out step by step."""

from talweg.analysis.trace.numbers import Trace, TraceRequest
from talweg.analysis.trace.working import TracePage, page_of

__all__ = ["Trace", "TracePage", "TraceRequest", "page_of"]

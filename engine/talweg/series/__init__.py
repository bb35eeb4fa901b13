"""Dated series: their calendar, their windows, and the classical forecast beside the network."""

from talweg.series.encoding import SeriesEncoding

__all__ = ["SeriesEncoding"]

"""Columns of numbers and dates: their encodings, how those are fitted, and how cells are read."""

"""Lessons: what one holds, how a page is run, and the figures that it can ask for."""

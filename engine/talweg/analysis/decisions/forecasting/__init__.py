"""A forecast put to use: as a table, as a chart, and in words."""

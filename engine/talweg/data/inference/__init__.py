"""A grid of cells -> where the table lies -> a kind for each column."""

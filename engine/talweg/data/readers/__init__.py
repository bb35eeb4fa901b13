"""A module for each format: bytes -> a grid of cells, or typed columns."""

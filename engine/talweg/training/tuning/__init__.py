"""Trying many runs to choose among settings: races, sweeps, the rate finder and the search."""

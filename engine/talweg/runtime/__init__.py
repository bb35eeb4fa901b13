"""Runs a graph: forward, backward and across the cores. It knows nothing of epochs."""

"""Recorded NumPy calls, and sharing them among the cores. It knows nothing of networks."""

"""The current graph, neuron by neuron."""

from talweg_app.panels.neurons.panel import NeuronsPanel

__all__ = ["NeuronsPanel"]

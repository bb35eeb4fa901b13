"""The Example panel: the activations that one example causes in the network."""

from talweg_app.panels.example.panel import ExamplePanel

__all__ = ["ExamplePanel"]

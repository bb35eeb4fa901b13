"""One example, as it lights the network."""

from talweg_app.panels.example.panel import ExamplePanel

__all__ = ["ExamplePanel"]

"""Drawing with the mouse: points to learn from, or a digit to be read."""

from talweg_app.panels.draw.panel import DrawPanel

__all__ = ["DrawPanel"]

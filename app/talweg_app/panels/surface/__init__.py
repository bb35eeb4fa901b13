"""The error over a plane through weight space, as a map or in three dimensions."""

from talweg_app.panels.surface.panel import SurfacePanel

__all__ = ["SurfacePanel"]

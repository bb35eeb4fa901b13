"""A network as a clean diagram, for a paper, the report or a notebook."""

from talweg.files.diagram.drawing import DiagramStyle, diagram_svg

__all__ = ["DiagramStyle", "diagram_svg"]

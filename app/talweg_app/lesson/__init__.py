"""The lesson beside the canvas, its editor, and the gallery."""

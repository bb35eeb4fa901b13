"""What the canvas draws: cards, their previews, wires, and the numbers of a trace."""

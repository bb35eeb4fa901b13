"""Looking into a network on sequences: its samples, its gates, its attention and its memory."""

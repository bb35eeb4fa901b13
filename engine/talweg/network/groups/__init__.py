"""Making and opening groups, the settings that nodes have in common, and the shipped groups."""

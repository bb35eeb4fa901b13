"""The default networks, and the settings that they train with."""

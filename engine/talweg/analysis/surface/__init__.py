"""The error over planes and lines through weight space."""

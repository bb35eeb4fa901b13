"""The ways to go on from a run: with wider limits, as a branch, or as a final model."""

"""How well a model predicts: scores, their uncertainty, baselines, drift and the worst rows."""

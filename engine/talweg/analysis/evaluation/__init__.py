"""How well a model predicts: scores, baselines, importance and the worst rows."""

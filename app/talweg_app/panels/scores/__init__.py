"""How good the network is on each part of the split, beside two baselines."""

from talweg_app.panels.scores.panel import ScoresPanel

__all__ = ["ScoresPanel"]

"""The graph compiled over one flat vector of weights; optimizers; the run and its history."""

from talweg.training.design import Design
from talweg.training.model import Model
from talweg.training.run import Run
from talweg.training.settings import TrainingSettings
from talweg.training.snapshot import Snapshot

__all__ = ["Design", "Model", "Run", "Snapshot", "TrainingSettings"]

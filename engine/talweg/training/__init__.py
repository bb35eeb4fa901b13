"""A design and its defaults; optimizers; the run, its members and its history; the search."""

from talweg.training.design import Design
from talweg.training.model import Model
from talweg.training.run import Run
from talweg.training.settings import TrainingSettings
from talweg.training.snapshot import Snapshot

__all__ = ["Design", "Model", "Run", "Snapshot", "TrainingSettings"]

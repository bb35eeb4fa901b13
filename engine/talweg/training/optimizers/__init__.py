"""Optimizers. They see the weights as one flat vector, and know nothing of the graph."""

# The order of these imports is the order in the inspector.
# isort: off
from talweg.training.optimizers.base import OPTIMIZERS, Optimizer
from talweg.training.optimizers.stochastic import Stochastic
from talweg.training.optimizers.full_batch import FullBatch
from talweg.training.optimizers.perceptron import Perceptron

__all__ = ["OPTIMIZERS", "FullBatch", "Optimizer", "Perceptron", "Stochastic"]

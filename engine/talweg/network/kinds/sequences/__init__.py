"""The kinds that see a whole sequence, and the State that makes a loop."""

# The palette follows these imports.
# isort: off
from talweg.network.kinds.sequences.embeddings import Positions, TokenEmbedding
from talweg.network.kinds.sequences.attention import Attention
from talweg.network.kinds.sequences.convolution import TimeConvolution
from talweg.network.kinds.sequences.summaries import LastStep, MeanOverSteps
from talweg.network.kinds.sequences.state import State

__all__ = [
    "Attention",
    "LastStep",
    "MeanOverSteps",
    "Positions",
    "State",
    "TimeConvolution",
    "TokenEmbedding",
]

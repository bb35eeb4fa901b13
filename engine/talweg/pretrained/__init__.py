"""Pretrained transformers for photos and text: their weights, their frozen pass and its cache."""

# Importing an encoding registers it.
from talweg.pretrained.encodings import PhotoEncoding, PretrainedEncoding, PretrainedTextEncoding

__all__ = ["PhotoEncoding", "PretrainedEncoding", "PretrainedTextEncoding"]

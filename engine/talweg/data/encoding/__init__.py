"""Turns typed columns into arrays, by encodings that are learned from the training rows."""

# Importing an encoding registers it.
from talweg.data.encoding.arrays import ArrayEncoding
from talweg.data.encoding.base import Encoding
from talweg.data.encoding.categories import CategoryEncoding
from talweg.data.encoding.numbers.encodings import DateEncoding, NumberEncoding
from talweg.data.encoding.text import TextEncoding

__all__ = [
    "ArrayEncoding",
    "CategoryEncoding",
    "DateEncoding",
    "Encoding",
    "NumberEncoding",
    "TextEncoding",
]

"""Sizes past which data is refused before its memory is taken."""

import math

from talweg.errors import DataError

FILE_BYTES = 2_000_000_000  # also after unpacking
CELLS = 200_000_000
SHEET_CELLS = 50_000_000  # a workbook's cells are Python objects for a while
COLUMNS = 20_000
LINE = 8_000_000  # characters
PIXELS = 80_000_000  # of one picture
JPEG_PIXELS = 500_000_000  # which is decoded at a small scale
PICTURES = 1_000_000  # files in a folder
CLASSES = 1_000
STEPS = 1_000  # of a sequence
TOKENS = 10_000  # different characters in a text
CHARACTERS = 50_000_000
CATEGORIES = 100_000  # of one input column
CATEGORIES_BY_DEFAULT = 1_000  # past it, a column is left out unless its values repeat well
ROWS_A_CATEGORY = 10
ENCODED_VALUES = 1_000_000_000


def check_limit(count: int, limit: int, what: str) -> None:
    """Raises DataError for a count past its limit."""
    if count > limit:
        raise DataError(
            f"The data has more than {limit:,} {what}, which is Talweg's limit. "
            "Use fewer rows or columns."
        )


def check_block(shape: tuple[int, ...]) -> None:
    """Raises DataError if an array of shape (rows, ...) is empty or past the size limits."""
    if not shape or min(shape) < 1:
        raise DataError("There are no rows in it, or no values in a row.")
    check_limit(math.prod(shape[1:]), COLUMNS, "values in a row")
    check_limit(math.prod(shape), CELLS, "cells")


def check_steps(count: int) -> None:
    """Raises DataError for a sequence that is too long."""
    if count > STEPS:
        raise DataError(
            f"The longest sequence has {count:,} steps, and Talweg's limit is {STEPS:,}. Cut the "
            "sequences into pieces, or keep only every few steps."
        )

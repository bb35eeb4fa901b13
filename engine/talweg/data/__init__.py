"""File -> table -> typed columns -> split -> encoded arrays, and the built-in sets."""

from talweg.data.cache import NotDownloaded, copy_from, download_size, is_available
from talweg.data.codes import ArrayCode, CategoryCode, InputCode, NumberCode, TargetCode
from talweg.data.dataset import Dataset, Part, prepare
from talweg.data.encoder import Encoded, Encoder
from talweg.data.loading import load, load_for, table_from
from talweg.data.options import ReadOptions
from talweg.data.settings import DataSettings, input_columns, one_class_of, task_of
from talweg.data.sources import (
    BUILT_IN,
    BuiltIn,
    Bundled,
    Drawn,
    File,
    Generated,
    Published,
    Source,
    TableFile,
    source_for,
)
from talweg.data.split import Split
from talweg.data.table import Column, Kind, Table, Task

__all__ = [
    "BUILT_IN",
    "ArrayCode",
    "BuiltIn",
    "Bundled",
    "CategoryCode",
    "Column",
    "DataSettings",
    "Dataset",
    "Drawn",
    "Encoded",
    "Encoder",
    "File",
    "Generated",
    "InputCode",
    "Kind",
    "NotDownloaded",
    "NumberCode",
    "Part",
    "Published",
    "ReadOptions",
    "Source",
    "Split",
    "Table",
    "TableFile",
    "TargetCode",
    "Task",
    "copy_from",
    "download_size",
    "input_columns",
    "is_available",
    "load",
    "load_for",
    "one_class_of",
    "prepare",
    "source_for",
    "table_from",
    "task_of",
]

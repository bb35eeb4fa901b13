"""File -> table -> typed columns -> split -> encoded arrays, and the built-in sets."""

from talweg.data.builtin.downloads import NotDownloaded, copy_from, download_size, is_available
from talweg.data.dataset import Dataset, Part, prepare
from talweg.data.encoding import (
    ArrayEncoding,
    CategoryEncoding,
    DateEncoding,
    Encoding,
    NumberEncoding,
)
from talweg.data.encoding.encoder import Encoder
from talweg.data.encoding.targets import TargetEncoding
from talweg.data.loading import load, load_for, table_from
from talweg.data.options import ReadOptions
from talweg.data.reading import Task
from talweg.data.settings import DataSettings, one_class_of, task_of
from talweg.data.sources import (
    BUILT_IN,
    Bundled,
    Drawn,
    File,
    Generated,
    Published,
    Source,
    TableFile,
    source_for,
)
from talweg.data.table import Column, Table

__all__ = [
    "BUILT_IN",
    "ArrayEncoding",
    "Bundled",
    "CategoryEncoding",
    "Column",
    "DataSettings",
    "Dataset",
    "DateEncoding",
    "Drawn",
    "Encoder",
    "Encoding",
    "File",
    "Generated",
    "NotDownloaded",
    "NumberEncoding",
    "Part",
    "Published",
    "ReadOptions",
    "Source",
    "Table",
    "TableFile",
    "TargetEncoding",
    "Task",
    "copy_from",
    "download_size",
    "is_available",
    "load",
    "load_for",
    "one_class_of",
    "prepare",
    "source_for",
    "table_from",
    "task_of",
]

"""Turns options into the engine's values."""

import os
import shlex
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from talweg.data import (
    DataSettings,
    File,
    Generated,
    ReadOptions,
    Source,
    Table,
    TableFile,
    source_for,
)
from talweg.errors import SettingsError
from talweg.files.outputs import check_output
from talweg.training import TrainingSettings
from talweg.training.job import Job
from talweg.training.recipes.defaults import Architecture

_YES_NO = {"yes": True, "no": False, None: None}
READING = (
    "sheet",
    "encoding",
    "separator",
    "skip_rows",
    "header",
    "header_rows",
    "skip_footer",
    "decimal",
    "day_first",
    "missing",
    "markers",
    "kind",
    "text",
    "context",
    "sequence_id",
    "order",
)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def refuse_given(arguments: Namespace, names: Iterable[str], reason: str) -> None:
    """Raises if any of these options was given, so that none is silently ignored."""
    for name in names:
        if getattr(arguments, name) is not None:
            raise SettingsError(f"{spelled(name)} {reason}")


def source_from(arguments: Namespace, like: Source | None = None) -> Source:
    """The data source that the arguments name: DATA, or --data read in the same way as `like`."""
    source = source_for(arguments.data if like else arguments.source)
    if (length := vars(arguments).get("length")) is not None:
        if not (isinstance(source, Generated) and source.applies("length")):
            raise SettingsError("--length is for a generated task, such as adding. Leave it out.")
        source = source.replace(length=length)
    if not isinstance(source, TableFile):
        refuse_given(arguments, READING, "is for reading a file, not a built-in set. Leave it out.")
        return source
    kinds = [text.rpartition("=") for text in arguments.kind or ()]
    if not all(column for column, _, _ in kinds):
        raise SettingsError("Give --kind as COLUMN=KIND, such as zip=category.")
    options = _given(
        sheet=arguments.sheet,
        encoding=arguments.encoding,
        separator={"tab": "\t", "\\t": "\t"}.get(arguments.separator, arguments.separator),
        skip_rows=arguments.skip_rows,
        header_rows=arguments.header_rows,
        skip_footer=arguments.skip_footer,
        header=_YES_NO[arguments.header],
        decimal=arguments.decimal,
        day_first=_YES_NO[arguments.day_first],
        missing=arguments.missing,
        markers=_YES_NO[arguments.markers],
        text=arguments.text or ("auto" if vars(arguments).get("task") == "generate" else None),
        context=arguments.context,
        sequence_id=arguments.sequence_id,
        order=arguments.order,
        kinds=tuple((column, kind.strip().lower()) for column, _, kind in kinds) or None,
    )
    before = like.options if isinstance(like, TableFile) else source.options
    return source.replace(options=before.replace(**options))


def source_with_test(arguments: Namespace, like: Source | None = None) -> Source:
    source, names = source_from(arguments, like), ("test_file", "test_sheet")
    if not isinstance(source, TableFile):
        refuse_given(arguments, names, "goes with a table of your own, not a built-in set.")
    elif arguments.test_file is not None or arguments.test_sheet is not None:
        path = os.path.expanduser(arguments.test_file or source.path)  # noqa: PTH111
        return source.replace(test=File(path=path, options=ReadOptions(sheet=arguments.test_sheet)))
    return source


def columns_named(table: Table, text: str | None) -> tuple[str, ...] | None:
    """The columns that a text names: a list such as "A,B", or one name that contains commas."""
    if text is None:
        return None
    names = [text] if text in table.names else filter(str.strip, text.split(","))
    return tuple(table.column(name).name for name in names)


def targets_named(arguments: Namespace, table: Table) -> tuple[str, ...]:
    named = (columns_named(table, text) or () for text in arguments.target or ())
    return tuple(dict.fromkeys(name for names in named for name in names))


def job_for(arguments: Namespace, table: Table | None = None) -> Job:
    """The job that the options describe.

    Without the table, options that name columns are left out.
    """
    given = _given(**vars(arguments))
    training = {name: given[name] for name in TrainingSettings.model_fields if name in given}
    data = {name: given[name] for name in DataSettings.model_fields if name in given}
    if given.get("keep_weights"):  # kept weights keep their split of the rows
        data.pop("seed", None)
    job = Job(
        task=None if arguments.task == "generate" else arguments.task,  # which is a way to read
        one_class=arguments.one_class,
        training=training,
        shape=Architecture(*map(given.get, Architecture._fields)),
        spell=spelled,
    )
    if table is None:
        return job
    if arguments.task == "generate" and not table.text:
        raise SettingsError(f"{table.title} is not a text, so it has no next character to learn.")
    if table.test_sha256 and arguments.own_test is None:
        refuse_given(arguments, ["test"], "has no effect when there is a test file. Leave it out.")
    if table.test_start is None:
        data.pop("own_test", None)
    lists = {"ignored": arguments.ignore, "included": arguments.include, "known": arguments.known}
    is_one = arguments.series == "none" and not table.has_column("none")
    lists["series"] = "" if is_one else arguments.series
    data |= _given(**{name: columns_named(table, text) for name, text in lists.items()})
    return replace(job, targets=targets_named(arguments, table), data=data)


def spelled(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def check_out(
    arguments: Namespace, kind: str, *read: Path | Source, kept: Iterable[str] = ()
) -> None:
    """Refuses an --out path at which writing would destroy something."""
    check_output(
        arguments.out, kind, read, "--overwrite", overwrite=arguments.overwrite, kept=set(kept)
    )


def as_option(name: str, value: Any) -> str:
    """The command-line option for a setting that reverses an automatic decision."""
    if name == "included":
        return f"--include {shlex.quote(','.join(value))}"
    if name in ("sequence_id", "aggregate", "known"):
        return f"{spelled(name)} {shlex.quote(','.join(value) if name == 'known' else value)}"
    flags = {
        "forecast": "--task regress",
        "markers": "--markers no",
        "log_scale": "--no-log-scale",
        "split": f"--split {value}",
    }
    return flags.get(name, spelled(name))

"""Turns options into the engine's values."""

import os
import shlex
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from talweg.data import DataSettings, File, ReadOptions, Source, Table, TableFile, source_for
from talweg.errors import SettingsError
from talweg.files.outputs import check_output
from talweg.training import TrainingSettings
from talweg.training.defaults import tuned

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
)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def refuse_given(arguments: Namespace, names: Iterable[str], reason: str) -> None:
    """An option that would have no effect is refused, never passed over."""
    for name in names:
        if getattr(arguments, name) is not None:
            raise SettingsError(f"{spelled(name)} {reason}")


def source_from(arguments: Namespace, like: Source | None = None) -> Source:
    """DATA; or --data, read as the table that it is `like` was."""
    source = source_for(arguments.data if like else arguments.source)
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
    """A list such as "A,B", or one name that has commas of its own."""
    if text is None:
        return None
    names = [text] if text in table.names else filter(str.strip, text.split(","))
    return tuple(table.column(name).name for name in names)


def targets_named(arguments: Namespace, table: Table) -> tuple[str, ...]:
    named = (columns_named(table, text) or () for text in arguments.target or ())
    return tuple(dict.fromkeys(name for names in named for name in names))


def data_settings(
    arguments: Namespace, before: DataSettings, table: Table, targets: tuple[str, ...]
) -> DataSettings:
    named = targets or (table.default_target,)
    if arguments.learning_rows:
        refuse_given(arguments, ["test"], "has no effect beside --learning-rows. Leave it out.")
    if table.test_sha256 and not arguments.pool:
        refuse_given(arguments, ["test"], "has no effect beside a test file. Leave it out.")
    pooled = arguments.pool or arguments.test is not None
    if arguments.split not in (None, "auto"):
        refuse_given(arguments, ["group", "time"], "chooses the split itself. Leave --split out.")
    way = _given(
        split=arguments.split and arguments.split.replace("-", "_"),
        group=arguments.group and table.column(arguments.group).name,
        time=arguments.time and table.column(arguments.time).name,
    )
    return before.with_changes(way).replace(
        **_given(
            keep_outliers=arguments.keep_outliers,
            any_sign=arguments.any_sign,
            log_scale=False if arguments.no_log_scale else None,
            calendar=False if arguments.no_calendar else None,
            validation=arguments.validation,
            test=arguments.test,
            own_test=False if pooled and table.test_start is not None else None,
            learning_rows=arguments.learning_rows,
            pixels=arguments.pixels,
            against_rest=arguments.one_class and ((named[0], arguments.one_class),),
            seed=None if arguments.keep_weights else arguments.seed,  # they keep their rows
            scale_inputs=False if arguments.no_scaling else None,
            ignored=columns_named(table, arguments.ignore),
            included=columns_named(table, arguments.include),
            tasks=arguments.task and tuple((name, arguments.task) for name in named),
        )
    )


def training_settings(arguments: Namespace, before: TrainingSettings) -> TrainingSettings:
    is_named = arguments.validation is not None
    return tuned(before, training_changes(arguments), spelled, names_validation=is_named)


def spelled(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def training_changes(arguments: Namespace) -> dict[str, Any]:
    changes = {
        name: value
        for name, value in _given(**vars(arguments)).items()
        if name in TrainingSettings.model_fields
    }
    if arguments.no_early_stopping:
        changes["early_stopping"] = False
    return changes


def check_out(
    arguments: Namespace, kind: str, *read: Path | Source, kept: Iterable[str] = ()
) -> None:
    """Refuses an --out at which something would be lost."""
    check_output(
        arguments.out, kind, read, "--overwrite", overwrite=arguments.overwrite, kept=set(kept)
    )


def as_option(name: str, value: Any) -> str:
    """A setting that reverses a decision, as it is typed."""
    if name == "included":
        return f"--include {shlex.quote(','.join(value))}"
    flags = {"markers": "--markers no", "log_scale": "--no-log-scale", "split": f"--split {value}"}
    return flags.get(name, spelled(name))

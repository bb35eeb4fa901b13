"""talweg inspect"""

from argparse import Namespace
from dataclasses import replace

from talweg.data import Column, Dataset, DataSettings, Table, load, prepare, task_of
from talweg.data.guards.roles import Use, uses_of
from talweg.data.notes import ranked, with_reversal
from talweg.data.preview import preview
from talweg.errors import DataError
from talweg.progress_bar import ProgressBar
from talweg.series.dataset import prepare_series
from talweg.wording import quoted
from talweg_app.cli import options
from talweg_app.cli.terminal import note, plain, print_json, print_table

_MOST_CLASSES = 30


def run(arguments: Namespace) -> int:
    with ProgressBar() as bar:
        table = load(options.source_with_test(arguments), bar)
    job = options.job_for(arguments, table)
    targets = job.targets or (job.usual_target(table),)
    settings = replace(job, targets=targets).data_settings(table)
    dataset: Dataset | None = None
    try:
        dataset = (prepare_series if settings.forecast else prepare)(table, settings, targets)
        notes = ranked((*table.notes, *dataset.notes))
    except DataError as refusal:  # the columns show how to put it right
        notes = [str(refusal), *ranked(table.notes)]
    note(*(notes := [with_reversal(each, options.as_option) for each in notes]))
    uses = uses_of(table, settings, targets, dataset.roles if dataset else None)
    tasks = {n: "forecast" if settings.forecast else task_of(table, settings, n) for n in targets}
    if arguments.json:
        columns = list(map(_described, table.columns, uses))
        split = dataset and {"kind": dataset.split.kind, "column": dataset.split.column}
        print_json(
            {
                "rows": table.rows,
                "columns": columns,
                "targets": tasks,
                "left_out": {
                    n: use.reason
                    for n, use in zip(table.names, uses, strict=True)
                    if use.role == "unused"
                },
                "split": split,
                "notes": notes,
            }
        )
        return 0
    print(f"{table.rows:,} rows, {len(table.columns):,} columns\n")
    rows = [["column", "kind", "missing", "mean", "role"]]
    for column, use in zip(table.columns, uses, strict=True):
        detail = tasks.get(column.name, use.reason)
        role = f"{use.role}: {detail}" if detail else use.role
        mean = "" if column.mean is None else f"{column.mean:.6g}"
        rows.append([column.name, column.kind, f"{column.missing:,}", mean, role])
    print_table(rows)
    _print_balance(table, settings, table.column(targets[0]))
    if dataset:
        print(f"\n{plain(_split_text(dataset))}")
    return 0


def _split_text(dataset: Dataset) -> str:
    name = quoted(dataset.split.column or "")
    ways = {
        "group": f"by the groups of {name}",
        "time": f"in time, by {name}",
        "in_order": "in order",
    }
    return (
        f"Split {ways.get(dataset.split.kind, 'at random')}: {len(dataset.train):,} "
        f"{dataset.encoder.example}s for training, {len(dataset.validation):,} for validation and "
        f"{len(dataset.test):,} for testing."
    )


def _print_balance(table: Table, settings: DataSettings, target: Column) -> None:
    seen = preview(replace(table, columns=(target,)), settings, target.name)
    if seen.classes:
        total, pairs = sum(seen.class_counts), zip(seen.classes, seen.class_counts, strict=True)
        rows = [[name, f"{count:,}", f"{count / total:.1%}"] for name, count in pairs]
        print()
        print_table([["class", "rows", "share"], *rows[:_MOST_CLASSES]])
        if rows[_MOST_CLASSES:]:
            print(f"and {len(rows) - _MOST_CLASSES:,} more")


def _described(column: Column, use: Use) -> dict[str, object]:
    return {
        "name": column.name,
        "kind": "number" if column.kind == "array" else column.kind,
        "used": use.role != "unused",
        "missing": column.missing,
        "mean": column.mean,
    }

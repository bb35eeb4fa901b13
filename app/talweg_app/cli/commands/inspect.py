"""talweg inspect"""

from argparse import Namespace
from dataclasses import replace

from talweg.data import Column, DataSettings, Table, load
from talweg.data.dataset import decisions_for
from talweg.data.guards.roles import Roles, Use, uses_of
from talweg.data.notes import Decision, ranked, with_reversal
from talweg.data.preview import preview
from talweg.errors import DataError
from talweg.progress_bar import ProgressBar
from talweg_app.cli import options
from talweg_app.cli.terminal import note, print_json, print_table

_MOST_CLASSES = 30


def run(arguments: Namespace) -> int:
    with ProgressBar() as bar:
        table = load(options.source_with_test(arguments), bar)
    target = table.column(arguments.target or table.default_target)
    roles, notes = _roles(table, target)
    note(*(with_reversal(each, options.as_option) for each in ranked((*notes, *table.notes))))
    uses = uses_of(table, DataSettings(), (target.name,), roles)
    if arguments.json:
        print_json({"rows": table.rows, "columns": list(map(_described, table.columns, uses))})
        return 0
    print(f"{table.rows:,} rows, {len(table.columns):,} columns\n")
    rows = [["column", "kind", "missing", "mean", "role"]]
    for column, use in zip(table.columns, uses, strict=True):
        detail = column.task if column is target else use.reason
        role = f"{use.role}: {detail}" if detail else use.role
        mean = "" if column.mean is None else f"{column.mean:.6g}"
        rows.append([column.name, column.kind, f"{column.missing:,}", mean, role])
    print_table(rows)
    _print_balance(table, target)
    return 0


def _roles(table: Table, target: Column) -> tuple[Roles | None, list[str]]:
    try:
        roles = decisions_for(table, DataSettings(), (target.name,))[0]
    except DataError as problem:
        return None, [str(problem)]
    return roles, [
        *(leak.note for leak in roles.leaks),
        *(n for n in roles.notes if isinstance(n, Decision)),
    ]


def _print_balance(table: Table, target: Column) -> None:
    seen = preview(replace(table, columns=(target,)), DataSettings(), target.name)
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

"""talweg inspect"""

from argparse import Namespace

from talweg.data import Column, load
from talweg_app.cli import options
from talweg_app.cli.terminal import Bar, note, print_json, print_table


def run(arguments: Namespace) -> int:
    with Bar() as bar:
        table = load(options.source_from(arguments), bar)
    note(*table.notes)
    if arguments.json:
        print_json({"rows": table.rows, "columns": [_described(c) for c in table.columns]})
        return 0
    print(f"{table.rows:,} rows, {len(table.columns):,} columns\n")
    rows = [["column", "kind", "missing", "mean", "role"]]
    for column in table.columns:
        role = f"unused: {column.unused_reason}" if column.unused_reason else "input"
        if column.name == table.default_target:
            role = f"target: {column.task}"
        mean = "" if column.mean is None else f"{column.mean:.6g}"
        rows.append([column.name, column.kind, f"{column.missing:,}", mean, role])
    print_table(rows)
    return 0


def _described(column: Column) -> dict[str, object]:
    return {
        "name": column.name,
        "kind": "number" if column.kind == "array" else column.kind,
        "used": not column.unused_reason,
        "missing": column.missing,
        "mean": column.mean,
    }

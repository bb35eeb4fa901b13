"""talweg predict"""

import sys
from argparse import Namespace

from talweg.data.notes import ranked
from talweg.files import open_project
from talweg.files.kept_model import KeptModel, rows_for
from talweg.files.spreadsheet import save_table, write_csv
from talweg.progress_bar import ProgressBar
from talweg_app.cli import options
from talweg_app.cli.terminal import note


def run(arguments: Namespace) -> int:
    project, source = open_project(arguments.network), options.source_from(arguments)
    kept = KeptModel(project, arguments.run)
    with ProgressBar(note) as bar:
        table = rows_for(kept.run.snapshot, source, bar)
        words = {None: "ids", "all": "all", "none": ()}
        is_word = arguments.keep in words and arguments.keep not in table.names
        keep = words[arguments.keep] if is_word else options.columns_named(table, arguments.keep)
        found = kept.predict(
            table, keep or (), arguments.threshold, arguments.interval, bar, arguments.reasons
        )
    if arguments.out:
        read = arguments.network, source, *project.sources
        options.check_out(
            arguments, "predictions", *read, kept=(*found.kept, *kept.model.encoder.ids)
        )
    note(*ranked((*table.notes, *found.notes)))
    if arguments.out:
        save_table(found.columns, arguments.out, found.kept)
    else:
        write_csv(found.columns, sys.stdout, found.kept)
    return 0

"""talweg predict"""

import sys
from argparse import Namespace

from talweg.data import load_for
from talweg.data.notes import ranked
from talweg.files import open_project
from talweg.files.spreadsheet import save_csv, write_csv
from talweg_app.cli import options
from talweg_app.cli.terminal import ProgressBar, note


def run(arguments: Namespace) -> int:
    project, source = open_project(arguments.network), options.source_from(arguments)
    model = project.model(arguments.run)
    if arguments.out:
        options.check_out(arguments, "predictions", arguments.network, source, *project.sources)
    with ProgressBar() as bar:
        table = load_for(model.encoder, source, bar)
    prediction = model.predict_table(table)
    note(*ranked((*table.notes, *prediction.notes)))
    if arguments.out:
        save_csv(prediction.columns(), arguments.out)
    else:
        write_csv(prediction.columns(), sys.stdout)
    return 0

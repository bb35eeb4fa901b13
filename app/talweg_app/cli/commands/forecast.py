"""talweg forecast"""

import sys
from argparse import Namespace

from talweg.analysis.decisions.forecasting.table import forecast_columns
from talweg.analysis.evaluation.forecasts import series_code
from talweg.data.notes import ranked
from talweg.files import open_project
from talweg.files.kept_model import KeptModel, history_for
from talweg.files.spreadsheet import save_table, write_csv
from talweg.progress_bar import ProgressBar
from talweg_app.cli import options
from talweg_app.cli.terminal import note


def run(arguments: Namespace) -> int:
    kept = KeptModel(open_project(arguments.network), arguments.run)
    code, source = series_code(kept.model.encoder), None
    if arguments.source is None:
        options.refuse_given(arguments, options.READING, "needs DATA.")
    else:
        source = options.source_from(arguments)
    if arguments.out:
        read = arguments.network, *filter(None, [source]), *kept.project.sources
        options.check_out(arguments, "forecast", *read, kept=(*code.gathering.series, code.column))
    with ProgressBar(note) as bar:
        table = history_for(source, bar) if source else None
        found = kept.forecast(table, bar)[0]
    columns = forecast_columns(found, code, kept.any_card(), arguments.interval)
    note(*ranked((*(table.notes if table else ()), *found.notes)))
    if arguments.out:
        save_table(columns, arguments.out)
    else:
        write_csv(columns, sys.stdout)
    return 0

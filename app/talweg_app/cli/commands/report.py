"""talweg report"""

from argparse import Namespace

from talweg.files import open_project
from talweg.files.kept_model import KeptModel
from talweg.progress_bar import ProgressBar
from talweg_app.cli import options
from talweg_app.cli.terminal import note


def run(arguments: Namespace) -> int:
    kept = KeptModel(open_project(arguments.network), arguments.run)
    options.check_out(arguments, "report", arguments.network, *kept.project.sources)
    with ProgressBar() as bar:
        had_table = kept.report(arguments.out, bar, rows=arguments.rows)
    if not had_table:
        note(
            "The table is missing or has changed, so the report holds only what the project has "
            "stored."
        )
    return 0

"""talweg grade"""

import sys
from argparse import Namespace

from talweg.files import open_project
from talweg.files.homework import grade
from talweg.files.spreadsheet import save_table, write_csv
from talweg.progress_bar import ProgressBar
from talweg.wording import counted
from talweg_app.cli import options
from talweg_app.cli.terminal import note
from talweg_app.shipped import lesson_path


def run(arguments: Namespace) -> int:
    master = open_project(path := lesson_path(arguments.lesson))
    if arguments.out:
        options.check_out(arguments, "grades", path, *arguments.files, *master.sources)
    with ProgressBar() as bar:
        sheet = grade(master, path, arguments.files, bar)
    if arguments.out:
        save_table(sheet.columns, arguments.out)
    else:
        write_csv(sheet.columns, sys.stdout)
    note(f"Graded {counted(len(sheet.columns['file']), 'file')}.", *sheet.notes)
    return 0

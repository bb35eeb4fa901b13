"""talweg export"""

from argparse import Namespace

from talweg.files import open_project
from talweg.files.exports import FORMATS, export_model
from talweg_app.cli import options
from talweg_app.cli.terminal import note


def run(arguments: Namespace) -> int:
    project = open_project(arguments.network)
    options.refuse_overwriting(arguments.out, arguments.network, *project.sources)
    options.refuse_mislabeling(arguments.out, FORMATS[arguments.to].suffix)
    note(*export_model(project.model(), arguments.to, arguments.out))
    return 0

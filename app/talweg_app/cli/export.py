"""talweg export"""

from argparse import Namespace

from talweg.files import open_project
from talweg.files.exports import export_model
from talweg_app.cli import options
from talweg_app.cli.terminal import note


def run(arguments: Namespace) -> int:
    project = open_project(arguments.network)
    options.refuse_overwriting(arguments.out, arguments.network, *project.sources)
    note(*export_model(project.model(), arguments.to, arguments.out))
    return 0

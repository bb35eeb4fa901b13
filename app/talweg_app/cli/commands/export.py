"""talweg export"""

from argparse import Namespace

from talweg.files import open_project
from talweg.files.diagram import DiagramStyle
from talweg.files.exports import export_run, format_named_by, require_format
from talweg_app.cli import options
from talweg_app.cli.terminal import note


def run(arguments: Namespace) -> int:
    to = arguments.to or format_named_by(arguments.out)
    format = require_format(to, numbers_only=arguments.numbers_only)
    project = open_project(arguments.network)
    options.check_out(arguments, to, arguments.network, *project.sources)
    style = DiagramStyle(arguments.direction, arguments.colors)
    note(*export_run(project, arguments.run, format, arguments.out, style))
    return 0

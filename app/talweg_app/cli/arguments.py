"""What each command accepts."""

from argparse import (
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
    RawDescriptionHelpFormatter,
)
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import cast

from talweg.training import TrainingSettings
from talweg.values import as_key

_DATA_HELP = "a table, a folder of pictures, or a built-in set such as penguins"
_OVERWRITE_HELP = "replace whatever is at --out"
_THRESHOLD_HELP = "predict the rarer of two classes when its probability is at least this"


def parse(argv: Sequence[str]) -> Namespace:
    if argv and argv[0] in _COMMANDS:
        summary, add_arguments = _COMMANDS[argv[0]]
        parser = ArgumentParser(
            f"talweg {argv[0]}", description=f"{summary[0].upper()}{summary[1:]}."
        )
        add_arguments(parser)
        return parser.parse_args(argv[1:], Namespace(command=argv[0]))
    listing = "".join(f"\n  {name:<12}{summary}" for name, (summary, _) in _COMMANDS.items())
    parser = ArgumentParser(
        "talweg",
        description="Draw a neural network, train it on real data, and see why it stalls.",
        epilog=f"commands, which need no window (each has its own --help):{listing}",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("file", nargs="?", metavar="FILE", help="a .talweg file or a table to open")
    parser.add_argument("--train", action="store_true", help="start or resume training at once")
    return parser.parse_args(argv, Namespace(command="window"))


def _train(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="DATA|NETWORK", help=f"{_DATA_HELP}; or a .talweg file to go on with")
    add("--out", required=True, type=Path, metavar="FILE.talweg", help="a project to save it in")
    add("--run", metavar="NAME", help="that run, in place of the chosen model")
    add("--overwrite", action="store_true", help=_OVERWRITE_HELP)
    add("--json", action="store_true", help="print the results as JSON")
    add("--fix", action="store_true", help="a new run with the fix that the diagnosis offers")
    add(
        "--all-rows",
        action="store_true",
        help="a final model, which also learns from the validation and test rows",
    )
    _data(parser)
    add = parser.add_argument_group("a saved NETWORK's data").add_argument
    add("--data", metavar="FILE", help="train its design on these rows")
    add("--download", action="store_const", const=True, help="its published set, such as MNIST")
    add("--table", metavar="FILE", help="where its table is now")
    _network_and_training(parser)


def _search(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="DATA", help=_DATA_HELP)
    add("--out", required=True, type=Path, metavar="FILE.talweg", help="a project for the winner")
    add("--overwrite", action="store_true", help=_OVERWRITE_HELP)
    add("--seconds", type=float, metavar="S", help="with the winner's training; default: 60")
    add(
        "--trials",
        type=int,
        metavar="N",
        help="a number of trials in place of a time limit, for a repeatable result",
    )
    add("--jobs", type=int, metavar="N", help="processes; default: one for each core")
    add("--json", action="store_true", help="print the results as JSON")
    add("--balance-classes", action="store_const", const=True, help="weight rare classes up")
    add("--seed", type=int, help="for the split, the trials and the initial weights")
    _data(parser)
    usual = ArgumentParser()  # it goes on as `train` does, with none of that one's own options
    _train(usual)
    parser.set_defaults(**vars(usual.parse_args(["DATA", "--out", "FILE"])))


def _data(parser: ArgumentParser, *, saves: bool = True) -> None:
    add = parser.add_argument_group("data").add_argument
    add("--target", action="append", metavar="COLUMN", help="default: the last; may be repeated")
    add(
        "--task",
        choices=["classify", "regress", "generate", "forecast"],
        help="generate learns the next character of a text; default: judged from the data",
    )
    add("--ignore", metavar="A,B", help="columns to leave out")
    add("--include", metavar="A,B", help="columns to use although they look like ids or leaks")
    add("--validation", type=float, metavar="SHARE", help="default: 0.15")
    add("--test", type=float, metavar="SHARE", help="default: 0.15")
    add("--test-file", metavar="FILE", help="test on its rows; for a NETWORK, where it is now")
    add("--test-sheet", metavar="NAME", help="of the test file, or else of DATA itself")
    add("--split", type=as_key, metavar="auto|random|in-order", help="default: auto")
    add(
        "--group",
        metavar="COLUMN",
        help="never divide rows with the same value in it between training and testing",
    )
    add("--time", metavar="COLUMN", help="train on the oldest rows, and test on the latest")
    add("--keep-outliers", action="store_const", const=True, help="keep outliers as they are")
    add(
        "--any-sign",
        action="store_const",
        const=True,
        help="allow negative predictions for a target that is never negative",
    )
    add(
        "--sequences",
        action=BooleanOptionalAction,
        help="read arrays as sequences, not as pictures",
    )
    off = partial(add, action="store_const", const=False)
    off("--no-log-scale", dest="log_scale", help="no log scale, even for inputs with long tails")
    off("--no-calendar", dest="calendar", help="no weekday, month or hour from dates")
    off("--no-scaling", dest="scale_inputs", help="leave the inputs as they are")
    add("--length", type=int, metavar="N", help="the steps of a generated task, such as adding")
    add("--one-class", metavar="CLASS", help="tell this class from all the rest")
    add("--learning-rows", type=int, metavar="N", help="train and validate on only this many")
    off(
        "--pool",
        dest="own_test",
        help="pool a set's own test rows with the others, and split again",
    )
    add(
        "--pixels",
        choices=["standard", "unit"],
        help="mean 0 and standard deviation 1, or from 0 to 1",
    )
    if saves:
        add(
            "--pretrained",
            metavar="auto|none|NAME|FOLDER",
            help="the model that reads photos or text; auto downloads one if need be",
        )
        add("--data-folder", type=Path, metavar="FOLDER", help="where you have a set such as MNIST")
        add("--embed", action="store_true", help="save the columns in use inside the file")
    add = parser.add_argument_group("a forecast, whose dates are in the column --time").add_argument
    add("--horizon", type=int, metavar="N", help="the periods ahead; default: one season")
    add("--series", metavar="A,B", help="the columns that tell the series apart, or none")
    add("--known", metavar="A,B", help="the inputs that are known in advance")
    add("--step", type=as_key, metavar="PERIOD", help="such as day, working-day, week or month")
    add("--aggregate", choices=["sum", "mean"], help="for several rows in one period")
    add("--season", type=int, metavar="N", help="the periods after which the pattern repeats")
    add("--lookback", type=int, metavar="N", help="the past periods that the network sees")
    _reading(parser)


def _network_and_training(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("network").add_argument
    add(
        "--hidden",
        type=_widths,
        metavar="64,32",
        help="a plain network of these layers; 0 for none",
    )
    add(
        "--architecture",
        type=as_key,
        metavar="rnn|gru|lstm|transformer",
        help="for sequences; an array of (rows, steps, values) then holds those",
    )
    add("--unfrozen", type=int, metavar="N", help="fine-tune the pretrained model's last N blocks")
    add("--activation", metavar="NAME", help="of the hidden layers; or a formula in s")
    add(
        "--output-activation",
        metavar="NAME",
        help="or none; default: as suits the task",
    )
    add("--dropout", type=float, metavar="RATE", help="after each hidden layer")
    each = partial(add, action="append")
    each(
        "--loss",
        metavar="[TARGET=]NAME",
        help="squared, absolute, cross-entropy, hinge or a formula",
    )
    each("--output-weight", metavar="TARGET=WEIGHT", help="how much that Output's loss counts")
    each("--initial", metavar="[LAYERS=]RULE", help="lecun, glorot, he, zeros, or a spread")
    each("--weights", metavar="LAYER=ROWS", help="typed, the biases first: '1=0.1,0.2;0.3,0.4'")
    add("--freeze", metavar="LAYERS", help="such as 1,2; or none")
    add("--keep-weights", action="store_true", help="start a new run from a NETWORK's weights")

    add = parser.add_argument_group("training (defaults depend on the data's size)").add_argument
    for name, field in TrainingSettings.model_fields.items():
        flag, about = name.replace("_", "-"), (field.description or "").replace("%", "%%")
        if field.annotation is bool:
            flag, about = (
                (f"no-{flag}", f"Turns this off: {about}") if field.default else (flag, about)
            )
            add(f"--{flag}", dest=name, action="store_const", const=not field.default, help=about)
        elif isinstance(extra := field.json_schema_extra, dict):
            names = ", ".join(cast(dict[str, str], extra["labels"])).replace("_", "-")
            add(f"--{flag}", type=as_key, metavar="NAME", help=f"{about} One of: {names}.")
        else:
            is_whole = field.annotation in (int, int | None)
            add(
                f"--{flag}", type=int if is_whole else float, metavar="NX"[not is_whole], help=about
            )
    add("--find-learning-rate", action="store_true", help="Chooses the rate by short trials.")


def _model(parser: ArgumentParser) -> None:
    parser.add_argument("network", type=Path, metavar="NETWORK", help="a trained .talweg file")
    parser.add_argument("--run", metavar="NAME", help="that run, in place of the chosen model")


def _predict(parser: ArgumentParser) -> None:
    _model(parser)
    add = parser.add_argument
    add("source", metavar="DATA", help=f"{_DATA_HELP}; or one picture")
    add("--out", type=Path, metavar="FILE.csv", help="or .xlsx; default: standard output")
    add("--overwrite", action="store_true", help=_OVERWRITE_HELP)
    add("--keep", metavar="A,B", help="columns to write too, or all, or none; default: the ids")
    add("--threshold", type=float, metavar="P", help=_THRESHOLD_HELP)
    add(
        "--interval",
        type=float,
        metavar="SHARE",
        help="add a range that holds this share of the true values, such as 0.9",
    )
    add("--reasons", type=int, metavar="N", help="the columns that moved each answer most")
    _reading(parser)


def _forecast(parser: ArgumentParser) -> None:
    _model(parser)
    add = parser.add_argument
    add("source", nargs="?", metavar="DATA", help="later history, or inputs known in advance")
    add("--out", type=Path, metavar="FILE.csv", help="or .xlsx; default: standard output")
    add("--overwrite", action="store_true", help=_OVERWRITE_HELP)
    add(
        "--interval",
        type=float,
        metavar="SHARE",
        help="add a range that holds this share of the true values, such as 0.9",
    )
    _reading(parser)


def _evaluate(parser: ArgumentParser) -> None:
    _model(parser)
    add = parser.add_argument
    add(
        "source",
        nargs="?",
        metavar="DATA",
        help="new rows with their targets; default: the test rows",
    )
    add("--beside", metavar="RUN|NETWORK", help="another model to score on DATA")
    add("--threshold", type=float, metavar="P", help=_THRESHOLD_HELP)
    add("--top", type=int, metavar="N", help="how many positives are among the N likeliest rows")
    add("--json", action="store_true", help="print the scores as JSON")
    _reading(parser)


def _generate(parser: ArgumentParser) -> None:
    _model(parser)
    add = parser.add_argument
    add("--start", default="", metavar="TEXT", help="how every sample begins")
    add("--count", type=int, metavar="N", help="default: 10 items, or 1 running text")
    add("--length", type=int, metavar="N", help="the most characters to add; default: 400")
    add(
        "--temperature",
        type=float,
        default=1,
        metavar="T",
        help="below 1 is more predictable, above 1 more varied",
    )
    add("--seed", type=int, default=0, metavar="N", help="for other samples")


def _explain(parser: ArgumentParser) -> None:
    _model(parser)
    add = parser.add_argument
    add("source", metavar="DATA", help=_DATA_HELP)
    add("--rows", type=int, default=5, metavar="N", help="how many of the first rows; default: 5")
    add("--json", action="store_true", help="print the contributions as JSON")
    _reading(parser)


def _threshold(parser: ArgumentParser) -> None:
    _model(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--set", type=float, metavar="P", help=_THRESHOLD_HELP)
    add(
        "--costs",
        type=float,
        nargs=2,
        metavar=("MISS", "ALARM"),
        help="the costs of a miss and of a false alarm",
    )
    add("--clear", action="store_true", help="remove the threshold, and predict the likelier class")
    parser.add_argument("--json", action="store_true", help="print the outcome as JSON")


def _report(parser: ArgumentParser) -> None:
    _model(parser)
    add = parser.add_argument
    add("--out", required=True, type=Path, metavar="FILE.html", help="where to write")
    add("--overwrite", action="store_true", help=_OVERWRITE_HELP)
    add("--rows", action="store_true", help="list the rows that it gets most wrong")


def _export(parser: ArgumentParser) -> None:
    _model(parser)
    parser.add_argument("--overwrite", action="store_true", help=_OVERWRITE_HELP)
    parser.add_argument(
        "--to",
        choices=["onnx", "numpy", "torch", "talweg", "svg"],
        help="default: as --out is named",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="where to write")
    parser.add_argument(
        "--numbers-only", action="store_true", help="ONNX with one float32 input and output"
    )
    for option, values in (("--direction", ["across", "down"]), ("--colors", ["color", "print"])):
        parser.add_argument(option, choices=values, default=values[0], help="of the svg diagram")


def _lesson(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="or its number, or a .talweg file; default: list")
    add("--json", action="store_true", help="print the figures as JSON")
    add("--seed", type=int, default=0, help="for other weights, splits and generated points")
    add("--hand-out", dest="out", type=Path, metavar="FILE", help="save the students' copy")
    add("--overwrite", action="store_true", help=_OVERWRITE_HELP)


def _grade(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("lesson", metavar="LESSON", help="your own copy, or the name of a homework")
    add("files", nargs="+", type=Path, metavar="FILE", help="handed in, or a folder of them")
    add("--out", type=Path, metavar="FILE.csv", help="or .xlsx; default: standard output")
    add("--overwrite", action="store_true", help=_OVERWRITE_HELP)


def _pretrained(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME|NETWORK", help="download it, or those of a .talweg file")
    add("--clear-cache", action="store_true", help="delete the features kept for photos and texts")


def _inspect(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="DATA", help=_DATA_HELP)
    parser.add_argument("--json", action="store_true", help="print the columns as JSON")
    parser.add_argument("--seed", type=int, help="for the split")
    parser.set_defaults(keep_weights=False)
    _data(parser, saves=False)


def _reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading options (all automatic by default)").add_argument
    add("--sheet", metavar="NAME", help="of a workbook, or a file in a zip")
    add("--encoding", metavar="NAME", help="such as shift_jis")
    add("--separator", metavar="CHARACTER")
    add("--skip-rows", type=int, metavar="N", help="rows above the table and its header")
    add("--header-rows", type=int, metavar="N", help="rows that the header takes")
    add("--skip-footer", type=int, metavar="N", help="rows below the table")
    add("--day-first", choices=["yes", "no"], help="whether 01/02/2024 is in February")
    add("--header", choices=["yes", "no"], help="whether the first row names the columns")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--missing", action="append", metavar="TEXT", help="a marker such as -200; may be repeated")
    add("--markers", choices=["yes", "no"], help="whether a far, repeated -999 means missing")
    add(
        "--text",
        choices=["lines", "running"],
        help="the kind of a text whose characters are learned",
    )
    add(
        "--context",
        type=int,
        metavar="N",
        help="characters of running text seen at once; default: 64",
    )
    add("--sequence-id", metavar="COLUMN", help="rows with the same value in it form one sequence")
    add("--order", metavar="COLUMN", help="of the steps within a sequence")
    add("--kind", action="append", metavar="COLUMN=KIND", help="number, category, date or text")


def _widths(text: str) -> tuple[int, ...]:
    if text.strip().lower() in ("", "0", "none"):
        return ()
    try:
        return tuple(int(width) for width in text.split(","))
    except ValueError:
        raise ArgumentTypeError(f"give whole numbers such as 64,32, not {text!r}") from None


_COMMANDS: dict[str, tuple[str, Callable[[ArgumentParser], None]]] = {
    "inspect": ("show how a table is read, and what training would decide about it", _inspect),
    "train": ("train a network and save it", _train),
    "search": ("try many networks, then train and save the best", _search),
    "predict": ("write a network's predictions as CSV or xlsx", _predict),
    "forecast": ("write the forecast of some dated series as CSV or xlsx", _forecast),
    "evaluate": ("score a network on its test rows or on new ones", _evaluate),
    "generate": ("write samples from a network that has learned a text", _generate),
    "explain": ("show each column's contribution to some predictions", _explain),
    "threshold": ("show or set the decision threshold between two classes", _threshold),
    "report": ("write a model's report as one HTML file", _report),
    "export": (
        "write a model as ONNX, as code for NumPy or PyTorch, alone, or as a diagram",
        _export,
    ),
    "pretrained": ("list or download pretrained models, or clear their cache", _pretrained),
    "lesson": ("list the lessons, or run one and print its figures", _lesson),
    "grade": ("mark the homework that was handed in, and write one sheet", _grade),
}

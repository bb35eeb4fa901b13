"""talweg threshold"""

from argparse import Namespace

from talweg.analysis.decisions.thresholds import cut_of, threshold_words
from talweg.errors import DataError, TalwegError
from talweg.files import open_project, save_project
from talweg.files.atomic import locked
from talweg.files.kept_model import KeptModel
from talweg_app.cli.terminal import note, plain, print_json, print_table


def run(arguments: Namespace) -> int:
    with locked(arguments.network):
        kept = KeptModel(open_project(arguments.network), arguments.run)
        if is_set := arguments.costs or arguments.clear or arguments.set is not None:
            kept.set_threshold(arguments.set, arguments.costs)
        try:
            cuts = kept.cuts()
        except TalwegError as problem:
            if not (is_set or isinstance(problem, DataError)):
                raise
            if not is_set:
                now = threshold_words(kept.model) or "No threshold is set."
                raise DataError(f"{problem} Put it back to judge the threshold. {now}") from None
            cuts = None
        if is_set:
            save_project(kept.project, arguments.network)
    cut = cut_of(kept.model)
    if cuts is None:
        note(threshold_words(kept.model) or "No threshold is set.")
        if arguments.json:
            print_json({"threshold": cut and cut.chance})
        return 0
    classes = cuts.code.classes
    outcome = cuts.at(cut.chance if cut else 0.5)
    if arguments.json:
        found = {"threshold": cut and cut.chance, "class": classes[cuts.label], "classes": classes}
        rates = {"precision": outcome.precision, "recall": outcome.recall}
        print_json({**found, **rates, "confusion": outcome.counts.tolist()})
        return 0
    print(plain(threshold_words(kept.model) or "No threshold is set. At 0.5:"))
    print(
        f"On {outcome.counts.sum():,} held-out rows: precision {outcome.precision:.1%}, "
        f"recall {outcome.recall:.1%}."
    )
    lines = (
        [name, *(f"{n:,}" for n in row)] for name, row in zip(classes, outcome.counts, strict=True)
    )
    print_table([["true, and predicted as", *classes], *lines])
    return 0

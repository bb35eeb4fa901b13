"""Lessons on what a network can fit, and on what it should."""

from typing import Any

from authoring.descent import one_against_the_rest
from authoring.parts import PLAIN, network, page, setup
from talweg.data import Bundled, DataSettings, Generated
from talweg.lessons.goals import Goal
from talweg.lessons.schema import Lesson, Setup
from talweg.network.kinds import Dense
from talweg.network.kinds.pictures import RandomShift

_FITS: dict[str, Any] = {"Neurons": {}, "Curves": {}, "Predictions": {}}


def hidden_units() -> Lesson:
    wave = Generated(name="sine", rows=120, noise=0.05)
    spirals = Generated(name="spirals", rows=400, noise=0.1)
    curve = page(
        "Enough units fit any curve",
        """Each hidden unit adds one smooth step, and the last layer sums them.

        Press: Run, and click the rows from top to bottom.

        Notice: one unit gives one slope, and each further unit adds more. With enough of them,
        only the noise is left.

        Try: drag ReLU from the palette onto tanh, and press Train. It builds the wave from
        straight pieces.""",
        [
            setup(
                f"{units} unit{('s' if units > 1 else '')}",
                network(units, "tanh", 1),
                wave,
                optimizer="lbfgs",
                epochs=2000,
            )
            for units in (1, 2, 3, 10)
        ],
        "weights train_error",
        {"Network": {}, "Neurons": {}, "Predictions": {}},
        bars="Palette",
    )
    shapes = {"Deep, 3 × 12": network(*(12, "relu") * 3, 1, "sigmoid")}
    shapes["Wide, 1 × 90"] = network(90, "relu", 1, "sigmoid")
    held_out = DataSettings(validation=0, test=0.25)
    depth = page(
        "Deep beside wide",
        """These two have the same number of weights, and the same time to learn.

        Press: Run, and click each row.

        Notice: the deep one gets further. Its later layers fold shapes that the earlier ones have
        made, while the wide one must build the spiral from straight creases alone.

        Try: press Train more on the wide one. It gets there too, in the end.""",
        [
            setup(name, graph, spirals, held_out, learning_rate=0.005, epochs=150)
            for name, graph in shapes.items()
        ],
        "weights train_error test_wrong",
        _FITS,
        repeats=3,
        new_splits=True,
    )
    return Lesson(title="Hidden units and depth", pages=(curve, depth))


def overfitting() -> Lesson:
    how: dict[str, Any] = {"optimizer": "conjugate_gradients", "epochs": 2500}
    cures = page(
        "Two cures",
        """Ten hidden units learn the digit 1 from 500 rows, and are tested on all the others.
        Weight decay charges for large weights. Early stopping sets 50 rows aside, and keeps the
        weights that did best on them.

        Press: Run. One split can mislead, so these are means of ten.

        Notice: with nothing to hold it back, it is wrong least on its own rows and most on new
        ones. Learning From Data reports 0.2% and 3.1% for nothing, 1.0% and 2.1% for decay, and
        1.2% and 2.0% for stopping, on USPS.

        Try: click the last row, which has validation rows to judge by, and sweep the weight
        decay from the Compare menu.""",
        [
            one_against_the_rest("Nothing", 10, **how),
            one_against_the_rest("Weight decay", 10, weight_decay=0.1, **how),
            one_against_the_rest("Early stopping", 10, 0.1, patience=200, **how),
        ],
        "train_wrong test_wrong",
        _FITS,
        repeats=10,
        new_splits=True,
    )
    roomy = network(32, "relu", 32, "relu", 1, "sigmoid")
    curves: dict[str, Any] = {"Curves": {}, "Predictions": {}}
    moons = Generated(name="moons", rows=1200, noise=0.3)

    def learning_from(rows: int, validation: float = 0.3) -> Setup:
        data = DataSettings(validation=validation, test=0.25, learning_rows=rows)
        how: dict[str, Any] = {"batches": "all", "learning_rate": 0.01, "early_stopping": False}
        return setup(f"{rows} rows", roomy, moons, data, epochs=400, **how)

    rising = page(
        "The curves part",
        """A network with over a thousand weights learns from a few noisy points, and nothing
        stops it.

        Press: Run.

        Notice: the training error falls all the way. The validation error falls at first, then
        turns and climbs: from there on the network is learning the noise.

        Try: drag across the curves, and watch the boundary grow bays around single points.""",
        [learning_from(100, validation=0.15)],
        "train_error test_error",
        curves,
    )
    more = page(
        "More data",
        """The same network and settings, with more or fewer rows to learn from.

        Press: Run, and click each row.

        Notice: each row has two curves, for its training and its validation error. With more rows
        it fits them less well, and new rows better. The gap between the two errors closes, since
        the noise can no longer be learned by heart.

        Try: meet the goal below, by changing the network of the first row and pressing Train.""",
        [learning_from(rows) for rows in (900, 300, 100)],
        "train_error test_error",
        {"Curves": {}, "Predictions": {}, "Network": {}},
        goals=(Goal(value=0.92), Goal(subject="weights", bound="at_most", value=40)),
    )
    return Lesson(title="Overfitting", pages=(cures, rising, more))


def many_classes() -> Lesson:
    blobs = Generated(name="blobs", rows=240, noise=0.3)
    outputs = page(
        "One output for each class",
        """Classes have no order, so each gets an output of its own. The target is 1 for the true
        class and 0 for the others, and the largest output wins.

        Press: Run, and click each row.

        Notice: both sort the points about equally well. But each sigmoid answers alone, so their
        sum wanders. Softmax shares out exactly 1, and can be read as probabilities.

        Try: under Trace, step to the Output and look at y.""",
        [
            setup(name, network(3, name.lower()), blobs, learning_rate=0.03, epochs=60)
            for name in ("Sigmoid", "Softmax")
        ],
        "train_wrong output_sums",
        {"Neurons": {}, "Trace": {}, "Predictions": {}},
        bars="",
    )
    rash, digits = Dense(initial="normal", spread=1), Bundled(name="digits")
    losses = page(
        "Squared error or cross-entropy",
        """Both networks start from the same large weights, sure of many wrong answers. Squared
        error multiplies each mistake by the sigmoid's slope, which is then nearly zero.
        Cross-entropy cancels that slope.

        Press: Run.

        Notice: cross-entropy learns fastest where it is most wrong. Squared error can leave a whole
        digit unlearned.

        Try: click Squared, and look for an empty column in the confusion matrix.""",
        [
            setup(
                name,
                network(rash, "sigmoid", loss=loss),
                digits,
                DataSettings(validation=0, test=0.25),
                **PLAIN | {"batches": "mini"},
                learning_rate=0.5,
                schedule="cosine",
                epochs=80,
            )
            for name, loss in (("Cross-entropy", "cross_entropy"), ("Squared", "squared"))
        ],
        "train_wrong test_wrong",
        {"Predictions": {}, "Curves": {"measure": "score"}, "Network": {}},
    )
    return Lesson(title="Many classes", pages=(outputs, losses))


def digits() -> Lesson:
    # Adam would give the rarely inked pixels weights as large as any, which look like speckle.
    gently: dict[str, Any] = PLAIN | {"batches": "mini", "epochs": 60, "weight_decay": 2}
    gently |= {"learning_rate": 0.3, "schedule": "cosine", "early_stopping": False}
    mnist, data = Bundled(name="digits-28"), DataSettings(pixels="unit")
    # Shifts smooth the weights. A faint start, and units that cannot die, leave no speckle.
    layers = RandomShift(shift=2), Dense(units=15, initial="normal", spread=0.003), "leaky_relu"
    hidden = setup("15 hidden units", network(*layers, 10, "softmax"), mnist, data, **gently)
    templates = page(
        "A template for each digit",
        """Every pixel is an input. With no hidden layer, each digit has one weight for each
        pixel, and these can be drawn as a picture.

        Press: Run.

        Notice: each picture is a blurred digit. Ink on one color counts for that digit, and ink
        on the other against it. The middle of the 0 counts against.

        Try: point at a picture to enlarge it.""",
        [
            setup(
                "No hidden layer", network(Dense(initial="zeros"), "softmax"), mnist, data, **gently
            )
        ],
        "weights test_wrong",
        _FITS,
        bars="",
    )
    strokes = page(
        "What hidden units learn",
        """Now the pictures belong to 15 hidden units, which all ten digits share. The digits are
        shifted a little in training, so that a unit cannot rely on single pixels.

        Press: Run, then draw a digit under Example, and see which units it lights.

        Notice: these are no longer whole digits, but strokes and gaps. The last layer weighs
        those as evidence, like the very first perceptron.

        Try: add a stroke that turns a 3 into an 8, and watch the probabilities move.""",
        [hidden],
        "weights test_wrong",
        {"Neurons": {}, "Example": {}},
        bars="",
    )
    return Lesson(title="Handwritten digits", pages=(templates, strokes))


def ensembles() -> Lesson:
    rash = network(Dense(units=8, initial="normal", spread=1), "relu", 1)
    wave = Generated(name="sine", rows=400, noise=0.1)
    few = DataSettings(validation=0, learning_rows=20)
    how: dict[str, Any] = {"batches": "all", "learning_rate": 0.03, "epochs": 400}
    sizes = {"Ten members": 10, "Three members": 3}
    averaging = page(
        "Why an ensemble helps",
        """Where a small network puts its few bends depends on the luck of its start.
        Here the same network is trained several times, and the answers are averaged.

        Press: Run.

        Notice: each faint line is a member, and bends somewhere else. Their mistakes partly cancel,
        so their mean, the thick line, has less test error than a member on average.

        Try: set Members to 30. The gain levels off: what all members get wrong alike stays.""",
        [setup(name, rash, wave, few, members=count, **how) for name, count in sizes.items()],
        "test_error members_error",
        {"Predictions": {}, "Curves": {}, "Network": {}},
        repeats=5,
        new_splits=True,
    )
    folds = page(
        "A fold for each member",
        """Each member can also stop on rows of its own. Then every row trains most members and
        validates one, so none is spent on validation alone. Talweg's default for a table does this.

        Press: Run.

        Notice: the faint curves differ, since each member is judged on other rows. Together they
        get fewer test rows wrong than one of them does alone.

        Try: under Results, compare the spread over the folds with the test score's interval.""",
        [
            setup(
                "Five folds",
                network(24, "relu", 10, "softmax"),
                Bundled(name="digits"),
                DataSettings(learning_rows=300),
                members=5,
                learning_rate=0.01,
                patience=15,
            )
        ],
        "test_wrong members_wrong",
        {"Curves": {}, "Network": {}, "Predictions": {}},
        repeats=3,
        new_splits=True,
    )
    return Lesson(title="Ensembles", pages=(averaging, folds))

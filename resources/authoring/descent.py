"""Lessons on going downhill, and on what gets in the way."""

from typing import Any

from authoring.parts import ALL_ROWS, AS_WRITTEN, PLAIN, network, page, setup, table, typed
from talweg.data import Bundled, DataSettings, Generated, Published
from talweg.lessons.schema import Lesson, Setup
from talweg.network.kinds import Dense

_Racers = dict[str, dict[str, Any]]
_MOONS, _CIRCLES = Generated(name="moons", rows=200), Generated(name="circles", rows=200)
_PATHS: dict[str, Any] = {"Curves": {}, "Network": {}, "Error surface": {}}
_TWO_WEIGHTS = {"kind": "weights", "pair": [[2, 1, 0], [2, 2, 0]]}


def one_against_the_rest(name: str, hidden: int, validation: float = 0, **training: Any) -> Setup:
    """The book's experiment: the digit 1 from two features, learned from 500 rows."""
    data = DataSettings(
        own_test=False, learning_rows=500, validation=validation, against_rest=(("digit", "1"),)
    )
    graph = network(hidden, "tanh", 1, loss="squared")
    return setup(name, graph, Published(name="usps-features"), data, **training)


def learning_rate() -> Lesson:
    bowl = network(typed((0,), (1.5,), (2,)))
    rates = {"Right": 0.2, "Too small": 0.003, "Too large": 0.74}
    three = page(
        "Three step sizes",
        """Gradient descent steps against the gradient, times the learning rate η. One linear
        neuron has a single bowl, so nothing else can go wrong here.

        Press: Run, to take 20 steps at each rate from the same start.

        Notice: the small rate hardly moves. The large one jumps over the valley and lands higher
        each time.

        Try: change the rate and press Train, to find the largest that still settles. Compare it
        with the limit that Health works out from the curvature.""",
        [
            setup(f"{name}, {rate}", bowl, _MOONS, **PLAIN, learning_rate=rate, epochs=20)
            for name, rate in rates.items()
        ],
        "start_error train_error",
        {"Error surface": _TWO_WEIGHTS, "Curves": {}, "Health": {}},
    )
    return Lesson(title="The learning rate", pages=(three,))


def batches() -> Lesson:
    graph = network(8, "tanh", 1, "sigmoid")
    ways: dict[str, dict[str, Any]] = {
        "Batches of 10": {"batches": "mini", "batch_size": 10},
        "All rows": {"batches": "all"},
        "One row": {"batches": "one"},
    }
    three = page(
        "How many rows in a step?",
        """A step can use the gradient of all rows, of one, or of a few. Each of these runs sees
        every row 100 times, at the same rate.

        Press: Run.

        Notice: all rows give a smooth curve, but only one step an epoch. One row gives 200 noisy
        steps, which get much further and at times go uphill. A mini-batch gets most of the way, in
        a tenth of the steps.

        Try: plot the curves against seconds. One row at a time is slow to compute.""",
        [
            setup(
                name,
                graph,
                _CIRCLES.replace(noise=0.15),
                **PLAIN | way,
                learning_rate=0.25,
                epochs=100,
            )
            for name, way in ways.items()
        ],
        "steps train_error rises",
        _PATHS,
    )
    return Lesson(title="Batch, stochastic, mini-batch", pages=(three,))


def plateaus() -> Lesson:
    def started(name: str, **initial: Any) -> Setup:
        graph = network(Dense(units=8, **initial), "tanh", Dense(**initial), "tanh")
        return setup(name, graph, _CIRCLES, **PLAIN, learning_rate=0.2, epochs=400)

    small = started("Small weights")
    health = {"Health": {"measure": "saturated"}, "Network": {}, "Curves": {}}
    saturation = page(
        "Saturation",
        """Far from zero, tanh is flat, and a flat activation passes no gradient back. Large
        initial weights put most signals out there.

        Press: Run, and click the first row.

        Notice: under Health, the signals lie in the flat tails. The error stays high, and the
        line along the bottom says why.

        Try: take the fix that it offers.""",
        [started("Large weights", initial="normal", spread=30), small],
        "train_error diagnosis",
        health,
    )
    zeros = page(
        "Starting from zero",
        """Small is good, but zero is not. Units that start alike get the same gradient and stay
        alike. With tanh and all zeros, that gradient is zero too.

        Press: Run, and click each row.

        Notice: from zero, every neuron's map stays blank. Random weights give each unit a line
        of its own.

        Try: on the first row, give Dense 1 a spread of 0.1 under Network, and press Train. The
        plateau ends, but late.""",
        [started("All zero", initial="zeros"), small],
        "train_error diagnosis",
        {"Neurons": {}, "Curves": {}, "Network": {}},
    )
    graph, wine = network(8, "tanh", 3, "softmax"), Bundled(name="wine")
    scaling = page(
        "Unscaled inputs",
        """Among these measurements of wine, proline is in the hundreds and others are below one.
        Even small weights then make huge signals.

        Press: Run.

        Notice: the same network learns at once when each input is brought to mean 0 and spread 1.

        Try: look at the columns under Data, then tick Scale inputs beside them, and press
        Train.""",
        [
            setup(name, graph, wine, data, **PLAIN, learning_rate=0.1, epochs=200)
            for name, data in (("Raw", ALL_ROWS.replace(scale_inputs=False)), ("Scaled", ALL_ROWS))
        ],
        "train_error diagnosis",
        health,
    )

    def deep(name: str, kind: str, **initial: Any) -> Setup:
        graph = network(*(Dense(units=16, **initial), kind) * 6, 1, "sigmoid")
        # Over all the rows at once, the gradients of the last layers would cancel out too.
        how: dict[str, Any] = PLAIN | {"batches": "mini", "learning_rate": 0.1, "epochs": 100}
        return setup(name, graph, _CIRCLES, **how)

    vanishing = page(
        "Vanishing gradients",
        """On its way back, the gradient is multiplied by each layer's weights and by each
        activation's slope. Sigmoid's slope is a quarter at most. Weights that are too small
        shrink it too: a unit with n inputs, its fan-in, needs weights of about 1/√n.

        Press: Run, and click each row.

        Notice: in the first two rows the wires grow thin toward the Input, and Health is dark at
        the top. The other two rows use tanh. With weights sized by fan-in, every layer learns.

        Try: on the second row, select all the hidden Dense nodes and raise their spread.""",
        [
            deep("Sigmoid", "sigmoid"),
            deep("Tiny weights", "tanh", initial="normal", spread=0.05),
            deep("By fan-in", "tanh"),
        ],
        "train_error diagnosis",
        {"Health": {"measure": "gradient"}, "Network": {}, "Curves": {}},
    )
    return Lesson(title="Plateaus", pages=(saturation, zeros, scaling, vanishing))


def minima() -> Lesson:
    spirals = Generated(name="spirals", rows=200)
    hidden = network(Dense(units=4, initial="normal", spread=1), "tanh", 1, "sigmoid")
    line = network(Dense(initial="normal", spread=1), loss="hinge")
    restarts = page(
        "Many valleys, or one",
        """Descent stops at the bottom of whichever valley it starts in. Both networks are
        trained from twelve random starts.

        Press: Run, and click each row.

        Notice: the hidden layer ends at many different errors. The linear SVM, one layer with
        hinge loss and weight decay, has one valley: every path meets there, though a line fits
        spirals badly.

        Try: under Compare, open Profile. Draw the line from one run to another, and look for a
        barrier.""",
        [
            setup(
                "4 hidden units", hidden, spirals, optimizer="lbfgs", weight_decay=0.01, epochs=400
            ),
            setup(
                "Linear SVM",
                line,
                spirals,
                **PLAIN,
                learning_rate=1,
                schedule="cosine",
                weight_decay=2,
                epochs=400,
            ),
        ],
        "least_error greatest_error",
        {"Error surface": {}, "Curves": {}, "Predictions": {}},
        bars="",
        repeats=12,
    )
    heights = (0, 0.1, 0.6, 0.1, 0, 0, 0.4, 1, 0.4, 0, 0)
    rows = ";".join(f"{x / 2:g} {y}" for x, y in enumerate(heights, -5))
    hills, numbers = table("hills", f"x y; {rows}"), AS_WRITTEN.replace(tasks=(("y", "regress"),))
    valleys = page(
        "Two valleys",
        """One Gaussian neuron draws one bump, and the data has two. The neuron has just two
        weights, so the map is the whole error surface and no mere slice.

        Press: Run, and click each row.

        Notice: each start rolls into the nearer valley, and covers one bump. From the shallow
        valley every small step leads uphill, so descent never learns of the deep one.

        Try: click on the map, to find the ridge that parts them.""",
        [
            setup(
                name,
                network(typed((bias,), (1,)), "gaussian"),
                hills,
                numbers,
                **PLAIN,
                learning_rate=2,
                epochs=400,
            )
            for name, bias in (("Near the low bump", 1.5), ("Near the high bump", -0.5))
        ],
        "start_error train_error",
        {
            "Error surface": {"kind": "weights", "pair": [[2, 0, 0], [2, 1, 0]]},
            "Predictions": {},
            "Curves": {},
        },
        bars="",
    )
    held_out = DataSettings(validation=0, test=0.5)
    kernel = page(
        "Beside a kernel SVM",
        """A kernel SVM bends its boundary and still has one valley, since its features are fixed
        in advance: a bump on each training row. A network learns its features, and pays for that
        with many valleys.

        Press: Run. These are means over five splits.

        Notice: the dashed ring is the SVM's boundary. Two units cannot close a ring, and lose.
        With enough of them, the valleys that descent ends in are nearly all good ones.

        Try: under Results, see the SVM and boosted trees beside any network of yours.""",
        [
            setup(
                f"{units} hidden units",
                network(units, "tanh", 1, "sigmoid"),
                Generated(name="circles", rows=400, noise=0.2),
                held_out,
                optimizer="lbfgs",
                weight_decay=0.1,
                epochs=200,
            )
            for units in (12, 2)
        ],
        "test_wrong svm_wrong",
        {"Predictions": {"svm": True}, "Network": {}, "Curves": {}},
        repeats=5,
        new_splits=True,
    )
    return Lesson(title="Local minima", pages=(restarts, valleys, kernel))


def race() -> Lesson:
    def racers(experiments: _Racers) -> list[Setup]:
        return [one_against_the_rest(n, 5, epochs=500, **how) for n, how in experiments.items()]

    plain: _Racers = {"Gradient descent": PLAIN | {"learning_rate": 0.01}}
    conjugate: _Racers = {"Conjugate gradients": {"optimizer": "conjugate_gradients"}}
    books: _Racers = {
        "Variable rate": {"optimizer": "variable_rate", "learning_rate": 0.01},
        "Steepest descent": {"optimizer": "steepest_descent"},
    }
    newer: _Racers = {
        "Momentum": PLAIN | {"learning_rate": 0.01, "momentum": 0.9},
        "Adam": {"batches": "all", "learning_rate": 0.01},
        "L-BFGS": {"optimizer": "lbfgs"},
    }
    classic = page(
        "Four from Learning From Data",
        """Each learns to tell the digit 1 from the rest, from the same start, for 500 steps. A
        variable rate grows while steps succeed. Steepest descent searches along the gradient for
        the best step. Conjugate gradients also bends each direction by the last.

        Press: Run.

        Notice: the fixed rate comes last, and conjugate gradients first.

        Try: plot against passes. A line search pays several for each step.""",
        racers(plain | books | conjugate),
        "train_error passes",
        _PATHS,
        repeats=5,
        new_splits=True,
    )
    modern = page(
        "Today's favorites",
        """Momentum keeps part of the last step. Adam also sizes the step for each weight. L-BFGS
        learns the curvature from its last few steps.

        Press: Run.

        Notice: all three beat plain descent. Momentum and Adam pay one pass for a step, as it
        does. L-BFGS pays several, and gets furthest.

        Try: Race the Optimizers, in the Compare menu, does this for any network of yours.""",
        # Without a little decay, L-BFGS runs so far that the map shows nothing of the others.
        racers({name: how | {"weight_decay": 0.1} for name, how in (plain | newer).items()}),
        "train_error passes",
        {"Error surface": {}, "Curves": {"clock": "passes"}, "Predictions": {}},
        bars="",
        repeats=5,
        new_splits=True,
    )
    return Lesson(title="The optimizer race", pages=(classic, modern))

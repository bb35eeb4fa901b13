"""Lessons on networks that see."""

from typing import Any

from authoring.parts import network, page, setup
from talweg.data import Bundled, DataSettings
from talweg.lessons.schema import Lesson
from talweg.network import Graph
from talweg.network.kinds import Convolution, Dense, Output
from talweg.network.kinds.pictures import RandomShift
from talweg.values import THE_INPUT

_DIGITS, _MOVED = Bundled(name="digits"), Bundled(name="digits-shifted")
_LARGE, _INK = Bundled(name="digits-28"), DataSettings(pixels="unit")
_BRISKLY: dict[str, Any] = {"learning_rate": 0.02, "schedule": "one_cycle", "early_stopping": False}
_LOOK: dict[str, Any] = {"Example": {"apart": False}, "Network": {}, "Curves": {}}


def convolution() -> Lesson:
    edges = (1, 1, 1, 0, 0, 0, -1, -1, -1), (1, 0, -1) * 3
    filters = [[*edge] for each in edges for edge in (each, [-x for x in each])]
    typed = ((0,) * 4, *zip(*filters, strict=True))
    by_hand = Convolution(units=4, initial="typed", typed=typed, frozen=True)
    fixed = page(
        "A filter slides",
        """A filter is a small grid of weights, its kernel. It is laid over each patch of the
        picture in turn. The patch times the kernel, summed up, is one value of the filter's map.
        These four kernels were typed by hand.

        Press: Run. Point at a map to move the kernel yourself, or draw a box on the left.

        Notice: each map lights up along one sort of edge. ReLU then keeps the positive values,
        and pooling keeps the largest of each square. Point at their maps too.

        Try: select Convolution in Build, and type a kernel that finds a slanting line.""",
        [
            setup(
                "Four edge filters",
                network(by_hand, "relu", "max_pool", 10, "softmax"),
                _LARGE,
                _INK,
                epochs=8,
                **_BRISKLY,
            )
        ],
        "weights test_wrong",
        {"Example": {}},
        bars="",
    )
    block = "relu", "max_pool"
    first, second = Convolution(units=6, kernel=5, padding=2), Convolution(units=8)
    graph = network(first, *block, second, *block, 10, "softmax")
    learned = page(
        "Filters are learned",
        """Now the filters start at random, and train like any weights. Pooling keeps the largest
        value of each square, so the second layer sees more of the picture at once.

        Press: Run, then point at the maps of each layer.

        Notice: the first layer's maps follow edges and strokes. A unit of the second has a larger
        patch, and the examples that excite it share a larger shape.

        Try: drag the epoch slider back to 0, when the kernels were still random.""",
        [setup("Two convolutions", graph, _LARGE, _INK, epochs=8, **_BRISKLY)],
        "weights test_wrong",
        {"Example": {}},
        bars="",
    )
    return Lesson(title="What a convolution does", pages=(fixed, learned))


def shifted_digits() -> Lesson:
    block = "batch_norm", "relu"
    layers = (
        Convolution(units=16, kernel=5, padding=2),
        "max_pool",
        *block,
        Convolution(units=32),
        *block,
    )
    seeing = network(*layers, "global_pool", 10, "softmax")
    plain = 64, "relu", 10, "softmax"
    how: dict[str, Any] = _BRISKLY | {"epochs": 12}
    compared = page(
        "The same digit, elsewhere",
        """Each digit here lies at a random place on a larger page. A dense layer has other weights
        for every pixel, so it must learn each digit again at each place. A filter is the same
        everywhere.

        Press: Run, and click each row.

        Notice: the dense network knows its training rows, and fails on new ones. The convolutional
        one has a third of the weights, and does far better.

        Try: step through the rows under Example. The maps move with the digit.""",
        [
            setup(name, graph, _MOVED, DataSettings(), **how)
            for name, graph in (("Convolution", seeing), ("Dense", network(*plain)))
        ],
        "weights train_wrong test_wrong",
        _LOOK,
        bars="",
    )
    how |= {"epochs": 60}
    shifts = {"Dense, with shifts": network(RandomShift(shift=2), *plain), "Dense": network(*plain)}
    taught = page(
        "Shifts can be taught",
        """The node Shift, flip moves each training picture a little, anew at every step. The
        network then meets each digit at many places.

        Press: Run.

        Notice: with shifts the dense network fits its own rows less well, and new ones better. It
        needs many more steps for what a convolution knows from the start.

        Try: turn on Flip. A mirrored digit is no longer that digit, and the score falls.""",
        [setup(name, graph, _MOVED, DataSettings(), **how) for name, graph in shifts.items()],
        "train_wrong test_wrong",
        {"Network": {}, "Curves": {}, "Predictions": {}},
    )
    return Lesson(title="Convolution beside dense layers", pages=(compared, taught))


def _rebuilding(*parts: Any) -> Graph:
    graph = network(*parts, Dense())
    return graph.update(max(graph.outputs), op=Output(targets=(THE_INPUT,)))


def autoencoder() -> Lesson:
    how: dict[str, Any] = _BRISKLY | {"epochs": 60, "learning_rate": 0.01}
    data = DataSettings(pixels="unit")
    view: dict[str, Any] = {"Predictions": {}, "Network": {}, "Curves": {}}

    def through(units: int) -> Graph:
        return _rebuilding(64, "relu", units, 64, "relu")

    squeezed = page(
        "Through a narrow layer",
        """This Output's target is the input itself. The 64 pixels must pass through a layer of a
        few units, and be rebuilt from those. No label takes part.

        Press: Run, and click each row.

        Notice: each original stands beside its copy. Sixteen numbers keep the handwriting. Two
        keep only a blurred, usual digit.

        Try: under Results, look at the worst rows. What is rebuilt badly is unusual.""",
        [setup(f"{units} units", through(units), _DIGITS, data, **how) for units in (16, 6, 2)],
        "test_error",
        view,
    )
    mapped = page(
        "A map of the data",
        """Two units are a place on a plane, so every picture can be drawn as a point. The colors
        are the digits, which the network was never told.

        Press: Run, and click each row.

        Notice: like digits gather. Without activations the map is only a flat shadow of the data,
        as in principal component analysis, and the digits overlap more.

        Try: point at the map, and drag across the curves to watch the groups draw apart.""",
        [
            setup(name, graph, _DIGITS, data, **how)
            for name, graph in (("With ReLU", through(2)), ("Linear", _rebuilding(2)))
        ],
        "test_error",
        {"Map": {}, "Predictions": {}, "Curves": {}},
    )
    return Lesson(title="The autoencoder", pages=(squeezed, mapped))

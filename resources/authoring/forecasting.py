"""The lesson on forecasts."""

from authoring.parts import page
from talweg.data import Bundled, load
from talweg.lessons.schema import Lesson, Setup
from talweg.training.job import Job
from talweg.training.recipes.defaults import Architecture

_SOURCE = Bundled(name="co2")


def _forecaster(name: str, architecture: str | None = None, epochs: int = 30, **data: int) -> Setup:
    """The default forecast with one member, which trains long enough to be watched."""
    shape = Architecture(architecture=architecture, hidden=(16,) if architecture else None)
    job = Job(task="forecast", data=data, training={"epochs": epochs, "members": 1}, shape=shape)
    return Setup(name=name, design=job.set_up(_SOURCE, load(_SOURCE))[0])


def forecast() -> Lesson:
    usual = _forecaster("Theta and a network")
    honest = page(
        "Prove it on the past",
        """A forecast cannot be tested on random rows, since the months around each would give it
        away. So the network learns from the early years alone. It then forecasts from many later
        dates, each time seeing only what was known then.

        Press: Run.

        Notice: the green forecasts lie over what really happened. On the right, the error grows
        with the distance ahead, and so does the range around the blue forecast.

        Try: choose another range.""",
        [usual],
        "test_error",
        {"Forecast": {}, "Network": {}, "Curves": {}},
        bars="",
    )
    beside = page(
        "Start from a classical forecast",
        """The Theta node carries the level, the trend and the season forward, and needs no
        training. The network only learns what to add to that. Its last layer starts at zero, so
        before training the forecast is Theta's own.

        Press: Run, and click each row.

        Notice: Theta damps every trend, and so its orange forecasts fall short of this steady rise.
        The network learns to make up for that.

        Try: on the second row, drag across the curves to see the forecasts take shape.""",
        [
            _forecaster("Theta alone", epochs=0, horizon=48),
            _forecaster("And a network", horizon=48),
        ],
        "test_error",
        {"Predictions": {}, "Network": {}, "Curves": {}},
        bars="",
    )
    race = page(
        "A race of readers",
        """The window over the past is a sequence, so a loop or attention can read it too.

        Press: Run, and click each row.

        Notice: all three end close together. One series has too few different windows for a
        cleverer network to show its worth.

        Try: open the GRU, or change its units and press Train.""",
        [_forecaster("Dense"), _forecaster("GRU", "gru"), _forecaster("Attention", "transformer")],
        "test_error weights",
        {"Network": {}, "Curves": {}, "Predictions": {}},
    )
    return Lesson(title="Forecasting", pages=(honest, beside, race))

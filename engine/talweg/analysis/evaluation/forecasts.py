"""A model's forecast from the end of some series, and the two simple forecasts to set beside it."""

import base64
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from talweg.data import Encoder
from talweg.data.encoding.compact_rows import Inputs
from talweg.errors import SettingsError
from talweg.progress import Progress, no_progress, within
from talweg.series import SeriesEncoding
from talweg.series.histories import Histories, Windows
from talweg.series.windows import in_units
from talweg.training.predictor import Prediction, Predictor
from talweg.values import Array, Value


def series_code(encoder: Encoder) -> SeriesEncoding:
    """The encoding of a forecast's series. Raises SettingsError for any other network."""
    if not isinstance(code := encoder.sequence, SeriesEncoding):
        raise SettingsError(
            "This network does not forecast. To make a forecast, train on a dated table with the "
            'task "forecast".'
        )
    return code


class SimpleForecast(Predictor):
    """Theta, or the same as last season. Both lie ready in the encoded windows."""

    def __init__(self, encoder: Encoder, place: slice) -> None:
        self.encoder, self._place = encoder, place

    def answers(self, inputs: Inputs, progress: Progress = no_progress) -> list[Prediction]:
        return [Prediction(self.encoder.targets[0], inputs[:, 1:][:, self._place], None)]


def forecasts_at(
    predictor: Predictor, histories: Histories, windows: Windows, progress: Progress = no_progress
) -> tuple[Array, Array]:
    """The forecasts from some windows as amounts, (windows, horizon), and those windows encoded."""
    code = series_code(predictor.encoder)
    inputs = histories.encoded(code, windows, progress=within(progress, 0, 0.7))
    (answer,) = predictor.answers(inputs, within(progress, 0.7, 0.3))
    return in_units(answer.values, inputs, any_sign=code.any_sign), inputs


class Forecast(Value):
    """The forecast for each series. A project stores it, so that it needs no table."""

    labels: tuple[tuple[str, ...], ...]  # for each column that tells the series apart
    origins: tuple[int, ...] = Field(min_length=1)  # each series' last period
    # Base64 of float64: for each series its scale, its least possible value, and its forecast.
    numbers: str = Field(pattern="^[A-Za-z0-9+/=]+$")
    notes: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self._rows.shape[1] < 3 or any(len(own) != len(self.origins) for own in self.labels):
            raise ValueError("The forecast does not fit its series")
        return self

    @classmethod
    def of(cls, model: Predictor, histories: Histories, progress: Progress = no_progress) -> Self:
        """Forecasts from the ends. Raises DataError if a known input has no values ahead."""
        code = series_code(model.encoder)
        notes = histories.notes_on_the_future(code)
        values, inputs = forecasts_at(model, histories, histories.ends, progress)
        floors = np.where((inputs[:, -1] > 0) & (not code.any_sign), 0, -np.inf)
        scales, sizes = inputs[:, -2].copy(), np.abs(inputs[:, -3])
        is_new = histories.lengths <= code.season + 1
        if is_new.any() and (is_usual := ~is_new & (sizes > 0)).any():
            # A few values have not yet shown how much their series moves.
            usual = np.quantile(scales[is_usual] / sizes[is_usual], 0.9)
            scales[is_new] = np.maximum(scales, 2 * usual * sizes)[is_new]
            notes.append(
                f"{is_new.sum():,} of the series have hardly a season of history, so their "
                "forecasts and ranges are rough."
            )
        rows = np.column_stack([scales, floors, values]).astype("<f8", order="C")
        return cls(
            labels=tuple(tuple(own) for own in histories.labels),
            origins=histories.last.tolist(),
            numbers=base64.b64encode(rows.data).decode(),
            notes=tuple(notes),
        )

    @cached_property
    def _bytes(self) -> bytes:  # and no array, which could not be compared with another's
        return base64.b64decode(self.numbers)

    @property
    def _rows(self) -> Array:
        return np.frombuffer(self._bytes, "<f8").reshape(len(self.origins), -1)

    @property
    def scales(self) -> Array:
        """The scale of each series' last window, (series,)."""
        return self._rows[:, 0]

    @property
    def floors(self) -> Array:
        """The least value that each series can take: 0, or minus infinity."""
        return self._rows[:, 1]

    @property
    def values(self) -> Array:
        """The amounts, (series, horizon)."""
        return self._rows[:, 2:]

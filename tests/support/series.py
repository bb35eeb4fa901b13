"""Tables of dated series for the tests."""

import numpy as np
import pandas as pd


def sales(months=72, stores=("north", "south", "west"), seed=0, promotion=0):
    """Monthly sales with a trend and a season, in stores of very different sizes."""
    random, t, frames = np.random.default_rng(seed), np.arange(months), []
    for size, store in enumerate(stores):
        is_promoted = random.random(months) < 0.25
        shape = (
            (1 + t / 100) * (1 + 0.3 * np.sin(2 * np.pi * t / 12)) * (1 + promotion * is_promoted)
        )
        own = {"month": pd.date_range("2015-01-01", periods=months, freq="MS"), "store": store}
        own |= {"promotion": is_promoted * 1} if promotion else {}
        amounts = 100 * 10**size * shape * random.normal(1, 0.02, months)
        frames.append(pd.DataFrame(own | {"sales": amounts.round(1)}))
    return pd.concat(frames, ignore_index=True)


def series(dates, seed=0):
    """One noisy series on some dates, which stay as they are given."""
    amounts = 50 + np.random.default_rng(seed).normal(0, 3, len(dates))
    return pd.DataFrame({"date": list(dates), "amount": amounts.round(2)})


def prepared(frame, **data):
    from talweg.data import TableFile, table_from
    from talweg.training.job import Job

    job = Job(task=data.pop("task", None), data=data)
    return job.set_up(TableFile(path="a.csv"), table_from(frame))[1]


def relative_error(forecast, truth):
    both = forecast.merge(truth)
    assert len(both) == len(forecast)
    return (both.prediction / both.sales - 1).abs().mean()

"""Ordinary tables on which a default run could mislead, each with fresh rows to judge it by."""

import numpy as np
import pandas as pd


def plain(random, rows):
    x = pd.DataFrame(random.normal(size=(rows, 5)), columns=[*"abcde"])
    y = 50 + 10 * x["a"] + 5 * x["b"] * x["c"] + random.normal(size=rows)
    return x.assign(a=40 + 10 * x["a"], y=y)


def spoiled(random, column, rows, value):
    table = plain(random, 2000)
    table.loc[rows, column] = value
    return table, plain(random, 4000)


def cut(table, at=2000):
    return table[:at], table[at:]


def customers(random, name="customer", spell="user{}@example.org".format):
    """Ten near copies of each of 400 customers, whose labels are tosses of a coin."""
    who = np.arange(4000) // 10
    traits = random.normal(size=(400, 8))[who] + random.normal(0, 0.05, (4000, 8))
    ids = [spell(number) for number in random.permutation(400)[who]]
    table = pd.DataFrame({name: ids, **dict(zip("abcdefgh", traits.T, strict=True))})
    return cut(table.assign(y=random.integers(0, 2, 400)[who]))


def walks(random):
    """Unrelated random walks, a row a day."""
    steps = pd.DataFrame(random.normal(size=(2400, 5)), columns=[*"abcdy"])
    return pd.concat(
        [pd.Series(pd.date_range("2015", periods=2400), name="date"), steps.cumsum()], axis=1
    )


def rare(random, rows, offset):
    table = plain(random, rows)
    chance = 1 / (1 + np.exp(offset - 1.5 * table["b"] - table["c"]))
    return table.assign(y=(random.random(rows) < chance).astype(int))


def r2(network, fresh):
    return 1 - np.mean((network.predict(fresh)["prediction"] - fresh["y"]) ** 2) / fresh["y"].var()

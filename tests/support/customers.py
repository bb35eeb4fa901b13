"""A table of customers, with an id, words, a gap, a rare class and an amount."""

import numpy as np
import pandas as pd


def customers(rows=600, seed=0):
    """Calls and the plan drive `left`. `spend` grows with the months, and so does its noise."""
    random = np.random.default_rng(seed)
    months, calls = random.uniform(1, 60, rows).round(1), random.poisson(2, rows)
    plan = random.choice(["basic", "plus", "<b>pro</b>"], rows)
    risk = 1 / (1 + np.exp(4.5 - 1.2 * calls - 1.5 * (plan == "basic")))
    return pd.DataFrame(
        {
            "customer_id": [f"C{seed}-{number:05}" for number in random.permutation(rows)],
            "months": months,
            "calls": calls,
            "plan": plan,
            "noise": np.where(random.random(rows) < 0.05, np.nan, random.normal(size=rows)).round(
                3
            ),
            "spend": (20 * months * (1 + 0.15 * random.normal(size=rows))).round(2),
            "left": np.where(random.random(rows) < risk, "yes", "no"),
        }
    )

"""Products that are cut into tiles."""

import numpy as np
import pytest

from talweg.compute import tape as tapes


@pytest.mark.parametrize(
    ("rows", "inner", "columns"), [(64, 579, 256), (96, 192, 512), (50, 900, 64)]
)
def test_a_tiled_product_is_the_plain_one_on_any_processor(rows, inner, columns, monkeypatch):
    monkeypatch.setattr(tapes, "has_small_kernels", lambda: True)
    random, tape = np.random.default_rng(0), tapes.Tape(np.float64)
    left, right = (
        random.normal(size=(2, 1, inner, rows)).mT,
        random.normal(size=(2, 3, inner, columns)),
    )
    out = np.zeros((2, rows, 3, columns)).swapaxes(1, 2)
    tape.tiled_product(left, right, out=out)
    tape.play()
    np.testing.assert_allclose(out, left @ right, atol=1e-10)

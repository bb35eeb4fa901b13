import numpy as np
import pytest

from talweg.analysis.neurons.handwriting import HandwritingStyle, can_be_drawn
from talweg.data import Bundled, DataSettings, Published
from talweg.data.linking import linked_table
from talweg.network.templates import multilayer
from talweg.training import Run
from tests.support.designs import PENGUINS, dataset_of, design_of
from tests.support.digits import STROKES, written

DIGITS = Bundled(name="digits")


@pytest.mark.parametrize(
    ("source", "epochs", "least"),
    [(DIGITS, 40, 7), (Published(name="usps"), 10, 9), (Published(name="mnist"), 10, 8)],
)
def test_a_network_reads_drawn_digits(source, epochs, least, real_data, monkeypatch):
    monkeypatch.setenv("TALWEG_DATA", str(real_data))
    data = DataSettings(learning_rows=1500 if source == DIGITS else 6000, validation=0)
    graph, table = multilayer([64], "relu", classify=True), linked_table(source, {})
    dataset = design_of(graph, source, data).data_key.prepare(table)
    hand = HandwritingStyle.of(dataset)
    for seed in range(3):
        model = (
            Run(design_of(graph, source, data, epochs=epochs, seed=seed), dataset).finish().model()
        )
        rows = np.array([hand.encoded(hand.write(written(digit))) for digit in STROKES])
        read = model.answers(rows)[0].spelled
        assert sum(map(str.__eq__, read, STROKES)) >= least, read
    if source.name == "mnist":  # published as fitted to 20 pixels, and centered by mass
        assert (hand.room[0], *hand.by_mass) == (20, True, True)
        np.testing.assert_allclose(hand.center, 14.5, atol=0.1)


def test_the_size_and_place_of_a_drawing_do_not_matter():
    hand = HandwritingStyle.of(dataset_of(design_of(source=DIGITS)))
    small, large = written("3", 0.2, (0.6, 0.7)), written("3", 1.8, (-1, -0.9))
    np.testing.assert_allclose(hand.write(small), hand.write(large), atol=0.03)
    assert hand.write([[(0.5, 0.5)]]).sum() > 0


def test_only_images_can_be_drawn():
    assert can_be_drawn(dataset_of(design_of(source=DIGITS)).encoder)
    assert not can_be_drawn(dataset_of(design_of(source=PENGUINS)).encoder)

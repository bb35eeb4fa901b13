import numpy as np
import pytest
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from talweg_app.widgets.plot import Plot


def pixels(pixmap):
    image = pixmap.toImage().convertToFormat(QImage.Format.Format_RGB32)
    return np.array(image.constBits(), np.uint8).astype(int)


@pytest.mark.parametrize("dashed", [False, True])
def test_a_curve_that_changes_at_its_end_looks_as_if_painted_afresh(qtbot, dashed):
    plot = Plot("Curve")
    qtbot.addWidget(plot)
    plot.frame((0, 60), (-4, 4))
    with qtbot.waitExposed(plot):
        plot.show()
    line, random, seen = plot.line(), np.random.default_rng(0), []
    y = random.normal(size=60)
    y[45] = np.nan
    for count in (1, 10, 11, 30, 25, 25, 50, 60):
        y[count - 1] += 1
        line.draw(np.arange(count), y[:count], "#ff0000", 3, dashed)
        for _ in range(3):
            QApplication.processEvents()
        seen.append(pixels(plot.screen().grabWindow(plot.winId())))
        assert np.abs(seen[-1] - pixels(plot.grab())).max() < 64  # apart from antialiasing
    assert len({each.tobytes() for each in seen}) == len(seen)

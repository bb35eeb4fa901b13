"""The views of a model's scores. Each draws them, and returns its numbers for export."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from talweg.analysis.drawing import padded_range
from talweg.analysis.evaluation.metrics import (
    PREDICTOR_TITLES,
    SCORE_TITLES,
    Scores,
    predictor_titles,
    range_text,
    score_text,
)
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.analysis.evaluation.scored import Scored
from talweg.analysis.evaluation.worst_rows import WorstRows
from talweg.values import Array
from talweg_app.theme import colors, faded, theme
from talweg_app.widgets.basics import described, tooltip
from talweg_app.widgets.cells import CellsView, figure
from talweg_app.widgets.images import photo_of
from talweg_app.widgets.plot import NOTHING, Plot

PARTS = {"train": "Training", "validation": "Validation", "test": "Test"}


class Tables(CellsView):
    def __init__(self) -> None:
        tip = "Trees are scikit-learn's gradient boosting, and the SVM has a Gaussian kernel. The "
        super().__init__("Scores", f"{tip}linear model has one layer, and the trivial no inputs.")
        self.horizontalHeader().setMinimumSectionSize(7 * self.fontMetrics().height())

    def show_summary(
        self,
        found: Mapping[str, Mapping[str, Scores]],
        sizes: Mapping[str, int],
        card: Scorecard | None,
        target: str,
    ) -> dict[str, Array]:
        """Shows the table of scores.

        `found` is by part, and then by predictor. The test rows come first.
        """
        spreads = card.cross_validation.get(target, {}) if card else {}
        known = predictor_titles({who for each in found.values() for who in each})
        names, tints, doubts, rows = [], list[str](), [], []
        numbers: dict[str, list[float | None]] = {who: [] for who in known}
        for part in reversed(list(found)):
            ranges = card.parts[part].intervals.get(target, {}) if card else {}
            why_not = "chose the weights" if card and part == "validation" and not ranges else ""
            for name, (mean, spread) in spreads.items() if part == "validation" else ():
                names.append(("Cross-validated", name))
                doubts.append(f"± {score_text(name, spread)} over folds")
                rows.append(sizes["train"] + sizes[part])
                for who, values in numbers.items():
                    values.append(mean if who == "network" else None)
            for name in found[part]["network"]:
                names.append((PARTS[part], name))
                doubts.append(range_text(name, ranges[name]) if name in ranges else why_not)
                rows.append(sizes[part])
                for who, values in numbers.items():
                    values.append(found[part].get(who, {}).get(name))
            tints += [colors().of(part)] * (len(names) - len(tints))
        titles = [f"{whose} {SCORE_TITLES[name]}" for whose, name in names]
        texts = {
            known[who]: [score_text(n, x) for (_, n), x in zip(names, values, strict=True)]
            for who, values in numbers.items()
        }
        first = {"Score": titles, "Network": texts["Network"], "95% interval": doubts}
        if card and card.backtest:  # whose scores have no intervals
            self.show_columns({"Score": titles, **texts, "Windows": rows}, tints)
        else:
            self.show_columns({**first, **texts, "Rows": rows}, tints)
        exported = {known[who]: np.array(x, float) for who, x in numbers.items()}
        more = {"Rows": np.array(rows), "95% interval": np.array(doubts)}
        return {"Score": np.array(titles), **exported, **more}

    def show_classes(self, predictors: Mapping[str, Scored]) -> dict[str, Array]:
        shares: dict[str, Array] = {}
        for who, scored in predictors.items():
            prefix = "" if who == "network" else f"{PREDICTOR_TITLES[who]}\n"
            shares |= {
                f"{prefix}{n}": scored.share_right(i) for i, n in enumerate(("Precision", "Recall"))
            }
        texts = {name: [score_text("recall", x) for x in values] for name, values in shares.items()}
        own = predictors["network"]
        assert own.counts is not None
        named = {"Class": np.array(own.answer.classes, object), "Rows": own.counts.sum(1)}
        self.show_columns({**named, **texts})
        return named | {name.replace("\n", " "): values for name, values in shares.items()}


class Charts(Plot):
    def __init__(self) -> None:
        super().__init__("ROC curve or residuals")
        self.lines = {who: self.line(-z) for z, who in enumerate(PREDICTOR_TITLES)}
        self.points = {who: self.dots(-z) for z, who in enumerate(("network", "linear"))}

    def show_gains(
        self, curve: dict[str, Array], top: dict[str, Array], color: str
    ) -> dict[str, Array]:
        self._clear()
        self.lines["network"].draw(curve["top"], curve["caught"], color, 2.5)
        self.lines["trivial"].draw(curve["top"], curve["by_chance"], colors().muted, dashed=True)
        size, accent = 13 * theme().scale, colors().accent
        self.points["network"].setData(top["top"], top["caught"], size=size, brush=accent, pen=None)
        self.name_axes("rows acted on, the likeliest first", "caught")
        self.frame(padded_range(curve["top"], 0.02), padded_range(curve["caught"], 0.06))
        return curve

    def show_roc(
        self, predictors: Mapping[str, Scored], index: int, color: str
    ) -> dict[str, Array]:
        self._clear()
        curves = {w: s.rankings[index].roc for w, s in predictors.items() if index in s.rankings}
        for who, points in curves.items():
            tint, width = (color, 2.5) if who == "network" else (colors().muted, 1.2)
            self.lines[who].join(points, tint, width, dashed=who == "trivial")
        self.name_axes("false positive rate", "true positive rate")
        self.frame((-0.02, 1.02), (-0.06, 1.06))
        return _stacked(curves, "false_positive_rate", "true_positive_rate")

    def show_calibration(self, network: Scored, color: str) -> dict[str, Array]:
        """Draws the network's calibration curve, beside the diagonal of perfect calibration."""
        self._clear()
        found = network.calibration
        assert found
        self.lines["network"].join(found.points, color, 2)
        self.points["network"].setData(
            pos=found.points, size=7 * theme().scale, brush=color, pen=None
        )
        self.lines["trivial"].draw((0, 1), (0, 1), colors().muted, dashed=True)
        self.name_axes("probability given", "share that came true")
        self.frame((-0.02, 1.02), (-0.06, 1.06))
        return _stacked({"network": found.points}, "probability", "share_true")

    def show_residuals(
        self, predictors: Mapping[str, Scored], target: str, color: str
    ) -> dict[str, Array]:
        self._clear()
        clouds = {
            who: scored.residuals
            for who, scored in predictors.items()
            if who in self.points and scored.residuals is not None
        }
        for who, cloud in clouds.items():
            tint, size = (color, 6) if who == "network" else (colors().muted, 4)
            size_now, brush = size * theme().scale, faded(tint, size / 8)
            self.points[who].setData(pos=cloud, size=size_now, brush=brush, pen=None)
        across, up = (padded_range(axis, 0.06) for axis in np.concatenate([*clouds.values()]).T)
        self.lines["trivial"].draw(across, (0, 0), colors().muted)
        self.name_axes(f"predicted {target}", "actual − predicted")
        self.frame(across, up)
        return _stacked(clouds, "predicted", "residual")

    def _clear(self) -> None:
        for line in self.lines.values():
            line.erase()
        for dots in self.points.values():
            dots.setData(NOTHING, NOTHING)


def _stacked(series: Mapping[str, Array], x: str, y: str) -> dict[str, Array]:
    points = np.concatenate([np.empty((0, 2)), *series.values()])
    names = np.repeat(list(series), [len(each) for each in series.values()] or 0)
    return {"model": names, x: points[:, 0], y: points[:, 1]}


class Mistakes(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        described(
            self,
            "Worst pictures",
            "Under each picture are its true class and then the predicted one.",
        )
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setMovement(QListWidget.Movement.Static)
        self.setUniformItemSizes(True)
        self.setSpacing(3)

    def show_worst(self, worst: WorstRows) -> None:
        assert worst.images is not None
        is_photo = max(worst.images.shape[1:3]) > 64
        side = (6 if is_photo else 3) * self.fontMetrics().height()
        self.setIconSize(size := QSize(side, side))
        while self.count() > len(worst.images):
            self.takeItem(self.count() - 1)
        for index, shades in enumerate(worst.images):
            facts = {name: figure(cells[index], 3) for name, cells in worst.columns.items()}
            item = self.item(index) or QListWidgetItem(self)
            image = photo_of(shades).scaled(
                size, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode(is_photo)
            )
            item.setSizeHint(
                size + QSize(0, 2 * self.fontMetrics().height() + 6) if is_photo else QSize()
            )
            item.setIcon(QIcon(QPixmap.fromImage(image)))
            item.setText(
                facts.get("RMSE") or _mistake(facts["actual"], facts["predicted"], is_photo)
            )
            item.setToolTip(tooltip("\n".join(f"{name}: {text}" for name, text in facts.items())))


def _mistake(actual: str, predicted: str, has_room: bool) -> str:
    if not has_room:
        return f"{actual[:8]} → {predicted[:8]}"
    return f"{actual[:16]}\n" + ("✓" if actual == predicted else f"→ {predicted[:14]}")

"""The training settings: the usual few, any others that are in use, and the rest a click away."""

from collections.abc import Hashable

from PySide6.QtWidgets import QWidget

from talweg.analysis.evaluation.differences import beyond_plain
from talweg.training import TrainingSettings
from talweg.training.schedule import Schedule
from talweg_app.controllers.comparisons import Comparisons
from talweg_app.document import Document
from talweg_app.widgets.basics import button, label
from talweg_app.widgets.form import Form
from talweg_app.widgets.layouts import STRETCH, Disclosure, column, row

_FIRST = (
    *("optimizer", "learning_rate", "batch_size", "momentum", "rate_growth", "rate_shrink"),
    *("weight_decay", "epochs", "early_stopping", "patience"),
)
_NEXT = "patience_share", "members"
_REST = [name for name in TrainingSettings.model_fields if name not in (*_FIRST, *_NEXT)]


class TrainingPage(QWidget):
    def __init__(self, document: Document, comparisons: Comparisons) -> None:
        super().__init__()
        self._document = document
        self.form = Form(TrainingSettings, (*_FIRST, *_NEXT, *_REST))
        self.also = label(style="muted", wrap=True)  # what would otherwise need scrolling
        self.more = Disclosure("More settings")
        self.find_rate = button(
            "Find a rate",
            "Try learning rates from large to small for a few steps each, and suggest one.",
            comparisons.find_rate,
        )
        tip = "Go back to one network trained by Adam, with no decay, schedule or averaging."
        self.plain = button("Plain training", tip, self._make_plain)
        buttons = row(self.find_rate, self.plain, spacing=4)
        self.setLayout(
            column(buttons, self.also, self.form, self.more, STRETCH, margin=8, spacing=4)
        )
        self.form.edited.connect(self._edit)
        self.form.refused.connect(document.refused)
        self.more.toggled.connect(self._refresh)
        document.design_changed.connect(self._refresh)
        self._refresh()

    def _edit(self, text: str, settings: TrainingSettings, streak: Hashable = None) -> None:
        self._document.edit(text, self._document.design.replace(training=settings), streak)

    def _make_plain(self) -> None:
        self._edit("Use plain training", self._document.design.training.plain)

    def _refresh(self) -> None:
        settings, dataset = self._document.design.training, self._document.data.dataset
        weights = self._document.report.total_weights
        automatic = Schedule.automatic(settings, len(dataset.train), weights) if dataset else {}
        unusual = settings.unusual
        idle = () if self.more.is_open else {"patience_share", *_REST} - set(unusual)
        self.form.show_value(settings, automatic, hidden=idle)
        self.find_rate.setVisible(settings.applies("learning_rate"))
        self.plain.setEnabled(bool(unusual))
        others = beyond_plain(settings, leaving_out=(*_FIRST, "patience_share"))
        sentences = [f"Also in use: {others}."] if others else []
        if "patience_share" in unusual:
            sentences.append(
                f"Patience grows by {settings.patience_share:g} for each epoch before the best one."
            )
        self.also.setText(" ".join(sentences))
        self.also.setVisible(bool(sentences))

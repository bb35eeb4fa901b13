"""The line along the bottom: what is going on, and what can be done about it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QSizePolicy

from talweg.progress import TimeLeft
from talweg_app.theme import colors, theme
from talweg_app.widgets.basics import button, described, label, tooltip, without_mnemonics
from talweg_app.widgets.layouts import row
from talweg_app.workers import Worker

_MOST_OFFERS = 3
_PROGRESS_MS = 150
_MENTION_MS = 3000


@dataclass(frozen=True)
class Offer:
    text: str
    tip: str
    accept: Callable[[], object] = field(compare=False)


@dataclass(frozen=True)
class Notice:
    text: str
    tone: str = "muted"  # the name of a color
    offers: tuple[Offer, ...] = ()
    more: str = ""  # for the tooltip
    evidence: Offer | None = None  # which a click on the words opens too

    @property
    def all_offers(self) -> tuple[Offer, ...]:
        return (*self.offers, self.evidence) if self.evidence else self.offers


class Banner(QFrame):
    """Shows, by priority: work in progress, a message that awaits reading, the standing notice."""

    def __init__(self) -> None:
        super().__init__()
        self.notice = self._standing = Notice("")
        self._message: Notice | None = None
        self._watched: dict[Worker, str] = {}
        self._slow: Worker | None = None
        self._left, self._estimate = TimeLeft(), ""
        self.words = label(wrap=True)
        self.words.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.words.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.words.installEventFilter(self)
        self.buttons = [button("", "", partial(self._accept, i)) for i in range(_MOST_OFFERS)]
        self.progress = described(QProgressBar(textVisible=False), "Progress", "How much is done.")
        self.progress.setFixedWidth(180)
        self.setObjectName("banner")
        layout = row(self.words, self.progress, *self.buttons)
        layout.setContentsMargins(12, 2, 8, 2)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self._ticks = QTimer(self, interval=_PROGRESS_MS)
        self._ticks.timeout.connect(self._tick)
        self._expiry = QTimer(self, interval=_MENTION_MS, singleShot=True)
        self._expiry.timeout.connect(self.dismiss)
        theme().changed.connect(self._restyle)
        self._restyle()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_click = event.type() == QEvent.Type.MouseButtonRelease
        if is_click and self.notice.evidence and not self.words.hasSelectedText():
            self.notice.evidence.accept()
        return False

    def stand(self, notice: Notice) -> None:
        self._standing = notice
        self._show()

    def tell(self, text: str, tone: str = "error", offers: tuple[Offer, ...] = ()) -> None:
        """Shows a message that stays until the user dismisses it or does something else."""
        if self._standing.offers and self._standing.text.startswith(text):
            return  # it is showing already, with its remedies
        dismiss = Offer("OK", "Dismiss this message.", self.dismiss)
        self._expiry.stop()
        self._message = Notice(text, tone, (*offers, dismiss))
        self._show()

    def mention(self, text: str) -> None:
        """Shows good news, which goes away by itself."""
        self.tell(text, "test")
        self._expiry.start()

    def dismiss(self) -> None:
        self._message = None
        self._show()

    def watch(self, worker: Worker, activity: str) -> None:
        """Shows the worker's progress, and a way to cancel, whenever it takes a noticeable time."""
        if worker not in self._watched:
            worker.busy_changed.connect(self._follow_work)
        self._watched[worker] = activity
        self._follow_work()

    def _follow_work(self) -> None:
        if not any(worker.busy for worker in self._watched):
            self._ticks.stop()
            self._tick()
        elif not self._ticks.isActive():
            self._ticks.start()

    def _tick(self) -> None:
        before, self._slow = self._slow, next((w for w in self._watched if w.busy), None)
        self._left = self._left if self._slow is before else TimeLeft()
        self._estimate = self._left.words(self._slow.progress) if self._slow else ""
        self.progress.setValue(round(100 * self._slow.progress) if self._slow else 0)
        self._show()

    def _show(self, *, anew: bool = False) -> None:
        before, self.notice = self.notice, self._message or self._standing
        if self._slow:
            cancel = Offer("Cancel", "Stop this work.", self._slow.give_up)
            self.notice = Notice(
                f"{self._watched[self._slow]} {self._estimate}".strip(), offers=(cancel,)
            )
        if self.notice == before and not anew:
            return
        self.words.setText(self.notice.text)
        self.words.setToolTip(tooltip(f"{self.notice.text}\n{self.notice.more}".strip()))
        shape = Qt.CursorShape
        self.words.setCursor(
            shape.PointingHandCursor if self.notice.evidence else shape.ArrowCursor
        )
        self.progress.setVisible(self._slow is not None)
        for index, control in enumerate(self.buttons):
            control.setVisible(index < len(self.notice.all_offers))
            if index < len(self.notice.all_offers):
                offer = self.notice.all_offers[index]
                described(control, offer.text, offer.tip).setText(without_mnemonics(offer.text))
        if anew or self.notice.tone != before.tone:
            c = colors()
            self.setStyleSheet(
                f"#banner {{ background: {c.card}; border: 1px solid {c.border};"
                f"border-left: 5px solid {c.of(self.notice.tone)}; }}"
            )

    def _accept(self, index: int) -> None:
        offer = self.notice.all_offers[index]
        self.dismiss()
        offer.accept()

    def _restyle(self) -> None:
        self.setFixedHeight(2 * self.fontMetrics().height() + 8)
        self._show(anew=True)

"""Choose, drop or draw one example, and see its activations."""

from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QWidget

from talweg.analysis.evaluation.metrics import truth_of
from talweg.analysis.media.attention import PhotoAttention, attention_in, first_pretrained
from talweg.analysis.neurons.arithmetic import Arithmetic, arithmetic_of, has_arithmetic, slid
from talweg.analysis.neurons.example import (
    ForwardPass,
    Peaks,
    TopActivation,
    Unit,
    forward_pass,
    receptive_field,
)
from talweg.analysis.neurons.handwriting import HandwritingStyle, can_be_drawn
from talweg.analysis.neurons.row_map import row_in_brief
from talweg.analysis.sequences.flow import SequenceFlow, sequence_flow, visible
from talweg.data import Dataset, Encoder, Table, TableFile, load_for
from talweg.data.builtin.drawn import Stroke
from talweg.errors import TalwegError
from talweg.progress import Progress
from talweg_app.document import Moment
from talweg_app.panels.example.arithmetic import ArithmeticView
from talweg_app.panels.example.attention import HeadPictures
from talweg_app.panels.example.drawing_pad import DrawingPad
from talweg_app.panels.example.flow import Flow
from talweg_app.panels.example.steps import StepMaps
from talweg_app.panels.panel import NO_NETWORK, Panel, PanelContext
from talweg_app.theme import colors
from talweg_app.widgets.bars import Bars, probability_bars
from talweg_app.widgets.basics import Caption, Choice, Toggle, button, described, label
from talweg_app.widgets.cells import figure
from talweg_app.widgets.fields import NumberBox
from talweg_app.widgets.gallery import PictureGrid
from talweg_app.widgets.images import image_of, photo_of, signed_palette
from talweg_app.widgets.layouts import column, holding, row, wrapping_row
from talweg_app.workers import Query

_SLIDE_MS = 220
_LOW = 18  # lines of text

Example = int | TableFile | tuple[Table, int] | list[Stroke]
"""A place among the training rows, a picture's file, a row of a table, or a drawing."""


class _Seen(NamedTuple):
    shown: ForwardPass | SequenceFlow | PhotoAttention
    remark: str


class _Memory:
    """A cache of results that are costly to compute. It belongs to the worker's thread."""

    hand: tuple[Dataset, HandwritingStyle] | None = None
    peaks: Peaks | None = None


class ExamplePanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        self._looking = Query[_Seen]("an example", self)
        self._ranking = Query[list[TopActivation]]("exciting rows", self)
        self._example: Example = 0
        self._memory, self._has_classes = _Memory(), False
        self.shown: ForwardPass | None = None
        self.row = NumberBox(whole=True, optional=False, step=1, bounds=(1, 10**9))
        described(self.row, "Training row", "Which of the training rows to show.")
        self.row.setFixedWidth(5 * self.fontMetrics().height())
        self.clear = button("Clear", "Start another drawing.", self._clear)
        self.pad, self.flow, self.bars = DrawingPad(), Flow(), Bars("Probabilities")
        self.steps, self.heads = StepMaps(), HeadPictures()
        self.block = described(Choice(), "Block", "Which block of the pretrained network to show.")
        self.seen = PictureGrid("Input", "What the network sees. Drop a picture here to try it.")
        tip = (
            "Integrated gradients: each pixel's contribution to the prediction, in the colors of "
            "the weights."
        )
        self.evidence = PictureGrid("What decided", tip)
        self.exciting = PictureGrid("Exciting rows", "Click one to make it the example.")
        self.caption, self.about = Caption(), Caption()
        self._drawing = _titled("Draw", self.pad)
        self._decided = _titled("What decided", self.evidence)
        self.rebuilt = PictureGrid("Rebuilt", "What the autoencoder makes of the input.")
        self._rebuilt = _titled("Rebuilt", self.rebuilt)
        self._input = _titled("Input", self.seen)
        left, right = (
            column(self._drawing, self._input),
            column(self.bars, self._decided, self._rebuilt),
        )
        self._sides = left, right
        right.setStretch(0, 2)
        right.setStretch(1, 1)
        tip = "Shows each convolution, activation and pooling apart, with its arithmetic."
        self.apart = Toggle("Step by step", tip, on=True)
        self.slides = Toggle("Slide", "Moves the kernel over the picture by itself.", on=True)
        self.arithmetic, self._sliding = ArithmeticView(), QTimer(self, interval=_SLIDE_MS)
        self._middle = middle = row(left, self.flow, self.steps, self.heads, right, spacing=8)
        own = self.row, self.block, self.clear, self.apart, self.slides
        controls = wrapping_row(label("Training row"), *own, self.caption)
        self._below = row(self.about, self.exciting)
        upper = column(middle, self.arithmetic, spacing=4)
        upper.setStretch(0, 3)
        upper.setStretch(1, 2)
        self.lay_out([controls], upper, self._below)
        self._below.setStretch(1, 1)
        self.row.edited.connect(self._type_row)
        self.add_options(block=self.block, apart=self.apart, slides=self.slides)
        self._sliding.timeout.connect(self._slide)
        self.arithmetic.pointed.connect(self._point_at)
        self.pad.stroking.connect(self._follow_pen)
        self.pad.stroked.connect(self.pad.strokes.append)
        self.flow.pointed.connect(self._explain_unit)
        self.steps.pointed.connect(self._explain_step)
        self.exciting.picked.connect(self._pick)
        context.session.document.opened.connect(self._clear)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        is_low = self.height() < _LOW * self.fontMetrics().height()
        for side in self._sides:  # in a low panel, two pictures fit only side by side
            side.setDirection(side.Direction.LeftToRight if is_low else side.Direction.TopToBottom)
        self._share_width()

    def _share_width(self) -> None:
        wide = 2 if self._sides[0].direction() == QBoxLayout.Direction.LeftToRight else 1
        if self.flow.isHidden():
            self._middle.setStretch(0, 0)
            self._middle.setStretch(4, 2 * self._has_classes)
        else:
            self._middle.setStretch(0, 2 * wide)
            self._middle.setStretch(4, 3 * wide)

    def use(self, example: Example) -> None:
        self._example = example
        if not isinstance(example, list):
            self.pad.strokes.clear()
            self.pad.update()
        self.refresh()

    def use_row(self, table: Table, row: int) -> None:
        self.use((table, row))

    def draw(self, moment: Moment) -> None:
        if not (moment.has_network and moment.dataset):
            self.show_nothing(NO_NETWORK)
            return
        encoder, example = moment.dataset.encoder, self._example
        if isinstance(example, int) or not (
            can_be_drawn if isinstance(example, list) else _is_shown_whole
        )(encoder):
            self._example = (
                min(example, len(moment.dataset.train) - 1) if isinstance(example, int) else 0
            )
        self.row.show_value(self._example + 1 if isinstance(self._example, int) else None)
        for widget in (self._drawing, self.clear):
            widget.setVisible(can_be_drawn(encoder))
        for widget in (self._input, self.exciting):
            widget.setVisible(_has_pictures(encoder))
        pretrained, has_photos = first_pretrained(encoder), encoder.inputs[0].takes_photos
        blocks = range(pretrained.backbone.blocks if pretrained else 0)
        self.block.offer({str(n): f"Block {n + 1}" for n in reversed(blocks)})
        self.block.setVisible(pretrained is not None)
        has_steps = bool(encoder.sequence or (pretrained and not has_photos))
        middle = self.heads if has_photos else self.steps if has_steps else self.flow
        for index, widget in enumerate((self.flow, self.steps, self.heads), 1):
            widget.setVisible(widget is middle)
            self._middle.setStretch(index, 11 * (widget is middle))
        self._has_classes = bool(encoder.targets[0].classes)
        self._share_width()
        self.exciting.setFixedHeight(3 * self.fontMetrics().height())
        if middle is not self.flow:
            self.shown = None
            self.apart.hide()
            self._show_arithmetic(None)
        rest = 0 if self.pad.stroke else moment.rest
        asked = moment, self._example, int(self.block.value or 0), self.apart.value
        self._looking.ask(
            asked, partial(_look, *asked, self._memory), self._show, self._refuse, rest=rest
        )

    def _show(self, seen: _Seen) -> None:
        shown, answer, c = seen.shown, seen.shown.answer, colors()
        shares = None if answer.code.tokens else answer.probabilities
        self.bars.show_bars(
            [] if shares is None else probability_bars(answer.classes, shares[0].tolist())
        )
        self.bars.setVisible(shares is not None)
        is_unsaid = answer.features or answer.code.horizon
        read = "" if is_unsaid else visible(figure(answer.spelled[0], 4))
        verb = (
            "Its guess at each step: "
            if answer.code.is_next
            else "It answers "
            if isinstance(shown, SequenceFlow)
            else "It reads "
        )
        said = () if is_unsaid else (verb, (read, c.text))
        if isinstance(shown, PhotoAttention) and shown.is_unfamiliar:
            said = "It is ", ("unfamiliar: unlike any photo in training.", c.warning)
        untrained = [] if self.moment.shows_run else [("   It is not trained yet.", c.error)]
        self.caption.say(*said, *filter(None, [seen.remark]), *untrained)
        if isinstance(shown, PhotoAttention):
            self._show_heads(shown)
        elif isinstance(shown, SequenceFlow):
            self._show_steps(shown)
        else:
            self._show_layers(shown)
        self.reveal()

    def _show_heads(self, shown: PhotoAttention) -> None:
        self._decided.hide()
        self._rebuilt.hide()
        self.heads.show_attention(shown)
        self.about.say("Each head lights up the patches that the class token attends to.")

    def _show_steps(self, shown: SequenceFlow) -> None:
        self._decided.hide()
        self._rebuilt.hide()
        self.steps.show_flow(shown)
        self._explain_step()

    def _explain_step(self) -> None:
        hint = "Point at a token, or at a head's weight." if self.steps.head else "Point at a step."
        words = self.steps.words()
        self.about.say(*[(words, colors().text)] if words else _key(hint))

    def _show_layers(self, shown: ForwardPass) -> None:
        nodes = [stage.node for stage in shown.stages]
        convolutions = [i for i in shown.model.plan.neurons if has_arithmetic(shown, i)]
        is_same = self.shown and self.shown.model.plan.layout == shown.model.plan.layout
        if not (is_same and self.flow.unit and self.flow.unit.node in nodes):
            first = [Unit(i, 0) for i in nodes if self.apart.value and i in convolutions]
            self.flow.unit = slid(shown, first[0]) if first else None
        self.apart.setVisible(bool(convolutions))
        self.shown = shown
        self.flow.show_stages(shown.stages)
        self._decided.setVisible(shown.evidence is not None)
        self._rebuilt.setVisible(shown.rebuilt is not None)
        if shown.rebuilt is not None:
            self.rebuilt.show_images([photo_of(shown.rebuilt)])
        if shown.evidence is not None:
            self.evidence.show_images([image_of(shown.evidence, signed_palette(colors()))])
        self._explain_unit()

    def _explain_unit(self) -> None:
        shown, unit, c = self.shown, self.flow.unit, colors()
        stage = (
            next((s for s in shown.stages if s.node == unit.node), None) if shown and unit else None
        )
        is_worked = shown and unit and self.apart.value and has_arithmetic(shown, unit.node)
        self._show_arithmetic(arithmetic_of(shown, unit) if is_worked and shown and unit else None)
        if shown and shown.picture is not None:
            patches = [receptive_field(shown.model.plan, unit)] if unit and stage else []
            self.seen.show_images([photo_of(shown.picture)], patches)
        if not (shown and unit and stage and self.moment.dataset):
            self.about.say(*_key("Point at a unit."))
            self.exciting.show_images([])
            return
        value = figure(float(stage.values[unit.number, unit.y, unit.x]), 3)
        name = f"{stage.title}, {'map' if stage.has_maps else 'unit'} {unit.number + 1}: {value}"
        self.about.say((name, c.text), "" if shown.picture is None else ". These excite it most:")
        if shown.picture is not None:
            job = partial(_rank, shown, self.moment.dataset, unit, self._memory)
            self._ranking.turn_to(unit[:2])
            key, rest = (shown, unit[:2]), self.moment.rest or 0
            self._ranking.ask(key, job, self._show_exciting, rest=rest)

    @property
    def _is_sliding(self) -> bool:
        return self.slides.value and not (self.flow.underMouse() or self.arithmetic.underMouse())

    def _show_arithmetic(self, working: Arithmetic | None) -> None:
        """A unit that has none keeps the last in sight, so that the layout holds still."""
        is_offered = self.apart.value and not self.apart.isHidden()
        for widget in (self.arithmetic, self.slides):
            widget.setVisible(is_offered)
        if working:
            self.arithmetic.show_working(working, is_sliding=self._is_sliding)
        if not (working and self.slides.value):
            self._sliding.stop()
        elif not self._sliding.isActive():
            self._sliding.start()

    def _slide(self) -> None:
        if self.shown and self.flow.unit and self.arithmetic.isVisible() and self._is_sliding:
            self._point_at(slid(self.shown, self.flow.unit))

    def _point_at(self, unit: Unit) -> None:
        self.flow.unit = unit
        self._explain_unit()

    def _show_exciting(self, found: list[TopActivation]) -> None:
        self.exciting.show_images([photo_of(e.picture) for e in found], [e.patch for e in found])

    def _refuse(self, problem: TalwegError) -> None:
        self.caption.say((str(problem), colors().error))
        self.reveal()

    def _pick(self, index: int) -> None:
        if found := self._ranking.answer:
            self.use(found[index].position)

    def _type_row(self, number: int) -> None:
        self.use(max(0, number - 1))

    def _follow_pen(self) -> None:
        self.use(list(filter(None, [*self.pad.strokes, list(self.pad.stroke)])))

    def _clear(self) -> None:
        self.use(0)


def _has_pictures(encoder: Encoder) -> bool:
    return encoder.picture is not None


def _is_shown_whole(encoder: Encoder) -> bool:
    is_whole = encoder.picture or encoder.sequence or first_pretrained(encoder)
    return bool(is_whole) and not encoder.horizon


def _key(hint: str) -> list[tuple[str, str]]:
    c = colors()
    return [("■ negative  ", c.negative), ("■ positive  ", c.positive), (hint, c.muted)]


def _titled(title: str, widget: QWidget) -> QWidget:
    heading = label(title, "muted")
    heading.setAlignment(Qt.AlignmentFlag.AlignHCenter)
    return holding(column(heading, widget, spacing=2))


def _look(
    moment: Moment, example: Example, block: int, apart: bool, memory: _Memory, progress: Progress
) -> _Seen:
    assert moment.dataset
    dataset, model, remark = moment.dataset, moment.model(), ""
    if isinstance(example, TableFile):
        table = load_for(model.encoder, example, progress)
        inputs, place = model.encoder.encode(table).inputs[0], (table, 0)
        remark = "   " + " ".join([f"From {example.title}.", *table.notes])
    elif isinstance(example, tuple):
        inputs = model.encoder.encode(example[0], rows=np.array(example[1:])).inputs[0]
        place, remark = example, f"   Row {example[1] + 1:,} of {example[0].title}."
    elif isinstance(example, list):
        if memory.hand is None or memory.hand[0] is not dataset:
            memory.hand = dataset, HandwritingStyle.of(dataset)
        inputs = memory.hand[1].encoded(memory.hand[1].write(example))
    elif dataset.encoder.horizon:
        inputs = dataset.train.inputs[example]
        remark = "   ".join(row_in_brief(dataset, dataset.train, example)[0].splitlines())
    else:
        code, inputs = dataset.encoder.targets[0], dataset.train.inputs[example]
        truth = code.decoded(truth_of(code, dataset.train.on(slice(example, example + 1))))[0]
        place = dataset.table, int(dataset.train.rows[example])
        remark = f"   Its {code.column} is {figure(truth, 4)}."
        remark = f"   The truth is {visible(truth)}" if code.tokens else remark
    if first_pretrained(model.encoder):
        return _Seen(attention_in(model, *place, block, progress), remark)
    if model.encoder.sequence:
        return _Seen(sequence_flow(model, inputs), remark)
    return _Seen(forward_pass(model, inputs, step_by_step=apart), remark)


def _rank(
    shown: ForwardPass, dataset: Dataset, unit: Unit, memory: _Memory, progress: Progress
) -> list[TopActivation]:
    if memory.peaks is None or not memory.peaks.covers(shown):
        memory.peaks = Peaks(shown, dataset, progress)
    return memory.peaks.top_activations(unit)

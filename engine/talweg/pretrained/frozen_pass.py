"""Runs a pretrained transformer's frozen blocks, on Talweg's own engine.

All blocks have one plan. A core runs some rows through it with each block's weights in turn, so
its buffers stay in the processor's cache.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np

from talweg.compute.parallel import OneBlasThread, run_all, usable_cores
from talweg.compute.tape import aligned
from talweg.errors import DataError
from talweg.network import DataShape, Graph, Plan
from talweg.network.axes import SequenceShape
from talweg.network.backbone import Backbone
from talweg.network.kinds import Dense, Input, Output
from talweg.network.kinds.inputs import Place
from talweg.network.kinds.sequences import LastStep
from talweg.network.pretrained import Drawing
from talweg.pretrained.models import WeightsReference
from talweg.pretrained.transformer import FrozenTransformer
from talweg.progress import Progress
from talweg.runtime.program import Program
from talweg.values import Array

BLOCK_INPUT = 1  # the id of a block plan's first node
_FEWEST_STEPS, _MOST_STEPS = 200, 1600  # of all the rows that run at once

LayerArrays = Mapping[str, Mapping[str, Array]]
"""Some layers' parameters, by the name of the layer and then of the parameter."""


@lru_cache(maxsize=256)
def block_plan(backbone: Backbone, steps: int) -> tuple[Plan, tuple[int, ...]]:
    """A plan that holds one block, and the ids of that block's nodes in their order."""
    draw = Drawing()
    last = draw.block(backbone, draw(Input(), ""))
    own = tuple(node.id for node in draw.nodes[1:])
    draw(Output(), "", draw(Dense(), "", draw(LastStep(), "", last)))  # a plan must have an end
    place = Place("x", 0, steps * backbone.units + 1, sequence=SequenceShape(steps, backbone.units))
    return Plan(Graph.of(draw.nodes), DataShape(place.width, {"y": 0}, "y", (place,))), own


def write_layers(plan: Plan, weights: Array, layers: LayerArrays, ids: Sequence[int]) -> None:
    """Writes arrays into the flat weights, for those of some nodes whose names `layers` has."""
    for node_id in ids:
        views = plan.parameters_of(node_id, weights)
        for name, values in layers.get(plan.graph[node_id].name, {}).items():
            views[name][...] = values


class FrozenPass:
    """A model whose weights are in memory. Threads can share it."""

    def __init__(self, reference: WeightsReference) -> None:
        self.backbone = backbone = reference.backbone
        folder, (plan, own) = reference.folder(), block_plan(backbone, 1)
        self.blocks = np.zeros((backbone.blocks, plan.size), np.float32)
        try:
            self.transformer = FrozenTransformer(folder, backbone.blocks, backbone.epsilon)
            for index, weights in enumerate(self.blocks):
                write_layers(plan, weights, self.transformer.layers_of(index), own)
        except Exception as error:  # the libraries raise all sorts of errors on damaged files
            raise DataError(
                f"The files in {folder} are damaged, or do not fit its config.json "
                f"({str(error)[:100]})."
            ) from None
        tensors = self.transformer.tensors
        self.transformer.tensors = {k: x for k, x in tensors.items() if "encoder.layer." not in k}

    def layers_of(self, block: int) -> LayerArrays:
        """The arrays of one block."""
        plan, own = block_plan(self.backbone, 1)
        return {plan.graph[i].name: plan.parameters_of(i, self.blocks[block]) for i in own}

    def run_each(
        self,
        lengths: Sequence[int],
        row_at: Callable[[int], Array],
        frozen: int,
        keep: Callable[[list[int], Array, Array], None],
        progress: Progress,
    ) -> None:
        """Runs rows of these `lengths` on all cores, with no padding.

        `row_at` gives a row. `keep` takes some rows' positions, features and states, on any thread.
        """
        tasks = list(_tasks(lengths))
        waiting, done, total = iter(tasks), [0], sum(lengths)

        def work() -> None:
            runner = BlockRunner(self)

            def through_block(states: Array, block: int) -> Array:
                progress(done[0] / total)
                return runner(states, block)

            try:
                for task in waiting:  # each core takes the next when it is free
                    rows = np.stack([row_at(position) for position in task])
                    keep(task, *self.transformer.run(rows, through_block, frozen))
                    done[0] += len(task) * lengths[task[0]]
            finally:
                list(waiting)  # if it fails, the other cores stop too

        with OneBlasThread(), np.errstate(all="ignore"):
            run_all([work] * min(len(tasks), usable_cores()))


class BlockRunner:
    """Runs states of (rows, steps, units) through one block. It belongs to one thread."""

    program: Program  # after a call, it holds that block's values

    def __init__(self, model: FrozenPass, blocks: Array | None = None) -> None:
        """`blocks` are weights to use in place of the model's own, (blocks, size)."""
        self._backbone, self._blocks = model.backbone, model.blocks if blocks is None else blocks
        self._weights, self._shape = aligned(model.blocks.shape[1:], np.float32), (0, 0)

    def __call__(self, states: Array, block: int) -> Array:
        (rows, steps, _), given = states.shape, np.moveaxis(states, 2, 0)
        plan, own = block_plan(self._backbone, steps)
        if self._shape != (rows, steps):
            self.program = Program(plan, self._weights, rows, given=plan.graph.live - set(own))
            self.program.inputs[:, -1], self._shape = steps, (rows, steps)
        self._weights[:] = self._blocks[block]
        self.program.values[BLOCK_INPUT].reshape(given.shape)[:] = given
        self.program.forward.play()
        return np.moveaxis(self.program.values[own[-1]].reshape(given.shape).copy(), 0, 2)


@lru_cache(maxsize=2)
def frozen_pass(reference: WeightsReference) -> FrozenPass:
    """A model, loaded once. Raises DataError if its files are absent or have changed."""
    return FrozenPass(reference)


def _tasks(lengths: Sequence[int]) -> Iterator[list[int]]:
    """The rows in small groups of one length, the longest first."""
    by_length = defaultdict(list)
    for position, length in enumerate(lengths):
        by_length[length].append(position)
    left = sum(lengths)
    for length, own in sorted(by_length.items(), reverse=True):
        while own:  # the last tasks are small, so that the cores end together
            size = max(1, min(_MOST_STEPS, max(_FEWEST_STEPS, left // 4)) // length)
            yield own[:size]
            left -= length * len(own[:size])
            del own[:size]

"""One photo or text inside a pretrained network: what each head of one block attends to."""

from dataclasses import dataclass

import numpy as np

from talweg.analysis.images import signed_shades
from talweg.analysis.sequences.flow import SequenceFlow, StepMap, head_maps
from talweg.compute.parallel import OneBlasThread
from talweg.data import Encoder, Table
from talweg.network.kinds.sequences import Attention
from talweg.pretrained import PhotoEncoding, PretrainedEncoding, PretrainedTextEncoding
from talweg.pretrained.fine_tuning import blocks_in_use
from talweg.pretrained.frozen_pass import BlockRunner, frozen_pass
from talweg.progress import Progress
from talweg.training import Model
from talweg.training.predictor import Prediction
from talweg.values import Array

_MOST_UNITS, _MOST_TOKENS = 64, 32  # that are shown


@dataclass(frozen=True, eq=False)
class PhotoAttention:
    """Where the class token looks."""

    picture: Array  # (height, width, 3) shades
    heads: Array  # (heads, down, across) from 0 to 1, each beside its own strongest patches
    answer: Prediction
    is_unfamiliar: bool


def first_pretrained(encoder: Encoder) -> PretrainedEncoding | None:
    """The first input that goes through a pretrained network, if any does."""
    return next((code for code in encoder.inputs if isinstance(code, PretrainedEncoding)), None)


def attention_in(
    model: Model, table: Table, row: int, block: int, progress: Progress
) -> PhotoAttention | SequenceFlow:
    """Runs one row of a table up to a block, counted from 0. The model has a single member."""
    encoder, code = model.encoder, first_pretrained(model.encoder)
    assert code
    inputs = encoder.encode(table, rows=np.array([row]), progress=progress).inputs
    column = encoder.columns_in(table)[encoder.inputs.index(code)]
    given, frozen = code.rows_of(column, np.array([row]))[1](0), frozen_pass(code.model)
    runner = BlockRunner(frozen, blocks_in_use(code, model.plan, model.vector))
    with OneBlasThread(), np.errstate(all="ignore"):
        states = frozen.transformer.embedded(given[None])
        for index in range(block + 1):
            progress()
            states = runner(states, index)
    node = next(node for node in runner.program.plan.nodes if isinstance(node.op, Attention))
    answer = model.answers(inputs)[0]
    if isinstance(code, PhotoEncoding):
        side = frozen.transformer.patch_side
        looks = [head.weights[-1, :-1] for head in head_maps(runner.program, node, code.steps)]
        shares = (looks / np.quantile(looks, 0.95, 1, keepdims=True)).clip(0, 1)
        heads = shares.reshape(len(looks), code.frame[1] // side, -1)
        is_unfamiliar = bool(np.any(encoder.flags_of(inputs).get("unfamiliar", False)))
        return PhotoAttention(given / 255, heads, answer, is_unfamiliar)
    assert isinstance(code, PretrainedTextEncoding)
    spell = frozen.transformer.tokenizer.id_to_token
    tokens = tuple(spell(number) or "?" for number in given[:_MOST_TOKENS].tolist())
    values = states[0, : len(tokens), :_MOST_UNITS].T
    after = StepMap(node.id, f"After block {block + 1}", values, signed_shades(values))
    return SequenceFlow(
        tokens, True, (after,), head_maps(runner.program, node, len(tokens)), answer
    )

"""Text from a network that has learned the next character."""

import numpy as np
from pydantic import Field

from talweg.compute.parallel import OneBlasThread
from talweg.data.encoding.sequences import TokensEncoding, token_numbers
from talweg.errors import SettingsError
from talweg.progress import Progress, no_progress
from talweg.runtime.program import Program, chunk_rows
from talweg.training import Model
from talweg.values import Array, Value
from talweg.wording import listed

_USUAL_ITEMS, _USUAL_LENGTH = 10, 400


class Prompt(Value):
    """What to generate. None stands for what suits the kind of text."""

    start: str = Field(default="", title="Start", description="How every sample begins.")
    count: int | None = Field(default=None, ge=1, le=100_000, title="Count")
    length: int | None = Field(default=None, ge=1, le=100_000, title="Length")
    temperature: float = Field(
        default=1,
        ge=0,
        le=100,
        title="Temperature",
        description="Below 1, it favors the likeliest characters. Above 1, it picks unlikely "
        "ones more often.",
    )
    seed: int = Field(default=0, ge=0, title="Seed")


def text_code(model: Model) -> TokensEncoding:
    """The encoding of a model's characters. Raises SettingsError unless it has learned a text."""
    if not (model.encoder.tokens and model.encoder.targets[0].is_next):
        raise SettingsError(
            'This network has not learned a text. Train one with the task "generate".'
        )
    return model.encoder.tokens


def samples(model: Model, prompt: Prompt, progress: Progress = no_progress) -> list[str]:
    """Each sample is the start, and then up to `length` characters that are drawn one by one.

    An item of a list ends at its line break, and is no longer than the longest in training.
    """
    code = text_code(model)
    is_item, begun = code.layout.text == "lines", _beginning(code, prompt.start)
    count, length = prompt.count or (_USUAL_ITEMS if is_item else 1), prompt.length or _USUAL_LENGTH
    length = min(length, code.layout.steps - len(begun)) if is_item else length
    reader, found = _Reader(model, min(count, chunk_rows(model.plan))), list[str]()
    for first in range(0, count, reader.rows):
        # Each has random numbers of its own, so that it does not depend on how many there are.
        draws = np.array(
            [
                np.random.default_rng([prompt.seed, first + n]).random(length)
                for n in range(reader.rows)
            ]
        )
        tokens = np.hstack([np.tile(begun, (reader.rows, 1)), np.zeros((reader.rows, length), int)])
        has_ended = np.zeros(reader.rows, bool)
        for step in range(length):
            progress((first + reader.rows * step / length) / (count + reader.rows))
            totals = tempered(
                reader.next_after(tokens[:, : len(begun) + step]), prompt.temperature
            ).cumsum(1)
            chosen = 1 + (totals <= draws[:, step, None] * totals[:, -1:]).sum(1).clip(
                max=code.units - 1
            )
            has_ended |= is_item & (chosen == begun[0])
            tokens[:, len(begun) + step] = np.where(has_ended, 0, chosen)
            if has_ended.all():
                break
        found += (
            prompt.start + text
            for text in model.encoder.targets[0].decoded(tokens[:, len(begun) :])
        )
    return found[:count]


def next_chances(model: Model, prompt: Prompt) -> Array:
    """The probability of each token after a prompt's start, at its temperature."""
    begun = _beginning(text_code(model), prompt.start)
    return np.asarray(tempered(_Reader(model, 1).next_after(begun[None]), prompt.temperature)[0])


def tempered(chances: Array, temperature: float) -> Array:
    """Probabilities, (rows, tokens), to the power of 1 / temperature, and normalized again."""
    relative = np.nan_to_num(chances / chances.max(1, keepdims=True), nan=1)
    powers = relative ** (1 / temperature) if temperature else relative == 1
    return np.asarray(powers / powers.sum(1, keepdims=True))


def _beginning(code: TokensEncoding, start: str) -> Array:
    if new := sorted(set(start) - set(code.tokens)):
        hint = " Try lower case." if set(start.lower()) <= set(code.tokens) else ""
        raise SettingsError(f"The start has {listed(new)}, which the text never had.{hint}")
    if code.layout.text == "lines" and (len(start) >= code.layout.steps or "\n" in start):
        raise SettingsError(
            f"The start must be one line of at most {code.layout.steps - 1} characters."
        )
    opening = next((each for each in "\n " if each in code.tokens), code.tokens[0])
    return token_numbers(
        opening + start if code.layout.text == "lines" else start or opening, code.tokens
    )


class _Reader:
    """Runs a model on the last tokens of a fixed number of texts."""

    def __init__(self, model: Model, rows: int) -> None:
        self.rows, weights = rows, model.weights.astype(np.float64)
        self._program = Program(model.plan, weights[0] if model.count == 1 else weights, rows)

    def next_after(self, tokens: Array) -> Array:
        """The probabilities of the next token, (rows, tokens)."""
        program = self._program
        assert program.steps
        length = min(tokens.shape[1], program.steps.count)
        program.inputs[:, 1 : 1 + length], program.inputs[:, -1] = tokens[:, -length:], length
        with OneBlasThread(), np.errstate(all="ignore"):
            program.forward.play()
        last = program.steps.by_row(program.values[program.plan.heads[0].source])[..., length - 1]
        return np.asarray(last.reshape(-1, *last.shape[-2:]).mean(0).T)

"""The questions that a page can ask, and a student's answers to them."""

import math
import re
import secrets
from typing import Annotated, Literal

from pydantic import Field

from talweg.data.parsing.text import folded
from talweg.values import Value, choices
from talweg.wording import quoted

LONGEST_ANSWER = 10_000  # characters
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")


class Question(Value):
    """A question for a number, a choice or a few sentences."""

    # An answer finds its question by this, so that pages can be reworded and moved.
    id: str = Field(default_factory=lambda: secrets.token_hex(6), pattern="^[a-z0-9-]{1,40}$")
    prompt: str = Field(default="", max_length=1000, title="Question")
    kind: Literal["number", "choice", "text"] = Field(
        default="number",
        title="Asks for",
        json_schema_extra=choices(
            {"number": "A number", "choice": "A choice", "text": "A few sentences"}
        ),
    )
    options: str = Field(
        default="", max_length=2000, title="Choices", description="Separate them by semicolons."
    )
    answer: str = Field(
        default="",
        max_length=2000,
        title="Right answer",
        description="It is left out of the copy that you hand out. You mark sentences yourself.",
    )
    tolerance: float = Field(
        default=0, ge=0, title="Give or take", description="How far off a right number may be."
    )

    def applies(self, field: str) -> bool:
        return self.kind == {"options": "choice", "tolerance": "number"}.get(field, self.kind)

    @property
    def choices(self) -> list[str]:
        """What a student chooses among."""
        return list(dict.fromkeys(filter(None, map(str.strip, self.options.split(";")))))

    @property
    def is_marked(self) -> bool:
        """Whether Talweg can say if an answer is right."""
        return self.kind != "text" and bool(self.answer)

    @property
    def fault(self) -> str:
        """Why nobody could answer it rightly, or ""."""
        name = quoted(self.prompt)
        if self.kind == "choice" and len(self.choices) < 2:
            return f"The question {name} needs two or more choices, separated by semicolons."
        if not self.is_marked:
            return ""
        if self.kind == "choice" and not any(map(self.accepts, self.choices)):
            return f"The right answer to {name} is none of its choices."
        if self.kind == "number" and not numbers_in(self.answer):
            return f"The right answer to {name} is not a number."
        return ""

    def accepts(self, given: str) -> bool:
        """Whether an answer is the right one."""
        if self.kind != "number":
            is_exact = self.answer.strip() in self.choices  # n and N may be two choices
            return (
                given == self.answer.strip() if is_exact else folded(given) == folded(self.answer)
            )
        # 2.6 is within 0.1 of 2.5, although their difference as floats is not.
        reach = self.tolerance * (1 + 1e-9)
        return any(
            math.isclose(number, right, abs_tol=reach)
            for right in numbers_in(self.answer)[:1]
            for number in numbers_in(given)
        )


def numbers_in(text: str) -> list[float]:
    """What a typed number may mean, the likeliest first. It is empty for anything else.

    It reads 0.5, 0,5, 1/2 and 50% alike. 1,250 has two meanings.
    """
    text = re.sub(r"(?<=\d)[\s'](?=\d{3}(?!\d))", "", text.strip().replace("−", "-"))
    divisor = 100 if text.endswith("%") else 1
    top, slash, bottom = text.removesuffix("%").partition("/")
    spellings = [top.replace(",", "")] if _GROUPED.fullmatch(top) else []
    found = []
    for spelling in (*spellings, top.replace(",", ".")):
        try:
            found.append(float(spelling) / (float(bottom) if slash else 1) / divisor)
        except (ValueError, ZeroDivisionError):
            continue
    return [number for number in found if math.isfinite(number)]


class Answers(Value):
    """A student's name, and what they answered, by each question's id."""

    student: str = Field(default="", max_length=200)
    given: dict[str, Annotated[str, Field(max_length=LONGEST_ANSWER)]] = Field(
        default_factory=dict, max_length=2000
    )

    def with_answer(self, question: Question, text: str) -> "Answers":
        """The same, with one answer changed."""
        given = self.given | {question.id: text[:LONGEST_ANSWER]}
        return self.replace(given={key: each for key, each in given.items() if each})

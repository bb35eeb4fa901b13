"""An activation that the user types."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field, field_validator

from talweg.formulas.parser import FUNCTIONS, parsed
from talweg.formulas.terms import Term
from talweg.network.axes import Shape
from talweg.network.kinds.activations import Activation
from talweg.network.kinds.base import Parameter, Weighted


class Formula(Activation, Weighted):
    """Your own activation, typed in s. Any other letter but e and x is a learned parameter."""

    kind: Literal["formula"] = "formula"
    text: str = Field(
        default="max(s, a * s)",
        title="θ(s) =",
        description=f"A formula in s, with + − * / ^ and {', '.join(FUNCTIONS)}.",
    )
    start: float = Field(
        default=0.25,
        ge=-1000,
        le=1000,
        title="Letters start at",
        description="The initial value of each learned letter. All the units share it.",
    )

    title = "Formula"
    section = "Activations"

    @field_validator("text")
    @classmethod
    def _parses(cls, text: str) -> str:
        parsed(text, "s", learns=True)
        return text

    @property
    def caption(self) -> str:
        return self.text

    @property
    def formula(self) -> str:  # type: ignore[override]
        return f"θ(s) = {self.text}"

    @property
    def letters(self) -> Mapping[str, float]:
        return dict.fromkeys(sorted(self.term(Term("s")).names - {"s"}), self.start)

    def facts(self, shape: Shape, weights: int) -> tuple[str, ...]:
        return (self.text,)

    def applies(self, field: str) -> bool:
        return field not in ("start", "frozen") or bool(self.letters)

    def parameters(self, given: Shape) -> tuple[Parameter, ...]:
        return tuple(Parameter(name, (1,), start) for name, start in self.letters.items())

    def term(self, s: Term) -> Term:
        return parsed(self.text, "s", learns=True).with_value("s", s)

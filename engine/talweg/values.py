"""The base of everything that is edited, compared and saved as a value."""

from typing import Any, Self

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from talweg.errors import SettingsError

Array = NDArray[Any]

FORMAT_VERSION = 3
"""The version of the .talweg file in which these values are saved."""

THE_INPUT = "(the input)"
"""An autoencoder's target, which stands where the name of a column would."""


class Value(BaseModel):
    """A frozen, hashable model. One field declaration serves the file and the inspector."""

    # Schemas are built on first use, which keeps them out of start-up.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        try:
            current = {name: getattr(self, name) for name in type(self).model_fields}
            return type(self)(**{**current, **changes})
        except ValidationError as error:
            first = error.errors()[0]
            field = type(self).model_fields.get(str(first["loc"][0])) if first["loc"] else None
            reason = first["msg"].removeprefix("Value error, ").replace("Input should", "It must")
            is_formula = field is not None and str(field.title).endswith("=")  # it names the place
            has_title = field is not None and field.title and not is_formula
            given = f"{x:.12g}" if isinstance(x := first["input"], float) else x
            title = f"{field.title} cannot be {given}. " if field and has_title else ""
            raise SettingsError(f"{title}{reason.rstrip('.')}.") from None

    def applies(self, field: str) -> bool:
        """Whether a field has any effect, given the others. The inspector hides the rest."""
        return True


def as_key(name: object) -> str:
    """The stored key for a name as people type it, such as "Leaky ReLU" or "leaky-relu"."""
    return str(name).strip().lower().replace("-", "_").replace(" ", "_")


def choices(labels: dict[str, str]) -> dict[str, Any]:
    """A field's `json_schema_extra`: the words that stand for each of its values."""
    return {"labels": labels}

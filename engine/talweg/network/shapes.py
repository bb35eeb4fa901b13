"""All that a graph needs to know about its data."""

from collections.abc import Mapping
from dataclasses import dataclass

from talweg.network.kinds import Output


@dataclass(frozen=True)
class DataShape:
    inputs: int
    classes: Mapping[str, int]  # for each target column; 0 for a number
    default_target: str  # for an Output that names none

    def targets_of(self, output: Output) -> tuple[str, ...]:
        return output.targets or (self.default_target,)

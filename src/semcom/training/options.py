"""The settings that every training run takes."""

import math
from dataclasses import dataclass

from semcom.errors import require
from semcom.settings import check_fields


@dataclass(frozen=True)
class RunOptions:
    """The budget, the seed and the device of a training run."""

    minutes: float | None = None
    """A time budget, counted once the data is ready. The learning rate's schedule is fitted to it.
    A graph system's run is only ever shortened by it."""
    steps: int | None = None
    """A budget in steps, which makes a run repeatable. With neither budget, the system's own applies."""
    seed: int = 0
    """Seeds the initial weights, the order of the data and the channel."""
    device: str = "auto"
    """A torch device, such as cpu or cuda:1. `auto` takes CUDA where it is present. Graph systems use the CPU."""
    overwrite: bool = False
    """Replace the trained system in the output folder. It stays whole until the new one is finished."""

    def __post_init__(self) -> None:
        check_fields(self)
        require(self.minutes is None or 0 < self.minutes < math.inf, "minutes must be above 0")
        require(self.steps is None or self.steps > 0, "steps must be above 0")
        require(0 <= self.seed < 1 << 63, "the seed must be 0 or more, and below 2 to the power 63")

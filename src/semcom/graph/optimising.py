"""The gradient step that every graph learner takes."""

from collections.abc import Callable

from torch import Generator, Tensor, nn
from torch.optim import Optimizer

from semcom.link.simulation import seeded
from semcom.training.loop import Job

Loss = Callable[[Generator], Tensor]
"""The loss on one batch, which is drawn from the generator."""


def descend(optimiser: Optimizer, loss: Tensor) -> float:
    """Take one step down `loss`, and return its value before the step."""
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss.item()


def minimising(model: nn.Module, optimiser: Optimizer, loss: Loss, steps: int, check: Loss | None = None) -> Job:
    """A job that lowers `loss` for `steps` steps.

    No link is held out, so its validation figure is `check`, by default the loss itself, on one fixed batch.
    """
    return Job(
        model,
        [optimiser],
        step=lambda number, generator: {"loss": descend(optimiser, loss(generator))},
        validate=lambda: {"loss": float((check or loss)(seeded(0)))},
        export=dict,
        steps=steps,
    )

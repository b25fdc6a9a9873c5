"""A user's own suppressor, critic or added loss in Ti-GSC."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from semcom.errors import require

BuildPart = Callable[[int], nn.Module]
"""Takes the real values that a signal has for each token, 2 × symbols a token, and returns an untrained module."""


class Signals(NamedTuple):
    """What an added loss is given. Each signal is real, (batch, tokens, 2 × symbols a token), and has its gradient."""

    sent: Tensor
    """The paper's X, of unit power."""
    received: Tensor
    """Y, scaled to unit power, and with its phase corrected if there are pilots or CSI."""
    suppressed: Tensor
    """The suppressor's output. Without a suppressor, it is `received`."""
    ids: Tensor
    """The true tokens, (batch, tokens)."""


AddedLoss = Callable[[Signals], Tensor]
"""Returns one number, a mean over the batch that is already weighted."""


class OwnPart(nn.Module):
    """Runs a user's module in fp32, where every operation works, and checks the shape of its output.

    Args:
        build: Makes the module.
        features: The real values for each token.
        role: `suppressor`, whose output is shaped like its input, or `critic`, which gives one score a burst.
    """

    def __init__(self, build: BuildPart, features: int, role: str) -> None:
        super().__init__()
        how = f"the {role} must be a class or a function that takes the values a token and returns an nn.Module"
        require(callable(build) and not isinstance(build, nn.Module), how)
        self.module, self.role = build(features), role
        require(isinstance(self.module, nn.Module), how)

    def forward(self, signal: Tensor) -> Tensor:
        with torch.autocast(signal.device.type, enabled=False):
            output = self.module(signal.float())
        wanted = signal.shape if self.role == "suppressor" else signal.shape[:1]
        require(
            isinstance(output, Tensor) and output.is_floating_point() and output.shape == wanted,
            f"the {self.role} must turn a signal of shape {tuple(signal.shape)} into a real tensor of shape "
            f"{tuple(wanted)}",
        )
        return output.float()


def added_loss_of(loss: AddedLoss, signals: Signals) -> Tensor:
    """The user's loss, checked to be one number that training can lower."""
    value = loss(signals)
    require(isinstance(value, Tensor) and value.ndim == 0, "the added loss must return a tensor with one number")
    require(value.requires_grad, "the added loss has no gradient; compute it with torch from signals that are trained")
    return value

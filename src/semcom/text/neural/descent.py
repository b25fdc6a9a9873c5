"""One step of gradient descent, shared among ranks."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.optim import Optimizer

from semcom.training.ranks import Part

_MAX_GRADIENT_NORM = 1.0  # The usual clip for transformers.


def learning_parameters(optimisers: Sequence[Optimizer]) -> list[Tensor]:
    """The optimisers' parameters that are not frozen."""
    return [p for each in optimisers for group in each.param_groups for p in group["params"] if p.requires_grad]


def descend(loss: Tensor, optimisers: Sequence[Optimizer], part: Part) -> None:
    """Lower `loss`, the mean over this rank's `part` of a batch, by moving these optimisers' parameters alone."""
    if not (parameters := learning_parameters(optimisers)):
        return
    loss.backward(inputs=parameters)
    part.average(parameters)
    nn.utils.clip_grad_norm_(parameters, _MAX_GRADIENT_NORM)
    for optimiser in optimisers:
        optimiser.step()
        optimiser.zero_grad()

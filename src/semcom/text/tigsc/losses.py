"""The losses of Ti-GSC. `sent` is the paper's X, and `suppressed` its Y bar."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn

Score = Callable[[Tensor], Tensor]


def cross_entropy(logits: Tensor, ids: Tensor) -> Tensor:
    """Eq. 2, in nats a token."""
    return F.cross_entropy(logits.flatten(0, 1).float(), ids.flatten())


def adversarial(critic: Score, suppressed: Tensor) -> Tensor:
    """Eq. 6, as in the standard WGAN."""
    return -critic(suppressed).mean()


def critic_loss(critic: Score, sent: Tensor, suppressed: Tensor, penalty_weight: float, generator: Generator) -> Tensor:
    """Eq. 7, as in the standard WGAN-GP: the penalty is taken between the two signals."""
    sent, suppressed = sent.detach(), suppressed.detach()
    share = torch.rand(len(sent), 1, 1, generator=generator).to(sent.device)
    between = torch.lerp(suppressed, sent, share).requires_grad_()
    (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    penalty = (slope.flatten(1).norm(dim=1) - 1).square().mean()
    return critic(suppressed).mean() - critic(sent).mean() + penalty_weight * penalty


def syntactic(sent: Tensor, suppressed: Tensor) -> Tensor:
    """Eq. 9. The target is detached, or the encoder could lower the loss by collapsing it."""
    return F.mse_loss(suppressed, sent.detach())


def semantic(f: nn.Module, sent: Tensor, suppressed: Tensor) -> Tensor:
    """Eq. 10. It does not train `f`, which could lower it by becoming constant."""
    with torch.no_grad():
        target = f(sent)
    frozen = {name: parameter.detach() for name, parameter in f.named_parameters()}
    return F.mse_loss(torch.func.functional_call(f, frozen, suppressed).float(), target.float())


def nmse(sent: Tensor, suppressed: Tensor) -> Tensor:
    """Eq. 14: a measure only."""
    return ((sent - suppressed).square().sum() / sent.square().sum()).detach()

"""The losses of Ti-GSC. `sent` is the paper's X, and `suppressed` its Y bar."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Score = Callable[[Tensor], Tensor]
_ROWS = 512  # Tokens whose logits are held at once on a CPU, so that they stay in its cache.


def cross_entropy(states: Tensor, weight: Tensor, bias: Tensor, ids: Tensor) -> Tensor:
    """Eq. 2 of the logits `states @ weight.T + bias`, in nats a token."""
    return _CrossEntropy.apply(states.flatten(0, 1), weight, bias, ids.flatten())


class _CrossEntropy(torch.autograd.Function):
    """Takes a few rows of logits at a time, and finds the gradients while they are in the cache."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, bias: Tensor, ids: Tensor) -> Tensor:
        kind = states.device.type
        narrow = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else weight.dtype
        total, to_states = bias.new_zeros(()), []
        to_weight, to_bias = torch.zeros_like(weight), torch.zeros_like(bias)
        with torch.autocast(kind, enabled=False):
            weight, bias = weight.to(narrow), bias.to(narrow)
            rows = _ROWS if states.is_cpu else len(ids)
            for x, target in zip(states.to(narrow).split(rows), ids.split(rows), strict=True):
                slope = F.linear(x, weight, bias).softmax(1)
                right = torch.arange(len(x), device=x.device), target
                total -= slope[right].to(total).clamp_min(1e-37).log().sum()
                # p - 1 is taken as minus the other shares' sum, since bf16 cannot tell 0.999 from 1.
                slope[right] = 0
                slope[right] = -slope.sum(1)
                to_states.append(slope @ weight)
                to_weight += slope.T @ x
                to_bias += slope.sum(0)
        ctx.save_for_backward(torch.cat(to_states).to(states), to_weight, to_bias)
        return total / len(ids)

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        scale = outer[0] / len(ctx.saved_tensors[0])
        return *(gradient * scale for gradient in ctx.saved_tensors), None


def adversarial(critic: Score, suppressed: Tensor) -> Tensor:
    """Eq. 6, as in the standard WGAN: minus the critic's mean score of the suppressed signals."""
    return -critic(suppressed).mean()


def critic_loss(critic: Score, sent: Tensor, suppressed: Tensor, penalty_weight: float, blend: Tensor) -> Tensor:
    """Eq. 7, as in the standard WGAN-GP: `E[D(suppressed)] - E[D(sent)] + penalty_weight × E[(|∇D(between)| - 1)²]`.

    `blend`, (batch,), places each `between` on the line from the suppressed signal, at 0, to the sent one, at 1.
    """
    sent, suppressed = sent.detach(), suppressed.detach()
    between = torch.lerp(suppressed, sent, blend[:, None, None]).requires_grad_()
    (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    penalty = (slope.flatten(1).norm(dim=1) - 1).square().mean()
    return critic(suppressed).mean() - critic(sent).mean() + penalty_weight * penalty


def syntactic(sent: Tensor, suppressed: Tensor) -> Tensor:
    """Eq. 9, `E[(suppressed - sent)²]`. The target is detached, so that it does not move to meet the estimate."""
    return F.mse_loss(suppressed, sent.detach())


def semantic(f: nn.Module, sent: Tensor, suppressed: Tensor) -> Tensor:
    """Eq. 10, `E[(f(suppressed) - f(sent))²]`. It does not train `f`, which could lower it by becoming constant."""
    with torch.no_grad():
        target = f(sent)
    frozen = {name: parameter.detach() for name, parameter in f.named_parameters()}
    return F.mse_loss(torch.func.functional_call(f, frozen, suppressed).float(), target.float())


def nmse(sent: Tensor, suppressed: Tensor) -> Tensor:
    """Eq. 14, the normalised mean squared error. It is logged, and never descended."""
    return token_nmse(sent, suppressed).mean()


def token_nmse(sent: Tensor, suppressed: Tensor) -> Tensor:
    """Each token's part in Eq. 14, (batch, tokens)."""
    return ((sent - suppressed).square().mean(-1) / sent.square().mean()).detach()

"""One training step under each scheme: the autoencoder alone, JOT and AOT."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from semcom.text.neural.descent import descend, learning_parameters
from semcom.text.tigsc import losses
from semcom.text.tigsc.config import GanConfig
from semcom.text.tigsc.critic import Critic
from semcom.text.tigsc.model import Batch, Model
from semcom.text.tigsc.own_parts import AddedLoss, BuildPart, OwnPart, Signals, added_loss_of
from semcom.training.device import mixed_precision

Figures = dict[str, Tensor]
"""Losses and measures for the log, by name."""


def _adam(
    parameters: Iterable[Tensor], rate: float, betas: tuple[float, float] = (0.9, 0.999), weight_decay: float = 0.0
) -> Optimizer:
    """A user's module may have no parameters, or complex ones, which the fused kernel does not take."""
    group = list(parameters)
    fused = all(each.is_floating_point() for each in group)
    return Adam([{"params": group}], rate, betas, weight_decay=weight_decay, fused=fused)


def autoencoder_optimiser(model: Model) -> Optimizer:
    """Adam for the encoder and the decoder."""
    parameters = [*model.encoder.parameters(), *model.decoder.parameters()]
    return _adam(parameters, model.config.learning_rate, weight_decay=model.config.weight_decay)


@dataclass(frozen=True)
class Gan:
    """A model, its critic, and an optimiser for each of the three parts."""

    model: Model
    critic: nn.Module
    config: GanConfig
    for_autoencoder: Optimizer
    for_suppressor: Optimizer
    for_critic: Optimizer

    @classmethod
    def around(cls, model: Model, config: GanConfig, own_critic: BuildPart | None = None) -> Gan:
        """Make the critic and the optimisers, and freeze the autoencoder if `config` says so."""
        features = 2 * model.symbols_per_token
        critic = Critic(features, config) if own_critic is None else OwnPart(own_critic, features, "critic")
        critic.to(model.device)
        for part in (model.encoder, model.decoder):
            part.requires_grad_(not config.freeze_autoencoder)
        return cls(
            model,
            critic,
            config,
            autoencoder_optimiser(model),
            _adam(model.suppressor.parameters(), config.gan_learning_rate),
            _adam(critic.parameters(), config.gan_learning_rate, betas=(0.5, 0.9)),
        )


def _text_loss(
    model: Model, batch: Batch, suppressed: Tensor, weight: float, added: AddedLoss | None
) -> tuple[Tensor, Figures]:
    """Eq. 2 times `weight`, and the user's added loss, which goes wherever Eq. 2 does."""
    with mixed_precision(batch.ids.device):
        cross_entropy = model.cross_entropy(suppressed, batch.ids)
    figures = {"cross_entropy": cross_entropy, "nmse": losses.nmse(batch.sent, suppressed)}
    if added is None:
        return weight * cross_entropy, figures
    figures["added"] = added_loss_of(added, Signals(batch.sent, batch.received, suppressed, batch.ids))
    return weight * cross_entropy + figures["added"], figures


def cross_entropy_step(
    model: Model, optimisers: Sequence[Optimizer], batch: Batch, added: AddedLoss | None = None
) -> Figures:
    """Algorithm 3, which is also all of `deepsc`'s training: the whole model descends Eq. 2."""
    with mixed_precision(batch.ids.device):
        suppressed = model.suppressor(batch.received)
    loss, figures = _text_loss(model, batch, suppressed, 1.0, added)
    descend(loss, optimisers, batch.part)
    return figures


def critic_step(gan: Gan, batch: Batch, suppressed: Tensor) -> Figures:
    """The critic alone descends Eq. 7, in fp32 for the sake of the penalty's second derivative."""
    loss = losses.critic_loss(gan.critic, batch.sent, suppressed, gan.config.penalty_weight, batch.blend)
    descend(loss, [gan.for_critic], batch.part)
    return {"critic": loss}


def suppression_loss(gan: Gan, batch: Batch, adversarial_weight: float) -> tuple[Tensor, Tensor, Figures]:
    """What Algorithms 1 and 2 share: suppress, update the critic, and weigh Eq. 6, 9 and 10.

    Returns the suppressed signal, the weighted sum, and each term before its weight.
    """
    with mixed_precision(batch.ids.device):
        suppressed = gan.model.suppressor(batch.received)
        semantic = losses.semantic(gan.model.decoder.channel_decoder, batch.sent, suppressed)
    figures = critic_step(gan, batch, suppressed)
    adversarial = losses.adversarial(gan.critic, suppressed)
    syntactic = losses.syntactic(batch.sent, suppressed)
    distortion = gan.config.syntactic_weight * syntactic + gan.config.semantic_weight * semantic
    figures |= {"adversarial": adversarial, "syntactic": syntactic, "semantic": semantic}
    return suppressed, adversarial_weight * adversarial + distortion, figures


def joint_step(gan: Gan, batch: Batch, added: AddedLoss | None = None) -> Figures:
    """Algorithm 1: the critic descends Eq. 7, then the autoencoder and the suppressor descend Eq. 12."""
    config = gan.config
    suppressed, suppression, figures = suppression_loss(gan, batch, config.adversarial_weight)
    loss, text_figures = _text_loss(gan.model, batch, suppressed, config.cross_entropy_weight, added)
    if config.suppression_trains_encoder or config.freeze_autoencoder:
        loss = loss + suppression
    elif parameters := learning_parameters([gan.for_suppressor]):
        # Detaching their target does not keep these terms from the encoder: they reach it through the received
        # signal, and are lowest if it sends a constant. So their gradient is taken for the suppressor alone.
        suppression.backward(inputs=parameters, retain_graph=True)
    descend(loss, [gan.for_autoencoder, gan.for_suppressor], batch.part)
    return text_figures | figures


def suppressor_step(gan: Gan, batch: Batch) -> Figures:
    """Algorithm 2: the critic and then the suppressor learn, and the autoencoder stays as it is."""
    apart = batch._replace(received=batch.received.detach())
    _, loss, figures = suppression_loss(gan, apart, gan.config.aot_adversarial_weight)
    descend(loss, [gan.for_suppressor], batch.part)
    return figures


def gan_step(gan: Gan, number: int, batch: Batch, added: AddedLoss | None = None) -> Figures:
    """Batch `number`, from 1, under the configured scheme. With AOT this is Algorithm 4."""
    if gan.config.scheme == "aot" and number % gan.config.alternate_every == 0:
        figures = suppressor_step(gan, batch)
        return cross_entropy_step(gan.model, [gan.for_autoencoder, gan.for_suppressor], batch, added) | figures
    return joint_step(gan, batch, added)

"""The convolutional critic of the WGAN-GP."""

from torch import Tensor, nn

from semcom.text.tigsc.config import GanConfig


class Critic(nn.Module):
    """Maps signals, (batch, tokens, features), to scores, (batch,): higher for sent ones than for suppressed ones."""

    def __init__(self, features: int, config: GanConfig) -> None:
        super().__init__()
        width = config.critic_width
        layers: list[nn.Module] = []
        for inputs in (features, width, width, width):
            norm = nn.BatchNorm1d(width) if config.critic_norm == "batch" else nn.GroupNorm(1, width)
            layers += [nn.Conv1d(inputs, width, 3, 2, 1), norm, nn.LeakyReLU(0.2)]
        self.layers = nn.Sequential(*layers, nn.Conv1d(width, 1, 3, padding=1))

    def forward(self, signal: Tensor) -> Tensor:
        return self.layers(signal.transpose(1, 2)).mean((1, 2))

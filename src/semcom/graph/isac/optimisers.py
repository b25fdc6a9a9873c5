"""The optimiser that each side uses."""

import torch
from torch import nn

from semcom.graph.options import IsacConfig


def optimiser_for(module: nn.Module, config: IsacConfig) -> torch.optim.Optimizer:
    """Plain SGD, as in the paper, or Adam."""
    if config.optimiser == "sgd":
        return torch.optim.SGD(module.parameters(), config.learning_rate)
    return torch.optim.AdamW(module.parameters(), config.learning_rate, weight_decay=0, fused=True)

"""Choosing the device, and the precision that suits it."""

import os

import torch

from semcom.errors import SemcomError
from semcom.settings import check_setting


def pick_device(name: str = "auto") -> torch.device:
    """The torch device called `name`. `auto` is CUDA where it is present, and under `torchrun` a card for each rank.

    >>> pick_device("cpu")
    device(type='cpu')
    """
    check_setting("device", name, str | torch.device)
    if name == "auto":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if torch.cuda.is_available() else "cpu"
    try:
        probe = torch.zeros(1, device=name)
        probe.item()  # Some devices, such as meta, hold no values.
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SemcomError(f"cannot use device {name!r}: {str(error).splitlines()[0]}") from None
    return probe.device


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies bf16 itself. Where it is emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device) -> torch.autocast:
    """A context in which matrix products run in bf16, if the device has it."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device))

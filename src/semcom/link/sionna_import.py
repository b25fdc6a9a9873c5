"""Importing Sionna."""

import random
from functools import cache
from typing import Any

import numpy as np
import torch


@cache
def phy() -> Any:
    """`sionna.phy`. It takes seconds to import, and reseeds the global generators as it does."""
    states = random.getstate(), np.random.get_state()
    with torch.random.fork_rng():
        import sionna.phy
    random.setstate(states[0])
    np.random.set_state(states[1])
    return sionna.phy

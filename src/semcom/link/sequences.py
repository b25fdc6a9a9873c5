"""Known sequences that both ends derive from a key."""

import hashlib

import numpy as np
from numpy.typing import NDArray


def keyed_bytes(key: bytes, count: int) -> NDArray[np.uint8]:
    """The first `count` bytes of SHAKE-128 of `key`."""
    return np.frombuffer(hashlib.shake_128(key).digest(count), np.uint8)


def qpsk(key: bytes, count: int) -> NDArray[np.complex64]:
    """Pseudo-random symbols of power 1: SHAKE-128 of `key`, and the two low bits of each byte as quarter turns."""
    return np.array([1, 1j, -1, -1j], np.complex64)[keyed_bytes(key, count) & 3]

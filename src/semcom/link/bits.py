"""Lines as checked blocks of bits: what a source code gives to any channel code or modem."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint8]
"""An array of 0s and 1s."""


class PriorKind(IntEnum):
    """The kinds of prior, as two bits of the signal name them."""

    SHIPPED = 0
    TRAINED = 1
    PRETRAINED = 2
    PRETRAINED_WITH_EXAMPLES = 3


_SENT_WITH = {
    PriorKind.SHIPPED: "the shipped prior, without --pretrained",
    PriorKind.TRAINED: "the language model of a trained folder, as --system DIR+exact",
    PriorKind.PRETRAINED: "--pretrained, without --examples",
    PriorKind.PRETRAINED_WITH_EXAMPLES: "--pretrained and --examples",
}


class PriorIdentity(NamedTuple):
    """Tells one prior from any other."""

    kind: PriorKind
    digest: str
    """A hash of all that its probabilities depend on."""


class SourceCode(Protocol):
    """A lossless code for lines of text."""

    @property
    def identity(self) -> PriorIdentity:
        """The prior that both ends must share."""

    def compress(self, lines: Sequence[str]) -> list[Bits]:
        """Each line's bits. The last is always 1, so any number of zeros may be added to fill a block.

        Raises `CannotCarry` for lines that cannot be sent as written.
        """

    def expand(self, payloads: Sequence[Bits]) -> list[str | None]:
        """The line that each payload holds. It is None if the bits, less any zeros at their end, are no line's."""


@dataclass(frozen=True)
class Check:
    """Bits that follow a payload, and show both that it is whole and which prior compressed it.

    They are a hash of the payload, XOR a tag of the prior. Unlike a CRC, the hash has no structure that a channel
    code's errors could share, so each wrong payload that a receiver tries passes with probability `2^-bits`.

    >>> check = Check(19, PriorIdentity(PriorKind.SHIPPED, "5f3a"))
    >>> block = check.seal(np.array([1, 0, 1], np.uint8))
    >>> check.holds(np.stack([block, 1 - block])).tolist()
    [True, False]
    """

    bits: int
    """From 3 to 62."""
    identity: PriorIdentity

    @property
    def tag(self) -> int:
        """The prior's kind in the two lowest bits, and above them the hash of its digest."""
        return self._hash(self.identity.digest.encode()) & ~3 | self.identity.kind

    def seal(self, payload: Bits) -> Bits:
        """The payload, then its check with the highest bit first."""
        check = self._payload_hashes(payload[None])[0] ^ self.tag
        return np.append(payload, (check >> np.arange(self.bits)[::-1] & 1).astype(np.uint8))

    def holds(self, blocks: Bits) -> NDArray[np.bool_]:
        """For each of (candidates, bits), whether `seal` could have made it."""
        return self._tags(blocks) == self.tag

    def mismatch(self, block: Bits) -> str:
        """Why a block fails its check, given that the channel code leaves no doubt that it arrived whole."""
        kind = PriorKind(int(self._tags(block[None])[0]) & 3)
        other = ", but not the same as here" if kind == self.identity.kind else ""
        return f"it was sent with {_SENT_WITH[kind]}{other}; give both ends the same prior"

    def _tags(self, blocks: Bits) -> NDArray[np.int64]:
        checks = blocks[:, -self.bits :] @ (1 << np.arange(self.bits)[::-1])
        return checks ^ self._payload_hashes(blocks[:, : -self.bits])

    def _payload_hashes(self, payloads: Bits) -> NDArray[np.int64]:
        """Of the number of bits, in four bytes, and then the bits, packed with the first as the highest."""
        length = payloads.shape[1].to_bytes(4, "big")
        return np.array([self._hash(length + row.tobytes()) for row in np.packbits(payloads, 1)], np.int64)

    def _hash(self, data: bytes) -> int:
        """The first `bits` bits of SHAKE-128."""
        return int.from_bytes(hashlib.shake_128(data).digest(8), "big") >> (64 - self.bits)

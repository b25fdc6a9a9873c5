"""The signal's format, version 1: from a line's bits to blocks, to tones and to samples. See docs/tones-format.md."""

import hashlib
import math
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.link.bits import Bits, Check
from semcom.radio.tones.trellis import BITS_PER_SYMBOL, TONES, encode

VERSION = 1
CARRIER_HZ = 1500.0
"""The middle tone, when the signal is sound."""
MIDDLE_TONE = TONES // 2
PILOTS = 12
"""Known tones in each block. They alone tell its start, frequency, mode and length."""
CHECK_BITS = 32
FULL_SYMBOLS = 200
"""The coded symbols of the longest block."""
FULL_PAYLOAD_BITS = BITS_PER_SYMBOL * FULL_SYMBOLS - CHECK_BITS
MAX_BLOCKS = 64
MAX_LINE_BITS = MAX_BLOCKS * FULL_PAYLOAD_BITS
GAP_SYMBOLS = 1.5
"""The silence after a line. The half keeps one line's symbols from lining up with the next one's."""
GLIDE_SYMBOLS = 0.05
"""The frequency moves from one tone to the next over this long. It costs 0.04 dB. After a sudden jump, the envelope
of the sound would overshoot by up to 1.9 dB in an SSB transmitter."""
RAMP_SYMBOLS = 0.1
"""A line's amplitude rises and falls over this long, so that it makes no click."""


class Mode(NamedTuple):
    """A speed. Tones lie one symbol rate apart, so the speed sets the bandwidth too."""

    bandwidth_hz: int
    """The width of the channel that it fits."""
    baud: int


WIDE, NARROW = Mode(2400, 20), Mode(500, 4)
MODES = (WIDE, NARROW)


class Shape(NamedTuple):
    """What a block's pilots say of it."""

    role: Literal["only", "first", "middle", "last"]
    """Its place among the blocks of its line."""
    coded: int
    """Its symbols, less the pilots."""

    @property
    def symbols(self) -> int:
        """Its symbols, pilots included."""
        return self.coded + PILOTS

    @property
    def payload_bits(self) -> int:
        """The line's bits that it has room for."""
        return BITS_PER_SYMBOL * self.coded - CHECK_BITS

    @property
    def opens(self) -> bool:
        """Whether it starts a line."""
        return self.role in ("only", "first")

    @property
    def closes(self) -> bool:
        """Whether it ends a line."""
        return self.role in ("only", "last")


SHAPES = (
    *(Shape("only", coded) for coded in (*range(16, 100, 2), *range(100, FULL_SYMBOLS + 1, 4))),
    Shape("first", FULL_SYMBOLS),
    Shape("middle", FULL_SYMBOLS),
    *(Shape("last", coded) for coded in range(20, FULL_SYMBOLS + 1, 20)),
)


class Layout(NamedTuple):
    """Where a block's symbols go. A slot is a symbol period, counted from the block's start."""

    pilot_slots: NDArray[np.int64]
    coded_slots: NDArray[np.int64]
    """The slot of each coded symbol: the interleaver."""
    offsets: NDArray[np.int64]
    """For each slot, what is added to its symbol, modulo 101, to give its tone. A pilot's symbol is 0."""

    @property
    def pilots(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The pilots' slots and tones, as an index into (slots, 101)."""
        return self.pilot_slots, self.offsets[self.pilot_slots]


@cache
def layout(shape: Shape) -> Layout:
    """The pilots, interleaver and scrambler of a shape. The version is in the scrambler's key.

    >>> layout(Shape("only", 16)).pilot_slots.tolist()
    [1, 3, 5, 8, 10, 12, 15, 17, 19, 22, 24, 26]
    """
    pilot_slots = (2 * np.arange(PILOTS) + 1) * shape.symbols // (2 * PILOTS)
    key = f"semcom tones {VERSION} {shape.role} {shape.coded}".encode()
    offsets = np.frombuffer(hashlib.shake_128(key).digest(2 * shape.symbols), ">u2").astype(np.int64) % TONES
    order = np.arange(shape.coded) * _stride(shape.coded) % shape.coded
    return Layout(pilot_slots, np.delete(np.arange(shape.symbols), pilot_slots)[order], offsets)


def _stride(count: int) -> int:
    """The interleaver's step. It puts any eight neighbours in the code as far apart in time as a step can."""

    def spread(stride: int) -> int:
        return min(min(lag * stride % count, -lag * stride % count) for lag in range(1, 8))

    return max((stride for stride in range(1, count) if math.gcd(stride, count) == 1), key=spread)


def line_tones(bits: Bits, check: Check) -> NDArray[np.uint8]:
    """The tones, from 0 to 100, of a line of 1 to `MAX_LINE_BITS` bits. `check` has `CHECK_BITS` bits."""
    payloads = np.split(bits, range(FULL_PAYLOAD_BITS, len(bits), FULL_PAYLOAD_BITS))
    roles = ["only"] if len(payloads) == 1 else ["first", *["middle"] * (len(payloads) - 2), "last"]
    tones, link = [], bits[:0]
    for payload, role in zip(payloads, roles, strict=True):
        shape = next(shape for shape in SHAPES if shape.role == role and shape.payload_bits >= len(payload))
        # A block's check also covers the check before it, so blocks of different lines cannot be joined.
        block = check.seal(np.concatenate([link, np.pad(payload, (0, shape.payload_bits - len(payload)))]))[len(link) :]
        tones.append(block_tones(block, shape))
        link = block[-CHECK_BITS:]
    return np.concatenate(tones)


def block_tones(block: Bits, shape: Shape) -> NDArray[np.uint8]:
    """The tone of each slot, for a block's payload and check."""
    places = layout(shape)
    symbols = np.zeros(shape.symbols, np.int64)
    symbols[places.coded_slots] = encode(block)
    return ((symbols + places.offsets) % TONES).astype(np.uint8)


def modulate(tones: NDArray[np.uint8], mode: Mode, sample_rate: float) -> NDArray[np.complex64]:
    """Continuous-phase FSK of amplitude 1 around 0 Hz, and the gap that follows it. `sample_rate` is in Hz.

    >>> samples = modulate(np.array([50, 100, 0], np.uint8), WIDE, 4000)
    >>> len(samples), bool(abs(samples[301] - 1j) < 1e-6)
    (900, True)
    """
    period = sample_rate / mode.baud
    samples = np.zeros(math.ceil((len(tones) + GAP_SYMBOLS) * period), np.complex64)
    numbers = (np.pad(tones, 1, "edge").astype(np.int64) - MIDDLE_TONE).tolist()
    for slot, (before, number, after) in enumerate(zip(numbers, numbers[1:], numbers[2:], strict=False)):
        first, end = math.ceil(slot * period), math.ceil((slot + 1) * period)
        time = np.arange(first, end) / period - slot  # In symbols.
        # Each tone makes a whole number of cycles in a symbol, and a glide leaves the phase as a jump would.
        cycles = number * time + (number - before) * _glide(time) + (after - number) * _glide(1 - time)
        samples[first:end] = np.exp(2j * np.pi * cycles)
        if slot in (0, len(tones) - 1):
            from_edge = np.minimum(slot + time, len(tones) - slot - time)
            samples[first:end] *= np.sin(np.pi / 2 * np.minimum(from_edge / RAMP_SYMBOLS, 1)) ** 2
    return samples


def _glide(distance: NDArray[np.float64]) -> NDArray[np.float64]:
    """The cycles by which a raised-cosine step of one tone leads a sudden one, this many symbols from the boundary."""
    share = np.minimum(distance / GLIDE_SYMBOLS, 0.5)
    return GLIDE_SYMBOLS * (0.25 - share / 2 - np.cos(np.pi * share) / (2 * np.pi))

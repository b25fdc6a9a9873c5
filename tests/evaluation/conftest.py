import numpy as np
import pytest

import semcom


class Repeater:
    """One BPSK symbol says whether a line is "yes sir" or "no sir". An answer is verified if it is at least `sure`."""

    def __init__(self, sure=None, symbols=1):
        self.sure, self.symbols = sure, symbols

    def transmit(self, messages):
        return [np.full(self.symbols, 1.0 if line.startswith("yes") else -1.0) for line in messages]

    def receive(self, observations):
        sums = [sum(float(each.samples.real.sum()) for each in (seen, *seen.repeats)) for seen in observations]
        return [
            semcom.Decoded("yes sir" if y > 0 else "no sir", verified=None if self.sure is None else y >= self.sure)
            for y in sums
        ]


@pytest.fixture(scope="session")
def one_bit():
    """Makes a system whose error rates follow from the normal distribution."""

    def make(name="one-bit", sure=None, symbols=1, **fields):
        return semcom.System(name, Repeater(sure, symbols), Repeater(sure), **fields)

    return make

"""A system and a channel of your own. From this folder:

semcom check --system own_system:system
semcom eval --system own_system:system lm-map --channel own_system:Impulsive --data FILE
"""

import numpy as np
import torch

import semcom


class Bpsk:
    """One pilot, then a symbol for each bit of the line's UTF-8."""

    def transmit(self, messages):
        bits = [np.unpackbits(np.frombuffer(message.encode(), np.uint8)) for message in messages]
        return [np.append(1, 1.0 - 2 * row) for row in bits]

    def receive(self, observations):
        ys = [observation.samples.numpy() for observation in observations]
        data = [np.packbits((y[1:] * y[0].conj()).real < 0).tobytes() for y in ys]
        return [semcom.Decoded(row.decode(errors="replace")) for row in data]


system = semcom.System("bpsk", Bpsk(), Bpsk())


class Impulsive:
    """Rayleigh fading, and a strong click on one symbol in a hundred."""

    name = "impulsive"

    def __call__(self, x, snr_db, generator):
        arrival = semcom.Rayleigh()(x, snr_db, generator)
        clicks = torch.rand(x.shape, generator=generator) < 0.01
        return arrival._replace(y=arrival.y + 3 * clicks * semcom.complex_normal(x.shape, generator))

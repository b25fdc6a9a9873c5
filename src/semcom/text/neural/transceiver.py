"""A trained neural codec as a transmitter and a receiver."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from semcom.errors import CannotCarry, require
from semcom.link.channels.block_fading import complex_normal
from semcom.link.simulation import by_length, seeded
from semcom.link.system import Decoded, Observation, System
from semcom.settings import check_setting
from semcom.text.neural.signals import TrainingLink
from semcom.text.tokens import Tokens, line_faults
from semcom.training.folder import fingerprint, unpacking

_MAX_BYTES = 1 << 16  # Past this a line is refused without being tokenised.
# The test of a clean link. 6 dB below 30 dB was enough that no disaster message that passed it then failed at 30 dB.
_CLEAN_SNR_DB, _NOISE_DRAWS = 24.0, 2


class Network(Protocol):
    """What a transceiver needs of a model. Its inputs and outputs are on the CPU, wherever its weights are."""

    @property
    def link(self) -> TrainingLink: ...

    @property
    def pilots(self) -> int: ...

    @property
    def symbols_per_token(self) -> int: ...

    def send(self, ids: Tensor) -> Tensor:
        """Tokens, (batch, tokens), to bursts of unit power, (batch, symbols)."""

    def recover(self, y: Tensor, h: Tensor | None) -> Tensor:
        """Received bursts, and each symbol's gain if it was given, both complex128, to tokens."""


def load_weights(network: nn.Module, weights: Mapping[str, Tensor]) -> None:
    """Give the network these stored weights, which must all be numbers. It belongs inside `unpacking`."""
    require(all(tensor.isfinite().all() for tensor in weights.values()), "a weight is NaN or infinite")
    network.load_state_dict(weights)


def neural_system(
    folder: Path, config: Mapping[str, Any], network: Network, tokens: Tokens, encoder: Sequence[Tensor]
) -> System:
    """The system of a trained folder, from its config, model and tokens, and the encoder's tensors as stored."""
    with unpacking(folder):
        check_setting("alphabet", config["alphabet"], str)
        check_setting("longest", config["longest"], int)
        require(0 < config["longest"] <= network.link.config.max_tokens, "longest must be from 1 to max_tokens")
    ends = Transceiver(network, tokens, frozenset(config["alphabet"]), config["longest"])
    return System(
        config["system"],
        ends,
        ends,
        network.link.side_information,
        codebook=fingerprint(repr(tokens.pieces), str(network.pilots), *encoder),
        sends_length=ends.sends_length,
        clean_link_faults=ends.clean_link_faults,
    )


@dataclass(frozen=True)
class Transceiver:
    """Both ends, and what they know beforehand. The receiver gives no confidence."""

    network: Network
    tokens: Tokens
    alphabet: frozenset[str]
    longest: int
    """The most tokens in a line."""

    @torch.no_grad()
    def transmit(self, messages: Sequence[str]) -> list[Tensor]:
        """A burst for each message. Raises `CannotCarry` for those that are too long or outside the alphabet."""
        rows, faults = self._encode(messages)
        if faults:
            raise CannotCarry(faults)
        return by_length(
            rows,
            lambda row: len(row) * self.network.symbols_per_token,
            lambda batch: self.network.send(torch.from_numpy(np.stack(batch)).long()),
        )

    def _encode(self, messages: Sequence[str]) -> tuple[list[NDArray[np.int32]], dict[int, str]]:
        faults = line_faults(messages, _MAX_BYTES, self.alphabet)
        rows = self.tokens.encode("" if i in faults else message for i, message in enumerate(messages)).rows()
        for i, row in enumerate(rows):
            if len(row) > self.longest:
                faults[i] = f"is too long: {len(row):,} tokens, where this system carries {self.longest}"
        return rows, faults

    @torch.inference_mode()
    def receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        """The likeliest line for each burst."""
        return by_length(observations, lambda seen: len(seen.samples), self._receive_batch)

    def _receive_batch(self, batch: list[Observation]) -> list[Decoded]:
        # Doubles, so that the power of very faint or very strong samples neither vanishes nor overflows.
        y = torch.stack([seen.samples for seen in batch]).to("cpu", torch.complex128)
        gains = [seen.gains for seen in batch if seen.gains is not None] if self.network.link.config.csi else []
        h = torch.stack(gains).to("cpu", torch.complex128) if gains else None
        return [Decoded(self.tokens.decode(ids)) for ids in self.network.recover(y, h).tolist()]

    def clean_link_faults(self, messages: Sequence[str]) -> dict[int, str]:
        """By position, what each message turns into if it does not survive a clean link, whose gain is 1.

        A line must arrive without noise, and with each of a few fixed draws of faint noise, since one that lies
        at a decision boundary is changed by any real link. Messages that `transmit` refuses are passed over.
        """
        refused = self._encode(messages)[1]
        carried = [i for i in range(len(messages)) if i not in refused]
        bursts = dict(zip(carried, self.transmit([messages[i] for i in carried]), strict=True))
        shape = (_NOISE_DRAWS, self.network.pilots + self.longest * self.network.symbols_per_token)
        draws = complex_normal(shape, seeded(0)) * 10 ** (-_CLEAN_SNR_DB / 20)
        faults = {}
        for noise in (torch.zeros_like(draws[0]), *draws, *-draws):  # Of n and -n, one points toward the boundary.
            answers = self.receive([Observation(x + noise[: len(x)], h=1.0) for x in bursts.values()])
            for i, answer in zip(list(bursts), answers, strict=True):
                if answer.text != messages[i]:
                    faults[i] = f"would arrive as {answer.text!r} even on a clean link"
                    del bursts[i]
        return faults

    def sends_length(self, symbols: int) -> bool:
        """Whether a burst of this many symbols is the pilots and a whole number of tokens."""
        tokens, rest = divmod(symbols - self.network.pilots, self.network.symbols_per_token)
        return 1 <= tokens <= self.longest and not rest

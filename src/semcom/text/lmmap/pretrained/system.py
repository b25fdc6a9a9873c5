"""`lm-map` with a pretrained model at both ends, as a system."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from torch import Tensor

from semcom.errors import SemcomError, require
from semcom.link.options import SystemOptions
from semcom.link.system import Decoded, Observation, Receiver, System
from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.config import MAX_VOCABULARY
from semcom.text.lmmap.pretrained.code import STANDARD_RATE, OwnFraming, PretrainedTransmitter, directions
from semcom.text.lmmap.system import Trained
from semcom.text.priors.counted import MESSAGES_FOLDER
from semcom.text.priors.pretrained.model import Predictor


def with_pretrained_search(ordinary: System, trained: Trained, predictor: Predictor, options: SystemOptions) -> System:
    """`ordinary`, the system of a `trained` `lm-map`, made to send in the model's tokens and to receive either kind."""
    size = len(predictor.vocabulary)
    if size > MAX_VOCABULARY:
        cause = f"{predictor.model.name}: has {size:,} tokens, and lm-map can send {MAX_VOCABULARY:,}; use lm-exact"
        return receive_only(ordinary, cause, options)
    rate = STANDARD_RATE if options.symbols_per_word is None else options.symbols_per_word
    own = OwnFraming.at_rate(rate, trained.framing)
    codebook = Codebook(directions(predictor, trained, own))
    receiver = _EitherKind(
        ordinary.receiver, PretrainedTransmitter(predictor, codebook, own, options.checksum), options.effort
    )
    return replace(
        ordinary,
        name=ordinary.name + " + examples" * predictor.has_examples,
        transmitter=receiver.transmitter,
        receiver=receiver,
        sends_length=lambda symbols: ordinary.sends_length(symbols) or receiver.is_own(symbols),
        needs=predictor.needs | ({} if rate == STANDARD_RATE else {"symbols_per_word": repr(float(rate))}),
        example_lines=tuple(options.examples or ()),
        trained_folders=(*ordinary.trained_folders, MESSAGES_FOLDER),
    )


def receive_only(ordinary: System, cause: str, options: SystemOptions) -> System:
    """`ordinary`, with a model that can give a second opinion, but for this `cause` cannot send."""
    require(options.symbols_per_word is None, cause)
    return replace(ordinary, transmitter=_Refusal(cause))


@dataclass(frozen=True)
class _Refusal:
    cause: str

    def transmit(self, messages: Sequence[str]) -> Sequence[Tensor]:
        raise SemcomError(self.cause)


@dataclass(frozen=True)
class _EitherKind:
    """Hands each burst to the receiver of its kind, which its length tells."""

    ordinary: Receiver
    transmitter: PretrainedTransmitter
    effort: float

    def is_own(self, symbols: int) -> bool:
        tokens = self.transmitter.framing.tokens(symbols)
        return tokens is not None and tokens <= self.transmitter.predictor.most_tokens

    def receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        kinds = [self.is_own(len(each.samples)) for each in observations]
        answers = {}
        for kind in set(kinds):
            chosen = [each for each, own in zip(observations, kinds, strict=True) if own == kind]
            answers[kind] = iter((self._own if kind else self.ordinary).receive(chosen))
        return [next(answers[kind]) for kind in kinds]

    @cached_property
    def _own(self) -> Receiver:
        from semcom.text.lmmap.pretrained.receiver import PretrainedReceiver

        sender = self.transmitter
        return PretrainedReceiver(sender.predictor, sender.codebook, sender.framing, self.effort)

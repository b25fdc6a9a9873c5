"""Taking messages across a channel, and building what the receiver may see."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice

import numpy as np
import torch
from torch import Generator, Tensor

from semcom.errors import SemcomError, require
from semcom.link.channels.block_fading import Arrival, Channel, complex_normal
from semcom.link.system import Decoded, Observation, SideInformation, System

MAX_SNR_DB = 200.0
_BATCH_LENGTH = 50_000  # About the most symbols, or other units of length, in one batch.
_TASK_ITEMS = 16  # A thread takes this many items at a time: few enough to share the work evenly.


def seeded(*key: int) -> Generator:
    """A generator whose stream is independent of that of any other key."""
    require(min(key) >= 0, f"a seed must be 0 or more, not {min(key)}")
    # SeedSequence pads with zeros, so (1,) and (1, 0) would be one key without the length.
    return Generator().manual_seed(int(np.random.SeedSequence((len(key), *key)).generate_state(1)[0]))


def chunks[T](items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Consecutive lists of up to `size` items."""
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def by_length[T, U](
    items: Sequence[T], length: Callable[[T], int], process: Callable[[list[T]], Iterable[U]]
) -> list[U]:
    """Process items in batches of one length, which need no padding, and return the outputs in the items' order."""
    groups = defaultdict(list)
    for i, item in enumerate(items):
        groups[length(item)].append(i)
    outputs: dict[int, U] = {}
    for size, group in groups.items():
        for batch in chunks(group, 1 + _BATCH_LENGTH // size):
            outputs.update(zip(batch, process([items[i] for i in batch]), strict=True))
    return [outputs[i] for i in range(len(items))]


def in_threads[T, U](process: Callable[[T], U], items: Sequence[T]) -> list[U]:
    """Process each item, on as many threads as torch uses. It pays where the work is in compiled loops."""
    threads = min(torch.get_num_threads(), len(items))
    if threads < 2:
        return list(map(process, items))
    with ThreadPoolExecutor(threads) as pool:
        tasks = chunks(items, min(_TASK_ITEMS, len(items) // threads))
        return list(chain.from_iterable(pool.map(lambda task: list(map(process, task)), tasks)))


def disclose(arrival: Arrival, declared: SideInformation, generator: Generator) -> tuple[Tensor | None, Tensor | None]:
    """The `h` and the noise variance that a receiver gets: each None unless it is declared."""
    h = arrival.h if declared.csi else None
    if h is not None and declared.csi_error:
        error = complex_normal((len(h),) + (1,) * (h.ndim - 1), generator)  # One error holds for a whole burst.
        h = h + math.sqrt(declared.csi_error) * error.to(h.device)
    return h, arrival.noise_variance if declared.noise_variance else None


def observe(
    bursts: Iterable[Tensor],
    channel: Channel,
    snr_db: float,
    *,
    declared: SideInformation = SideInformation(),
    seed: int = 0,
    start: int = 0,
) -> Iterator[Observation]:
    """Pass bursts through a channel, and yield what a receiver sees of each.

    Args:
        bursts: Complex, (symbols,) each, at mean power 1.
        snr_db: Es/N0.
        declared: What the receiver is told besides the samples.
        seed, start: A burst's fade depends only on the seed and its position, counted from `start`. So every system
            and every SNR meets the same fades.

    >>> from semcom import AWGN
    >>> (seen,) = observe([torch.ones(4) + 0j], AWGN(), 10, declared=SideInformation(noise_variance=True))
    >>> seen.samples.shape, seen.h, round(seen.noise_variance, 3)
    (torch.Size([4]), None, 0.1)
    """
    require(abs(snr_db) <= MAX_SNR_DB, f"the SNR must be within ±{MAX_SNR_DB:g} dB, not {snr_db}")
    for position, burst in enumerate(bursts, start):
        generator = seeded(seed, position)
        arrival = channel(burst[None], snr_db, generator)
        h, variance = disclose(arrival, declared, generator)
        gain = None if h is None else h[0] if h.ndim > 1 else complex(h[0])
        yield Observation(arrival.y[0], gain, None if variance is None else float(variance[0]))


def fade_db(observation: Observation) -> float:
    """The mean of |h|² over a burst whose gain was declared, in dB."""
    assert observation.gains is not None
    return 10 * math.log10(float(observation.gains.abs().square().mean()) + 1e-18)


def transmit(system: System, messages: Sequence[str], snr_db: float | None = None) -> list[Tensor]:
    """One burst for each message: complex, (symbols,).

    `snr_db` reaches only a transmitter that declares `transmitter_snr`. Raises `CannotCarry` if the system cannot
    send some messages as written.
    """
    require(not isinstance(messages, str), "messages must be a list of lines, not one string")
    told = {"snr_db": snr_db} if system.side_information.transmitter_snr else {}
    require(None not in told.values(), f"{system.name} needs to be told the SNR, which only a simulation does")
    made = system.transmitter.transmit(messages, **told)
    bursts = [torch.as_tensor(burst).detach().to("cpu", torch.complex64) for burst in made]
    require(len(bursts) == len(messages), f"{system.name}: {len(bursts)} bursts for {len(messages)} messages")
    require(
        all(burst.ndim == 1 and len(burst) and burst.sum().isfinite() for burst in bursts),
        f"{system.name}: a burst must be a non-empty, one-dimensional array of finite symbols",
    )
    return bursts


def receive(system: System, observations: Sequence[Observation]) -> list[Decoded]:
    """One answer for each observation.

    Raises `SemcomError` for a burst that holds NaN, has a length that the system never sends, or lacks side
    information that the system needs.
    """
    check_lengths(system, (len(observation.samples) for observation in observations))
    for number, observation in enumerate(observations, 1):
        _check_observation(system, number, observation)
    answers = list(system.receiver.receive(observations))
    require(
        len(answers) == len(observations) and all(isinstance(answer, Decoded) for answer in answers),
        f"{system.name}: a receiver must return one Decoded for each observation",
    )
    return answers


def check_lengths(system: System, lengths: Iterable[int], place: str = "") -> None:
    """Refuse bursts that `system` cannot have sent. `place` starts the message."""
    for number, length in enumerate(lengths, 1):
        if not system.sends_length(length):
            raise SemcomError(
                f"{place}burst {number} has {length:,} symbols, a length that {system.name} never sends; "
                "it is cut short, or another system made it"
            )


def _check_observation(system: System, number: int, observation: Observation) -> None:
    require(system.combines or not observation.repeats, f"{system.name} cannot combine several receptions")
    declared = system.side_information
    for seen in (observation, *observation.repeats):
        require(seen.samples.shape == observation.samples.shape, f"burst {number}: its receptions differ in length")
        require(np.isfinite(seen.samples.numpy(force=True)).all(), f"burst {number} holds NaN or infinite samples")
        if (declared.csi and seen.h is None) or (declared.noise_variance and seen.noise_variance is None):
            raise SemcomError(f"{system.name} needs side information ({declared}), which only a simulation gives")


def simulate(
    system: System, messages: Sequence[str], channel: Channel, snr_db: float, *, seed: int = 0
) -> list[Decoded]:
    """Transmit `messages`, pass them through `channel` at an Es/N0 of `snr_db`, and receive them.

    `seed` sets the fades and the noise. The receiver is told only what its system declares.

    >>> from semcom import Rayleigh, load_system
    >>> (answer,) = simulate(load_system("lm-exact"), ["Gate 233 in 2 minutes."], Rayleigh(), snr_db=12)
    >>> answer.text, answer.verified
    ('Gate 233 in 2 minutes.', True)
    """
    bursts = transmit(system, messages, snr_db)
    return receive(system, list(observe(bursts, channel, snr_db, declared=system.side_information, seed=seed)))

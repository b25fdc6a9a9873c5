"""Sharing work among the processes that `torchrun` starts. Outside `across_ranks`, a process works alone."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor

_PLACE = ContextVar("place", default=(0, 1))
_PATIENCE = timedelta(days=7)  # A rank may wait while another trains a whole model.


@contextmanager
def across_ranks() -> Iterator[None]:
    """Under `torchrun`, split text training and sweeps among its processes, each of which must make the same calls."""
    if starts := int(os.environ.get("WORLD_SIZE", "1")) > 1 and "RANK" in os.environ and not dist.is_initialized():
        dist.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo", timeout=_PATIENCE)
    with _placed(*((dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1))):
        yield
    if starts:
        dist.destroy_process_group()


@contextmanager
def _placed(rank: int, size: int) -> Iterator[None]:
    token = _PLACE.set((rank, size))
    try:
        yield
    finally:
        _PLACE.reset(token)


def rank() -> int:
    """This process's number, from 0."""
    return _PLACE.get()[0]


def size() -> int:
    """The number of processes that share the work."""
    return _PLACE.get()[1]


def leads() -> bool:
    """Whether this is the one process that writes and reports."""
    return rank() == 0


def own[T](items: Sequence[T]) -> Sequence[T]:
    """This rank's share of the items."""
    return items[rank() :: size()]


def gather(value: Any) -> list[Any]:
    """Every rank's value, once all have one. Values travel as JSON, so nothing is unpickled."""
    if size() == 1:
        return [value]
    text = bytearray(json.dumps(value).encode())
    longest = torch.tensor(len(text))
    dist.all_reduce(longest, dist.ReduceOp.MAX)
    texts = [torch.empty(int(longest), dtype=torch.uint8) for _ in range(size())]
    dist.all_gather(texts, torch.frombuffer(text.ljust(int(longest)), dtype=torch.uint8))
    return [json.loads(each.numpy().tobytes()) for each in texts]


def run_each(tasks: Sequence[Callable[[], object]]) -> None:
    """Have each task done by one rank alone, and wait for them all. The leader does the first."""
    mine = own(tasks)
    with _placed(0, 1):
        for task in mine:
            task()
    gather(None)


class Part(NamedTuple):
    """This rank's rows of a batch."""

    rows: slice
    weight: float
    """Their share of the batch. A rank that is left no row repeats one, with no weight."""

    @classmethod
    def of(cls, rows: int) -> Part:
        """This rank's part of a batch with this many rows."""
        return cls(slice(rank() % rows, None, size()), len(own(range(rows))) / rows)

    def average(self, parameters: Iterable[Tensor]) -> None:
        """Turn the gradients of each rank's mean loss into those of the whole batch's."""
        if size() > 1:
            gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
            flat = torch.cat([gradient.flatten() for gradient in gradients]) * self.weight
            dist.all_reduce(flat)
            for gradient, mean in zip(gradients, flat.split([each.numel() for each in gradients]), strict=True):
                gradient.copy_(mean.view_as(gradient))

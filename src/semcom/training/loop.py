"""The training loop: budgets, progress, the best model, and resuming after a kill."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean

import torch
from torch import Generator, Tensor, nn
from torch.optim import Optimizer

from semcom.errors import SemcomError, require
from semcom.link.simulation import seeded
from semcom.terminal import progress, remark
from semcom.training import ranks
from semcom.training.device import keep_freed_memory
from semcom.training.folder import LOG, RESUME, WEIGHTS, load_tensors, save_tensors, unpacking
from semcom.training.options import RunOptions

CHECKPOINT_SECONDS = 30.0
_FIRST_CHECKPOINT_SECONDS = 5.0
_WARM_UP, _COOL_DOWN = 0.02, 0.4


@dataclass(frozen=True)
class Job:
    """What the loop needs to know of a system."""

    model: nn.Module
    """Every module that learns."""
    optimisers: Sequence[Optimizer]
    step: Callable[[int, Generator], Mapping[str, float]]
    """Takes the step's number and its generator, learns from one batch, and returns figures to log."""
    validate: Callable[[], Mapping[str, float]]
    """Figures on validation data. The model with the lowest `loss` is kept."""
    export: Callable[[], Mapping[str, Tensor]]
    """The tensors that make the trained system."""
    steps: int
    """The length of a run that is given no budget."""
    anneal: bool = True
    """Warm the learning rates up, and lower them to zero at the end of the budget."""
    period: int | None = None
    """Steps between checkpoints, besides those that the clock calls for."""


@dataclass
class _Position:
    step: int = 0
    seconds: float = 0.0
    best_loss: float = math.inf


def fit(job: Job, folder: Path, run: RunOptions) -> None:
    """Train until the budget is spent, from where a stopped run in `folder` left off.

    All randomness derives from the seed and the step's number, so a resumed run repeats an unbroken one.
    """
    keep_freed_memory()
    rates = [(group, group["lr"]) for optimiser in job.optimisers for group in optimiser.param_groups]
    ranks.gather(None)  # The leader has claimed the folder.
    found = ranks.gather((folder / RESUME).exists())
    require(len(set(found)) == 1, f"{folder}: only some ranks see the stopped run; put it on a disk that all share")
    at = _restore(job, folder) if found[0] else _Position()
    steps = run.steps or (math.inf if run.minutes else job.steps)
    seconds = 60 * (run.minutes or math.inf)
    origin = time.monotonic() - at.seconds
    due = at.seconds + _FIRST_CHECKPOINT_SECONDS
    figures: dict[str, list[float]] = defaultdict(list)
    with progress("training") as show, torch.random.fork_rng():
        while (done := max(at.step / steps, at.seconds / seconds)) < 1:
            show(done)
            for group, rate in rates if job.anneal else []:
                group["lr"] = rate * min(1, done / _WARM_UP + 0.01, (1 - done) / _COOL_DOWN)
            generator = seeded(run.seed, at.step, 0)
            torch.manual_seed(generator.initial_seed() + 1 + ranks.rank())  # Dropout takes no generator.
            reports = ranks.gather((job.step(at.step, generator), time.monotonic() - origin))
            for logged, _ in reports:
                for name, value in _finite(logged, at, folder).items():
                    figures[name].append(value)
            at.step += 1
            at.seconds = reports[0][1]  # All ranks go by one clock, or they would stop at different steps.
            periodic = job.period and at.step % job.period == 0
            if periodic or at.seconds >= min(due, seconds) or at.step >= steps:
                if ranks.leads():
                    _checkpoint(job, folder, at, {name: fmean(values) for name, values in figures.items()})
                figures.clear()
                due = ranks.gather(time.monotonic() - origin)[0] + CHECKPOINT_SECONDS
    ranks.run_each([(folder / RESUME).unlink])


def _finite(figures: Mapping[str, float], at: _Position, folder: Path) -> Mapping[str, float]:
    for name, value in figures.items():
        if not math.isfinite(value):
            kept = f"the best model so far is in {folder}" if (folder / WEIGHTS).exists() else "nothing was saved"
            raise SemcomError(
                f"training diverged at step {at.step + 1}: {name} is {value}; {kept}. Try a lower learning rate"
            )
    return figures


def _checkpoint(job: Job, folder: Path, at: _Position, figures: Mapping[str, float]) -> None:
    job.model.eval()
    with torch.no_grad():
        valid = _finite({f"valid_{name}": value for name, value in job.validate().items()}, at, folder)
    job.model.train()
    row = {"step": at.step, "minutes": at.seconds / 60, **figures, **valid}
    if not (folder / RESUME).exists():
        _save_position(job, folder, at)  # Weights without this file would pass for a finished run.
    if best := valid["valid_loss"] < at.best_loss:
        at.best_loss = valid["valid_loss"]
        save_tensors(folder / WEIGHTS, job.export(), row)
    _save_position(job, folder, at)
    with (folder / LOG).open("a") as log:
        print(json.dumps({name: round(value, 5) for name, value in row.items()}), file=log)
    shown = "  ".join(f"{name} {value:.3f}" for name, value in {**figures, **valid}.items() if "margin" not in name)
    remark(f"step {at.step:,}  {at.seconds / 60:.1f} min  {shown}{'  (best)' if best else ''}")


def _save_position(job: Job, folder: Path, at: _Position) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in job.model.state_dict().items()}
    for index, optimiser in enumerate(job.optimisers):
        for parameter, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{parameter}/{name}": tensor for name, tensor in state.items()}
    save_tensors(folder / RESUME, tensors, asdict(at))


def _restore(job: Job, folder: Path) -> _Position:
    tensors, notes = load_tensors(folder / RESUME)
    model: dict[str, Tensor] = {}
    states: list[dict[int, dict[str, Tensor]]] = [defaultdict(dict) for _ in job.optimisers]
    with unpacking(folder):
        for key, tensor in tensors.items():
            owner, *rest = key.split("/")
            if owner == "model":
                model[rest[0]] = tensor
            else:
                states[int(owner)][int(rest[0])][rest[1]] = tensor.clone()
        job.model.load_state_dict(model)
        for optimiser, state in zip(job.optimisers, states, strict=True):
            groups = list(optimiser.param_groups)
            optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
            optimiser.param_groups[:] = groups  # The schedule holds these very objects.
        at = _Position(**notes)
    remark(f"resuming at step {at.step:,}")
    return at

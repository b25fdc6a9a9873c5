"""The training loop: budgets, progress, the best model, and resuming after a kill."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean

import torch
from torch import Generator, Tensor, nn
from torch.optim import Optimizer

from semcom.errors import SemcomError, require
from semcom.link.simulation import seeded
from semcom.settings import check_fields
from semcom.terminal import progress, remark
from semcom.training import ranks
from semcom.training.folder import LOG, RESUME, WEIGHTS, load_tensors, save_tensors, unpacking
from semcom.training.options import RunOptions

CHECKPOINT_SECONDS = 30.0
_FIRST_CHECKPOINT_SECONDS = 5.0  # Early, so that a run shows soon that it learns and can be saved.
_WARM_UP, _COOL_DOWN = 0.02, 0.4  # The shares of the budget over which the learning rate rises, and falls.

Tensors = Mapping[str, Tensor]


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
    export: Callable[[], Tensors]
    """The tensors to keep of the model as it is now. It is called whenever `loss` is the lowest so far."""
    steps: int
    """The length of a run that is given no budget."""
    anneal: bool = True
    """Warm the learning rates up, and lower them to zero at the end of the budget."""
    period: int | None = None
    """Steps between checkpoints, besides those that the clock calls for."""
    finish: Callable[[Tensors], Tensors] | None = None
    """Work that is done once, after the last step: it turns the best export into the tensors of the trained system.
    With it, a folder has no weights until the run ends. Without it, each best export is a usable system."""


@dataclass
class _Position:
    step: int = 0
    seconds: float = 0.0
    best_loss: float = math.inf
    best_row: dict[str, float] = field(default_factory=dict)
    """The log's row for the checkpoint with that loss."""


def fit(job: Job, folder: Path | None, run: RunOptions) -> Tensors:
    """Train until the budget is spent, from where a stopped run in `folder` left off.

    All randomness derives from the seed and the step's number, so a resumed run repeats an unbroken one.

    Args:
        job: The model, and how to step, validate and export it.
        folder: The path that `holding` gave, for the weights, the log and checkpoints. With None, nothing is written.
        run: The budget and the seed.

    Returns:
        The tensors of the trained system. Under `across_ranks`, only the leader has them.
    """
    rates = [(group, group["lr"]) for optimiser in job.optimisers for group in optimiser.param_groups]
    checkpoints = _Checkpoints(job, folder)
    at = checkpoints.at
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
                for name, value in checkpoints.finite(logged).items():
                    figures[name].append(value)
            at.step += 1
            at.seconds = reports[0][1]  # All ranks go by one clock, or they would stop at different steps.
            periodic = job.period and at.step % job.period == 0
            if periodic or at.seconds >= min(due, seconds) or at.step >= steps:
                if ranks.leads():
                    checkpoints.take({name: fmean(values) for name, values in figures.items()})
                figures.clear()
                due = ranks.gather(time.monotonic() - origin)[0] + CHECKPOINT_SECONDS
        ranks.run_each([checkpoints.finish])
    return checkpoints.best or {}


class _Checkpoints:
    """A run's position and its best model so far, and their files."""

    def __init__(self, job: Job, folder: Path | None) -> None:
        self._job, self._folder = job, folder
        self.at = _Position()
        self.best: Tensors | None = None
        ranks.gather(None)  # The leader has prepared the folder.
        found = ranks.gather(folder is not None and (folder / RESUME).exists())
        require(len(set(found)) == 1, f"{folder}: only some ranks see the stopped run; put it on a disk that all share")
        if folder and found[0]:
            self._restore(folder)

    def finite(self, figures: Mapping[str, float]) -> Mapping[str, float]:
        """The same figures, unless one shows that training has diverged."""
        for name, value in figures.items():
            if not math.isfinite(value):
                saved = self._folder and (self._folder / WEIGHTS).exists()
                kept = f"the best model so far is in {self._folder}" if saved else "nothing was saved"
                raise SemcomError(
                    f"training diverged at step {self.at.step + 1}: {name} is {value}; {kept}. "
                    "Try a lower learning rate"
                )
        return figures

    def take(self, figures: Mapping[str, float]) -> None:
        """Validate, keep the model if it is the best, and log the mean training `figures` since the last time."""
        job, folder, at = self._job, self._folder, self.at
        job.model.eval()
        with torch.no_grad():
            valid = self.finite({f"valid_{name}": value for name, value in job.validate().items()})
        job.model.train()
        row = {"step": at.step, "minutes": at.seconds / 60, **figures, **valid}
        if folder and not (folder / RESUME).exists():
            self._save(folder)  # Weights without this file would pass for a finished run.
        if improved := valid["valid_loss"] < at.best_loss:
            at.best_loss, at.best_row = valid["valid_loss"], row
            self.best = {name: tensor.detach().to("cpu", copy=True) for name, tensor in job.export().items()}
            if folder and not job.finish:
                save_tensors(folder / WEIGHTS, self.best, row)
        if folder:
            self._save(folder)
            with (folder / LOG).open("a") as log:
                print(json.dumps({name: round(value, 5) for name, value in row.items()}), file=log)
        shown = "  ".join(f"{name} {value:.3f}" for name, value in {**figures, **valid}.items() if "margin" not in name)
        remark(f"step {at.step:,}  {at.seconds / 60:.1f} min  {shown}{'  (best)' if improved else ''}")

    def finish(self) -> None:
        """Do the job's finishing step, and mark the run as finished."""
        job, folder = self._job, self._folder
        if self.best is None:  # The run was resumed with its budget already spent, and no model kept.
            self.take({})
        if job.finish:
            self.best = job.finish(self.best or {})
        if folder:
            if job.finish:
                save_tensors(folder / WEIGHTS, self.best or {}, self.at.best_row)
            (folder / RESUME).unlink()

    def _save(self, folder: Path) -> None:
        """Each tensor is named for its owner: `model`, `best`, or an optimiser's number and its parameter's."""
        job = self._job
        tensors = {f"model/{name}": tensor for name, tensor in job.model.state_dict().items()}
        if job.finish and self.best:
            tensors |= {f"best/{name}": tensor for name, tensor in self.best.items()}
        for index, optimiser in enumerate(job.optimisers):
            for parameter, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{index}/{parameter}/{name}": tensor for name, tensor in state.items()}
        save_tensors(folder / RESUME, tensors, asdict(self.at))

    def _restore(self, folder: Path) -> None:
        job, (tensors, notes) = self._job, load_tensors(folder / RESUME)
        owned: dict[str, dict[str, Tensor]] = defaultdict(dict)
        with unpacking(folder):
            for key, tensor in tensors.items():
                owner, name = key.split("/", 1)
                owned[owner][name] = tensor.clone()
            job.model.load_state_dict(owned["model"])
            for index, optimiser in enumerate(job.optimisers):
                state: dict[int, dict[str, Tensor]] = defaultdict(dict)
                for key, tensor in owned[str(index)].items():
                    parameter, name = key.split("/")
                    state[int(parameter)][name] = tensor
                groups = list(optimiser.param_groups)
                optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
                optimiser.param_groups[:] = groups  # The schedule holds these very objects.
            self.at = _Position(**notes)
            check_fields(self.at)
        if job.finish:
            self.best = owned["best"] if self.at.best_row else None
        elif (folder / WEIGHTS).exists():
            self.best = load_tensors(folder / WEIGHTS)[0]
        if self.best is None:
            self.at.best_loss = math.inf
        remark(f"resuming at step {self.at.step:,}")

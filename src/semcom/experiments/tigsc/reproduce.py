"""Working out what the wanted figures still lack, saying how long that takes, and doing it."""

import importlib.util
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from semcom.experiments.tigsc.fair import EXPERIMENTS
from semcom.experiments.tigsc.figures import FIGURES, OURS
from semcom.experiments.tigsc.models import VARIANTS, Autoencoder, Curve, LmMap, Model
from semcom.experiments.tigsc.study import SNRS, Study
from semcom.terminal import remark
from semcom.text.tigsc.config import AutoencoderConfig, GanConfig
from semcom.text.tigsc.job import seconds_per_step
from semcom.training import ranks
from semcom.training.device import pick_device


class _Task(NamedTuple):
    seconds: float
    run: Callable[[], None]


class _Planner:
    """Steps are timed on this machine. Other costs are rough figures from one core of a server."""

    def __init__(self, study: Study) -> None:
        self._study, device = study, pick_device(study.device)
        timed = [seconds_per_step(AutoencoderConfig(), gan, device) for gan in (None, GanConfig())]
        self._step_seconds = ranks.gather(timed)[0]
        self._similarity = importlib.util.find_spec("sentence_transformers") is not None

    def training(self, model: Model | None) -> _Task:
        scale = self._study.scale
        if isinstance(model, LmMap):
            sentences = min(scale.lm_map_sentences, len(self._study.corpus.train))
            seconds = 10 + 4e-5 * sentences + 0.04 * scale.lm_map_steps
        else:
            step = self._step_seconds[bool(model and VARIANTS[model.variant].gan)]
            seconds = 1 + 1.15 * step * (scale.steps * VARIANTS[model.variant].length if model else scale.base_steps)
        return _Task(seconds, partial(self._study.train, model))

    def measuring(self, curve: Curve) -> _Task:
        similarity = self._similarity and curve in OURS
        each = (3.5e-3 if isinstance(curve.model, LmMap) else 1e-3) + 3e-3 * similarity
        seconds = 1 + (2 if curve.spec == "+ldpc" else 1) * each * len(SNRS) * len(self._study.messages)
        return _Task(seconds, partial(self._study.measure, curve, similarity))


def reproduce_tigsc(study: Study, wanted: Sequence[str] = (), only_estimate: bool = False) -> None:
    """Make the wanted figures, or all but those of `fair.py`. What the study's folder already holds is kept."""
    names = [name for name in FIGURES if (set(name.split("-")) & set(wanted) if wanted else name not in EXPERIMENTS)]
    lacking = [name for name in names if not (study.folder / f"{name}.json").exists()]
    stages = _stages(study, lacking) if lacking else []
    if only_estimate:
        return
    if lacking:
        ranks.gather(None)  # Every rank has seen what is missing.
        ranks.run_each([study.claim])
    for stage in stages:
        ranks.run_each([task.run for task in stage])
    ranks.run_each([partial(_finish, study, name, name in lacking) for name in names])
    if ranks.leads():
        remark(f"results and figures are in {study.folder}")


def _stages(study: Study, names: Sequence[str]) -> list[list[_Task]]:
    """The tasks of a stage need only those of earlier stages."""
    figures = [FIGURES[name] for name in names]
    curves = list({each.name: each for f in figures for each in f.curves if not study.is_measured(each)}.values())
    needed: list[Model | None] = [each.model for each in curves if each.model]
    needed += [model for figure in figures for model in figure.models]
    needed += [ancestor for model in needed if not study.is_trained(model) for ancestor in _ancestors(model)]
    models = [model for model in dict.fromkeys(needed) if not study.is_trained(model)]
    planner = _Planner(study)
    depths = sorted({len(_ancestors(model)) for model in models})
    training = [[planner.training(model) for model in models if len(_ancestors(model)) == depth] for depth in depths]
    stages = [sorted(tasks, key=lambda task: -task.seconds) for tasks in (*training, map(planner.measuring, curves))]
    minutes = sum(task.seconds for stage in stages for task in stage[:: ranks.size()]) / 60
    if ranks.leads():
        work = f"{len(models)} models to train and {len(curves)} curves to measure"
        remark(f"{work}: about {max(1, round(minutes)):,} min")
    return stages


def _ancestors(model: Model | None) -> Sequence[Model | None]:
    return model.ancestors if isinstance(model, Autoencoder) else []


def _finish(study: Study, name: str, write: bool) -> None:
    figure, path = FIGURES[name], study.folder / f"{name}.json"
    if write:
        figure.write(study, path)
    if figure.draw:
        figure.draw(path, study.folder / name)

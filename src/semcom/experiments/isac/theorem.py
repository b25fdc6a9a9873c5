"""Theorem 1, on a small graph whose rule is known."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from semcom.experiments.points import Key, SeedMeans
from semcom.graph.graph import Floats
from semcom.graph.isac.learner import IsacLearner
from semcom.graph.options import IsacConfig
from semcom.graph.terms import Terms
from semcom.graph.train import learn, seeding
from semcom.training.options import RunOptions

_TERMS, _EXPERT_SAMPLES, _STEPS = 10, 20_000, 1000
_ITERATIONS = {1, 10, 30, 100, 200, 400, 600, 800, 1000}
SETTINGS = {
    "the best evaluator, as the theorem assumes": (IsacConfig(batch=128, entropy=0), True),
    "isac": (IsacConfig(batch=128), False),
    "isac without entropy": (IsacConfig(batch=128, entropy=0), False),
}
"""Each curve's settings, and whether the best evaluator stands in for the learned one."""


def true_rule() -> Floats:
    """A ring of terms whose links weigh 1, 2, 4, 8, 1, ... A term implies a neighbour in proportion to the weight."""
    weights, terms = np.zeros((_TERMS, _TERMS)), np.arange(_TERMS)
    weights[terms, (terms + 1) % _TERMS] = 2.0 ** (terms % 4)
    weights += weights.T
    return weights / weights.sum(1, keepdims=True)


def distances(config: IsacConfig, best_evaluator: bool, run: RunOptions) -> dict[int, float]:
    """By iteration, the total variation distance from the learned rule to the true one, averaged over the terms."""
    rule, generator = true_rule(), np.random.default_rng([run.seed, 9])
    experts = np.stack(np.divmod(generator.choice(rule.size, _EXPERT_SAMPLES, p=rule.ravel() / _TERMS), _TERMS), 1)
    with seeding(run.seed):
        learner = IsacLearner(Terms(map(str, range(_TERMS))), experts, None, config, run.seed)
    found, steps = {}, run.steps or _STEPS

    def learned() -> Floats:
        current = learner.rule()
        return np.stack([current.after(term) for term in range(_TERMS)])

    def best_scores(guesses: Tensor) -> Tensor:
        """`log(1 - p)` for `p = true / (true + learned)`, which is kept just above 0."""
        scores = -np.log1p(np.maximum(rule / np.maximum(learned(), 1e-12), 1e-3))
        return torch.from_numpy(scores)[learner.source.explicit[:, None], guesses]

    def watch(step: int, figures: Mapping[str, float]) -> None:
        if step in _ITERATIONS or step == steps:
            found[step] = float(np.abs(learned() - rule).sum(1).mean() / 2)

    if best_evaluator:
        learner.source.judge = best_scores  # type: ignore[method-assign]
    learn(learner, RunOptions(steps=steps, seed=run.seed), watch=watch)
    return found


def measure_theorem(means: SeedMeans, run: RunOptions) -> None:
    """Add one seed of each curve in `SETTINGS`."""
    for system, (config, best_evaluator) in SETTINGS.items():
        for step, distance in distances(config, best_evaluator, run).items():
            means.add(Key("total variation", system, "", step), distance, _EXPERT_SAMPLES)

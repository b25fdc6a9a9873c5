"""Theorem 1, on a small graph whose rule is known."""

from collections.abc import Mapping

import numpy as np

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
    "isac": IsacConfig(batch=256),
    "isac, the paper's settings": IsacConfig(batch=256, entropy=0, offset=0, optimiser="sgd", learning_rate=0.001),
}


def true_rule() -> Floats:
    """A ring of terms whose links weigh 1, 2, 4, 8, 1, ... A term implies a neighbour in proportion to the weight."""
    weights, terms = np.zeros((_TERMS, _TERMS)), np.arange(_TERMS)
    weights[terms, (terms + 1) % _TERMS] = 2.0 ** (terms % 4)
    weights += weights.T
    return weights / weights.sum(1, keepdims=True)


def distances(config: IsacConfig, run: RunOptions) -> dict[int, float]:
    """By iteration, the total variation distance from the learned rule to the true one, averaged over the terms."""
    rule, generator = true_rule(), np.random.default_rng([run.seed, 9])
    experts = np.stack(np.divmod(generator.choice(rule.size, _EXPERT_SAMPLES, p=rule.ravel() / _TERMS), _TERMS), 1)
    with seeding(run.seed):
        learner = IsacLearner(Terms(map(str, range(_TERMS))), experts, None, config, run.seed)
    found, steps = {}, run.steps or _STEPS

    def watch(step: int, figures: Mapping[str, float]) -> None:
        if step in _ITERATIONS or step == steps:
            learned = learner.rule()
            found[step] = float(np.mean([np.abs(learned.after(v) - rule[v]).sum() / 2 for v in range(_TERMS)]))

    learn(learner, RunOptions(steps=steps, seed=run.seed), watch=watch)
    return found


def measure_theorem(means: SeedMeans, run: RunOptions) -> None:
    for system, config in SETTINGS.items():
        for step, distance in distances(config, run).items():
            means.add(Key("total variation", system, "", step), distance, _EXPERT_SAMPLES)

"""Accuracy on held-out links, and the course of training (Fig. 2 and 3)."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from semcom.errors import require
from semcom.experiments.points import Key, Point, SeedMeans
from semcom.files import read_lines
from semcom.graph.graph import Graph, Ints
from semcom.graph.options import SYSTEMS, IsacConfig
from semcom.graph.reading.load import load_graph
from semcom.graph.rules import Rule, SoftmaxRule
from semcom.graph.scores import Score, accuracy, auc, common_neighbours, link_scores
from semcom.graph.splits import Split, non_links, split_links
from semcom.graph.train import learn, learner_for, train_graph
from semcom.training.options import RunOptions

HEADLINE = "85% of links"
PAPER = IsacConfig(entropy=0, offset=0, optimiser="sgd", learning_rate=0.001)
_PAPER_STEPS, _SCARCE_STEPS = 100, 200
_ITERATIONS = {1, 3, 10, 20, 30, 50, 70, 100, 150, 200, 300, 400, 600, 800, 1200, 1600}


def measure_links(graph: Graph, means: SeedMeans, run: RunOptions) -> None:
    """One seed of every system on the 85/5/10 split, and of `isac` with few expert samples."""
    split = split_links(graph, run.seed)

    def add(system: str, condition: str, score: Score) -> None:
        add_link_scores(means, system, condition, score, graph, split.test, run.seed)

    for system in SYSTEMS:
        rule = _train_with_curves(system, graph, split, means, run)
        add(system, HEADLINE, rule.score)
        if isinstance(rule, SoftmaxRule):
            add(f"{system}, unseen terms at 0", HEADLINE, replace(rule, unseen=0).score)
        else:
            add(f"{system}, symmetric", HEADLINE, _symmetric(rule.score))
    shared = common_neighbours(split.train)
    add("common neighbours", HEADLINE, shared)
    others = non_links(graph, split.test[:, 0], np.random.default_rng([run.seed, 6]))
    right = np.concatenate([shared(split.test) > 0, shared(others) == 0])
    means.add(Key("accuracy", "any common neighbour", HEADLINE), float(right.mean()), len(split.test))

    trials = [("isac, the paper's settings", HEADLINE, split.train, PAPER, _PAPER_STEPS)]
    for share in (0.05, 0.10):
        few = np.random.default_rng([run.seed, 7]).permutation(split.train.links)[: int(share * len(graph.links)) + 1]
        trials.append(("isac", f"{share:.0%} of links", graph.keeping(few), IsacConfig(), _SCARCE_STEPS))
    for system, condition, known, config, steps in trials:
        learner = learner_for(known, config, run.seed)
        learn(learner, replace(run, steps=run.steps or steps))
        add(system, condition, learner.rule().score)


def add_link_scores(
    means: SeedMeans, system: str, condition: str, score: Score, whole: Graph, held_out: Ints, seed: int
) -> None:
    """Add one seed's link scores. Every system meets the same non-links."""
    for measure, value in link_scores(score, whole, held_out, np.random.default_rng([seed, 5])).items():
        means.add(Key(measure, system, condition), value, len(held_out))


def _symmetric(score: Score) -> Score:
    return lambda pairs: (score(pairs) + score(pairs[:, ::-1])) / 2


def _train_with_curves(system: str, graph: Graph, split: Split, means: SeedMeans, run: RunOptions) -> Rule:
    config, generator = SYSTEMS[system](), np.random.default_rng([run.seed, 6])
    learner = learner_for(split.train, config, run.seed)
    others = non_links(graph, split.test[:, 0], generator)

    def watch(step: int, figures: Mapping[str, float]) -> None:
        if step in _ITERATIONS or step == (run.steps or learner.job.steps):
            rule = learner.rule()
            right = accuracy(rule.score(split.test), rule.score(others), generator)
            means.add(Key("accuracy", system, HEADLINE, step), right, len(others))
            if isinstance(config, IsacConfig):
                for measure, value in figures.items():
                    means.add(Key(measure, system, HEADLINE, step), value, config.batch)

    learn(learner, run, watch=watch)
    return learner.rule()


def measure_given_split(folder: Path, runs: list[RunOptions]) -> list[Point]:
    """Every system on a published split: train.txt, and as many pairs in test.txt as non-links in test_neg.txt."""
    graph, means = load_graph(folder / "train.txt"), SeedMeans()
    links, others = (_numbers(graph, folder / name) for name in ("test.txt", "test_neg.txt"))
    require(len(links) == len(others), f"{folder}: test.txt and test_neg.txt differ in length")
    for run in runs:
        scores: dict[str, Score] = {
            system: train_graph(graph, None, config(), run).rule.score for system, config in SYSTEMS.items()
        }
        scores |= {
            "graph-map, symmetric": _symmetric(scores["graph-map"]),
            "common neighbours": common_neighbours(graph),
        }
        for system, score in scores.items():
            first, second = score(links), score(others)
            means.add(Key("accuracy", system), accuracy(first, second, np.random.default_rng(run.seed)), len(links))
            means.add(Key("auc", system), auc(first, second), len(links))
    return means.points()


def _numbers(graph: Graph, path: Path) -> Ints:
    pairs = []
    for number, line in read_lines(path):
        if names := line.split():
            require(len(names) == 2, f"{path}, line {number}: needs two terms, but has {len(names)}")
            pairs.append([graph.terms.find(name) for name in names])
    require(pairs, f"{path}: holds no pairs")
    return np.array(pairs)

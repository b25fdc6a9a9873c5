"""Training any graph system."""

import filecmp
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch import Generator

from semcom.errors import require
from semcom.files import replacing
from semcom.graph.autoencoders import AutoencoderLearner
from semcom.graph.facts.learner import TypedLearner
from semcom.graph.folder import names_file, pack, unpack
from semcom.graph.graph import Graph, both_ways
from semcom.graph.graphmap.learner import GraphMapLearner
from semcom.graph.isac.learner import IsacLearner
from semcom.graph.options import MAX_RELATIONS, SYSTEMS, Config, GraphMapConfig, IsacConfig
from semcom.graph.reading.load import load_graph
from semcom.graph.rules import MAX_SOFTMAX_TERMS, Learner
from semcom.graph.terms import Terms
from semcom.graph.trained import TrainedGraph
from semcom.link.simulation import seeded
from semcom.terminal import remark
from semcom.training import ranks
from semcom.training.folder import CONFIG, RESUME, TERMS, WEIGHTS, fingerprint
from semcom.training.holding import holding
from semcom.training.loop import Tensors, fit
from semcom.training.options import RunOptions

Watch = Callable[[int, Mapping[str, float]], None]
"""Is given the number of steps done, and the last step's figures."""


def train_graph(
    graph: Any, folder: str | Path | None = None, config: Config = GraphMapConfig(), run: RunOptions = RunOptions()
) -> TrainedGraph:
    """Learn from every link of a graph.

    Args:
        graph: Anything that `load_graph` takes.
        folder: Where the system is saved. A stopped run goes on from where it was. With None, nothing is written.
        config: The settings, whose type chooses the system.
        run: The budget and the seed.
    """
    require(type(config) in SYSTEMS.values(), f"config must be a graph system's settings, not {config!r}")
    graph = load_graph(graph)
    require(run.device in ("auto", "cpu"), f"graph systems train on the CPU, not on {run.device}")
    kind = next(name for name, settings in SYSTEMS.items() if type(config) is settings)
    require(
        kind == "graph-map" or len(graph) <= MAX_SOFTMAX_TERMS,
        f"{graph.source}: has {len(graph):,} terms, and {kind} takes at most {MAX_SOFTMAX_TERMS:,}; use graph-map",
    )
    relations = graph.relations if _learns_facts(graph, config) else Terms([])
    require(
        len(relations) <= MAX_RELATIONS,
        f"{graph.source}: has {len(relations):,} relations, and graph-map takes at most {MAX_RELATIONS:,}; "
        "pass --no-relations to learn its links alone",
    )
    if len(graph.facts) and kind != "graph-map":
        remark(
            f"{kind} learns undirected links, so it drops the {len(graph.relations):,} relations; graph-map keeps them"
        )

    def train(place: Path | None) -> TrainedGraph:
        learner = learner_for(graph, config, run.seed)
        tensors = learn(learner, run, place, finish=lambda _: pack(*learner.finish()))
        contents = unpack(kind, graph.terms, relations, ranks.gather(tensors)[0], getattr(config, "pilots", 0))
        return TrainedGraph(**vars(contents))

    if folder is None:
        return train(None)
    if not run.overwrite:
        _adopt_stopped_run(Path(folder))
    description = {"system": kind, "settings": asdict(config), "data": _describe(graph, relations), "seed": run.seed}
    with holding(Path(folder), description, run.overwrite, {TERMS: names_file(graph.terms, relations)}) as place:
        return train(place)


def _adopt_stopped_run(folder: Path) -> None:
    """Release 0.1.0 kept a stopped run in `unfinished/`. Its checkpoint is copied up, and that folder is left alone."""
    old = folder / "unfinished"
    stopped = (old / RESUME).is_file() and not any((folder / name).exists() for name in (RESUME, WEIGHTS))
    configs = [place / CONFIG for place in (folder, old)]
    if (
        stopped
        and ranks.leads()
        and all(map(Path.is_file, configs))
        and filecmp.cmp(configs[0], configs[1], shallow=False)
    ):
        with replacing(folder / RESUME) as draft:
            shutil.copyfile(old / RESUME, draft)


@contextmanager
def seeding(seed: int) -> Iterator[None]:
    """A context for drawing initial weights, which leaves torch's own generator as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seeded(seed).initial_seed())
        yield


def learner_for(graph: Graph, config: Config, seed: int) -> Learner:
    """An untrained system. For `isac`, each link is an expert sample in both directions."""
    with seeding(seed):
        if isinstance(config, GraphMapConfig):
            return (TypedLearner if _learns_facts(graph, config) else GraphMapLearner)(graph, config, seed)
        if isinstance(config, IsacConfig):
            return IsacLearner(graph.terms, both_ways(graph.links), graph.features, config, seed)
        return AutoencoderLearner(graph, config, seed)


def learn(
    learner: Learner,
    run: RunOptions,
    folder: Path | None = None,
    watch: Watch | None = None,
    finish: Callable[[Tensors], Tensors] | None = None,
) -> Tensors:
    """Run the learner's steps, then `finish`, whose tensors are returned.

    `run.minutes` only cuts the steps short. No link is held out, so nothing would show if further steps overfitted.
    """

    def step(number: int, generator: Generator) -> Mapping[str, float]:
        figures = learner.job.step(number, generator)
        if watch:
            watch(number + 1, figures)
        return figures

    job = replace(learner.job, step=step, finish=finish)
    return fit(job, folder, replace(run, steps=run.steps or job.steps))


def _learns_facts(graph: Graph, config: Config) -> bool:
    return isinstance(config, GraphMapConfig) and config.relations and len(graph.facts) > 0


def _describe(graph: Graph, relations: Terms) -> dict[str, Any]:
    """What a stopped run must agree with."""
    arrays = [graph.links, *([] if graph.features is None else [graph.features.indices, graph.features.data])]
    arrays += [graph.facts] if relations else []
    identity = fingerprint(str(graph.terms), *map(torch.from_numpy, arrays), str(relations))
    sizes = {"terms": len(graph), "links": len(graph.links), **({"facts": len(graph.facts)} if relations else {})}
    return {**sizes, "features": graph.features is not None, "hash": identity}

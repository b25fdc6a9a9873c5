"""Training any graph system."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Generator

from semcom.errors import require
from semcom.graph.autoencoders import AutoencoderLearner
from semcom.graph.graph import Graph, both_ways
from semcom.graph.graphmap.learner import GraphMapLearner
from semcom.graph.isac.learner import IsacLearner
from semcom.graph.options import SYSTEMS, Config, GraphMapConfig, IsacConfig
from semcom.graph.reading.load import load_graph
from semcom.graph.rules import MAX_SOFTMAX_TERMS, Learner
from semcom.graph.trained import TrainedGraph
from semcom.link.simulation import seeded
from semcom.training.folder import LOG, RESUME, claim, fingerprint
from semcom.training.loop import fit
from semcom.training.options import RunOptions

Watch = Callable[[int, Mapping[str, float]], None]
"""Is given the number of steps done, and the last step's figures."""

_UNFINISHED = "unfinished"


def train_graph(
    graph: Any, folder: str | Path | None = None, config: Config = GraphMapConfig(), run: RunOptions = RunOptions()
) -> TrainedGraph:
    """Learn from every link of `graph`, which is anything that `load_graph` takes. `config` chooses the system.

    With a `folder`, the system is saved there, and a stopped run goes on from where it was.
    """
    graph = load_graph(graph)
    require(run.device in ("auto", "cpu"), f"graph systems train on the CPU, not on {run.device}")
    kind = next(name for name, settings in SYSTEMS.items() if type(config) is settings)
    require(
        kind == "graph-map" or len(graph) <= MAX_SOFTMAX_TERMS,
        f"{graph.source}: has {len(graph):,} terms, and {kind} takes at most {MAX_SOFTMAX_TERMS:,}; use graph-map",
    )
    scratch = None
    if folder is not None:
        folder, scratch = Path(folder), Path(folder) / _UNFINISHED
        description = {"system": kind, "settings": asdict(config), "data": _describe(graph), "seed": run.seed}
        # The loop's own checkpoints lack the prior and the codebook, so they must not pass for the system.
        if resumes := (scratch / RESUME).exists() and not run.overwrite:
            claim(scratch, description, overwrite=False)
        claim(folder, description, run.overwrite)
        if not resumes:
            claim(scratch, description, overwrite=True)
    learner = learner_for(graph, config, run.seed)
    learn(learner, run, scratch)
    trained = TrainedGraph(kind, graph.terms, *learner.finish(), getattr(config, "pilots", 0))
    if folder is not None and scratch is not None:
        trained.save(folder)
        if (scratch / LOG).exists():
            (scratch / LOG).replace(folder / LOG)
        shutil.rmtree(scratch)
    return trained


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
            return GraphMapLearner(graph, config, seed)
        if isinstance(config, IsacConfig):
            return IsacLearner(graph.terms, both_ways(graph.links), graph.features, config, seed)
        return AutoencoderLearner(graph, config, seed)


def learn(learner: Learner, run: RunOptions, folder: Path | None = None, watch: Watch | None = None) -> None:
    """Run the learner's steps. `run.minutes` only cuts them short: with no link held out, more would overfit unseen."""

    def step(number: int, generator: Generator) -> Mapping[str, float]:
        figures = learner.job.step(number, generator)
        if watch:
            watch(number + 1, figures)
        return figures

    with TemporaryDirectory() as temporary:
        fit(
            replace(learner.job, step=step),
            folder or Path(temporary),
            replace(run, steps=run.steps or learner.job.steps),
        )


def _describe(graph: Graph) -> dict[str, Any]:
    arrays = [graph.links, *([] if graph.features is None else [graph.features.indices, graph.features.data])]
    identity = fingerprint("\t".join(graph.terms.names), *map(torch.from_numpy, arrays))
    return {"terms": len(graph), "links": len(graph.links), "features": graph.features is not None, "hash": identity}

"""`semcom train` for the graph systems."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from tyro.conf import arg

from semcom.cli.parsing import parse
from semcom.graph.options import Config, GaeConfig, GraphMapConfig, GraphOptions, IsacConfig, VgaeConfig
from semcom.terminal import remark
from semcom.training.options import RunOptions


@dataclass(frozen=True)
class TrainGraph:
    """What training any graph system takes."""

    data: str
    """A file of links or triples, such as CSV or GraphML; ca-grqc or cora-ml, which are downloaded; or wildlife."""
    output: Annotated[Path, arg(aliases=["-o"])]
    """The folder for the trained system."""
    run: RunOptions = field(default_factory=RunOptions)
    reading: GraphOptions = field(default_factory=GraphOptions)


@dataclass(frozen=True)
class TrainGraphMap(TrainGraph):
    """Learn a rule from a graph that both ends know, and fit the codewords to it."""

    settings: GraphMapConfig = field(default_factory=GraphMapConfig)


@dataclass(frozen=True)
class TrainIsac(TrainGraph):
    """Teach the rule to a destination that never sees a link."""

    settings: IsacConfig = field(default_factory=IsacConfig)


@dataclass(frozen=True)
class TrainGae(TrainGraph):
    """Train a graph autoencoder, whose embeddings cross the channel."""

    settings: GaeConfig = field(default_factory=GaeConfig)


@dataclass(frozen=True)
class TrainVgae(TrainGraph):
    """Train a variational graph autoencoder, whose embeddings cross the channel."""

    settings: VgaeConfig = field(default_factory=VgaeConfig)


def graph_map(program: str, arguments: list[str]) -> None:
    """`semcom train graph-map`."""
    options = parse(TrainGraphMap, program, arguments)
    _train(options, options.settings)


def isac(program: str, arguments: list[str]) -> None:
    """`semcom train isac`."""
    options = parse(TrainIsac, program, arguments)
    _train(options, options.settings)


def gae(program: str, arguments: list[str]) -> None:
    """`semcom train gae`."""
    options = parse(TrainGae, program, arguments)
    _train(options, options.settings)


def vgae(program: str, arguments: list[str]) -> None:
    """`semcom train vgae`."""
    options = parse(TrainVgae, program, arguments)
    _train(options, options.settings)


def _train(options: TrainGraph, config: Config) -> None:
    from semcom.graph.reading.load import load_graph
    from semcom.training.holding import check_output

    check_output(options.output, options.run.overwrite)
    graph = load_graph(options.data, options.reading)
    remark(str(graph))
    from semcom.graph.train import train_graph

    trained = train_graph(graph, options.output, config, options.run)
    if "traffic" in trained.arrays:
        symbols, indices, scores = trained.arrays["traffic"]
        remark(f"traffic: {symbols:,} symbols of terms, {indices:,} bits of indices, {scores:,} bits of scores")
    remark(f"trained; use it with `semcom graph` or --system {options.output}")

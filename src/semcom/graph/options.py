"""How a graph is read, and the settings of each graph system."""

import math
from dataclasses import dataclass
from typing import Literal

from semcom.errors import require
from semcom.settings import check_fields

MAX_DIMENSIONS = 1024
MAX_RELATIONS = 2000
PILOTS = 8
"""With fewer, a burst of one term is too short to tell from noise unless the SNR is high."""

Header = Literal["auto", "yes", "no"]
Format = Literal["auto", "table", "adjlist", "matrix", "mtx", "pajek", "graphml", "gexf", "gml", "npz"]


@dataclass(frozen=True)
class GraphOptions:
    """How a graph's file is read."""

    header: Header = "auto"
    """Whether a table's first row names its columns."""
    columns: tuple[str, str] | None = None
    """The two columns of a table that hold the terms, by name or by number from 1."""
    encoding: str = "utf-8"
    """The encoding of a text file. GraphML and GEXF name their own."""
    format: Format = "auto"
    """The file's format, where its name and its first lines do not tell. A table has one link a row."""
    relation: str | None = None
    """The column of a table, or the attribute of an edge, that holds each link's relation."""

    def __post_init__(self) -> None:
        check_fields(self)


@dataclass(frozen=True)
class GraphMapConfig:
    """The settings of graph-map."""

    unknown: float = 0.1
    """The share of all true links that the graph is expected to lack."""
    pilots: int = PILOTS
    """Known symbols before each message, which settle the fade's sign and tell a burst from noise.
    The benchmark has 0."""
    relations: bool = True
    """Learn directed facts where the graph has relations. Without, only its links are learned, which is faster."""

    def __post_init__(self) -> None:
        check_fields(self)
        require(0.001 <= self.unknown <= 0.9, "unknown must be from 0.001 to 0.9")
        _check_pilots(self.pilots)


@dataclass(frozen=True)
class IsacConfig:
    """The settings of iSAC."""

    dimensions: int = 50
    """The length of a term's vector, on both sides."""
    batch: int = 1024
    """Explicit terms sent in an iteration."""
    samples: int = 16
    """Implicit terms that the destination draws for each."""
    candidates: int = 1024
    """The size of R_v. In a graph with more terms it is drawn anew in each iteration."""
    entropy: float = 2.0
    """How much flatter than its rule the destination guesses, to explore. The paper has 0."""
    offset: float = 3.0
    """Taken from the evaluator's dot product, so that unrelated terms can score below a half. The paper has 0."""
    optimiser: Literal["adam", "sgd"] = "adam"
    """The paper has sgd, with a learning rate of 0.001."""
    learning_rate: float = 0.02
    """For both sides."""
    snr: float = 10.0
    """Es/N0 in dB of the AWGN channel that the term signals cross in training."""
    pilots: int = PILOTS
    """Known symbols before each message, which settle the fade's sign and tell a burst from noise.
    The benchmark has 0."""
    feedback: Literal["scores", "distance"] = "scores"
    """What the source sends back in an iteration: a score for each guess, or one distance for all, as in the paper."""

    def __post_init__(self) -> None:
        check_fields(self)
        _check_learning(self.dimensions, self.learning_rate)
        require(1 <= self.batch <= 16_384, "batch must be from 1 to 16,384")
        require(2 <= self.samples <= 1024, "samples must be from 2 to 1,024")
        require(2 <= self.candidates <= 32_768, "candidates must be from 2 to 32,768")
        require(0 <= self.entropy < math.inf, "entropy must be 0 or more")
        require(abs(self.offset) <= 20, "the offset must be within ±20")
        require(abs(self.snr) <= 200, "the SNR must be within ±200 dB")
        _check_pilots(self.pilots)


@dataclass(frozen=True)
class GaeConfig:
    """The settings of a graph autoencoder."""

    dimensions: int = 50
    """The length of a term's embedding. Two numbers make one symbol."""
    learning_rate: float = 0.01
    """Adam's learning rate."""

    def __post_init__(self) -> None:
        check_fields(self)
        _check_learning(self.dimensions, self.learning_rate)
        require(self.dimensions % 2 == 0, "dimensions must be even")


@dataclass(frozen=True)
class VgaeConfig(GaeConfig):
    """The settings of a variational graph autoencoder."""


Config = GraphMapConfig | IsacConfig | GaeConfig
SYSTEMS: dict[str, type[Config]] = {
    "graph-map": GraphMapConfig,
    "isac": IsacConfig,
    "gae": GaeConfig,
    "vgae": VgaeConfig,
}


def _check_learning(dimensions: int, learning_rate: float) -> None:
    require(2 <= dimensions <= MAX_DIMENSIONS, f"dimensions must be from 2 to {MAX_DIMENSIONS:,}")
    require(0 < learning_rate < math.inf, "the learning rate must be above 0")


def _check_pilots(pilots: int) -> None:
    require(0 <= pilots <= 256, "pilots must be from 0 to 256")

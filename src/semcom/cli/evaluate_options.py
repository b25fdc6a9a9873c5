"""The options of `semcom eval`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import arg

from semcom.errors import require
from semcom.graph.options import Format, Header
from semcom.link.channels.options import ChannelOptions
from semcom.text.forms import Form
from semcom.text.options import CorpusOptions, Split


@dataclass(frozen=True)
class Evaluate:
    """Score systems across channels and SNRs, all through the same fades."""

    data: str
    """A file, a folder, or europarl, which is downloaded. For graph systems, a graph or messages of terms."""
    system: tuple[str, ...] = ("lm-map",)
    """Built-in names, trained folders, or module:name. +csi after a name gives it the true h,
    and DIR+bits is a graph system with no inference."""
    channel: tuple[str, ...] = ("rayleigh",)
    """Any of awgn, rician, rayleigh, doppler, offset, tdl-a to tdl-e, and module:name.
    deepsc-awgn, deepsc-rician and deepsc-rayleigh follow DeepSC's conventions."""
    snr: tuple[float, ...] | None = None
    """Es/N0 in dB. By default 0 to 24 in steps of 3."""
    energy: tuple[float, ...] | None = None
    """In place of --snr, the energy a word in dB: Es/N0 times symbols a word. It compares unequal rates fairly."""
    seed: tuple[int, ...] = (0,)
    """Seeds the fades and the noise. The sweep is run once for each."""
    rounds: int | None = None
    """Send each line again until it is verified, up to this many times in all. It turns on --checksum."""
    limit: int | None = None
    """Score only this many messages."""

    output: Annotated[Path | None, arg(aliases=["-o"])] = None
    """A .json, .csv or .tex file for the results."""
    per_message: Path | None = None
    """A .json or .csv file for what became of each message, with its scores."""
    differences: Path | None = None
    """A result file for each later system's scores minus the first's, paired message by message."""
    pool: bool = False
    """Join the runs of one kind of system, over seeds and trained folders, into their mean with a band."""
    figure: Path | None = None
    """Draw the results too, as `semcom plot` does."""
    beside: tuple[Path, ...] = ()
    """Result files, such as published ones, whose curves in the same channels join that figure."""
    outage: float | None = None
    """Add the outage limit for this many bits a word in 8 symbols. lm-map's model needs 6.6 on Europarl."""
    score: tuple[str, ...] = ()
    """Scores of your own, as module:function. Each takes the line sent and the line received, and gives a number."""
    similarity: bool = False
    """Score sentence similarity too. Needs the `similarity` extra."""
    graph: Path | None = None
    """A graph-map folder. With --infer and --held-out, score the implicit terms that it infers from each line."""
    infer: int = 0
    """How many new facts to infer from each received line."""
    held_out: str | None = None
    """A file of true facts or links that --graph was not trained on."""

    form: Form | None = None
    """Send and score lines as written, or in plain form. The default is plain for europarl, else verbatim."""
    split: Split = "auto"
    """The part that training holds out, or all sentences. `auto` is test for europarl and for a folder
    that is already split, else all."""
    training_lines: Literal["skip", "score"] = "skip"
    """What to do with a line that one of the systems was trained on."""
    walks: int | None = None
    """For graph systems: read --data as a graph, and send this many random walks of 8 terms on it.
    With 0, each line of --data is a message. By default 1,000 walks, unless lines hold over 3 terms."""
    header: Header = "auto"
    """Whether the first row of a graph's table names its columns."""
    columns: tuple[str, str] | None = None
    """The two columns of a graph's table that hold the terms."""
    relation: str | None = None
    """The column of a graph's table, or the attribute of its edges, that holds each link's relation."""
    format: Format = "auto"
    """The format of a graph's file, if neither its name nor its content tells."""

    effort: float = 1.0
    """Trades time for quality, in the systems that search."""
    checksum: bool = False
    """Send lm-map's checksum, as `send` does. The benchmark is measured without it."""
    pretrained: str | None = None
    """A causal language model for both ends, such as HuggingFaceTB/SmolLM2-135M, or its folder.
    Needs the `pretrained` extra."""
    examples: Path | None = None
    """A file of lines like those that are sent, to which the pretrained model adapts. They count as training lines."""
    symbols_per_word: tuple[float, ...] = ()
    """One or more rates, for the systems whose rate can be set. Each is measured at every rate."""
    device: str = "auto"
    """A torch device."""
    channels: ChannelOptions = field(default_factory=ChannelOptions)
    corpus: CorpusOptions = field(default_factory=CorpusOptions)

    def __post_init__(self) -> None:
        given = (self.system, self.channel, self.seed, self.snr != (), self.energy != ())
        require(all(given), "--system, --channel, --seed, --snr and --energy each need a value")
        require(not (self.snr and self.energy), "give either --snr or --energy")
        require(len(set(self.seed)) == len(self.seed), "a seed is given twice")
        require(min(self.seed) >= 0, f"a seed must be 0 or more, not {min(self.seed)}")
        require(self.data != "-" or len(self.seed) == 1, "standard input can be read only once, so give one seed")
        require(self.limit is None or self.limit > 0, "--limit must be above 0")
        require(self.figure or not self.beside, "--beside needs --figure, the file to draw")
        require(self.outage is None or self.outage > 0, "--outage must be above 0")

    def refuse_unused(self, users: str, *names: str) -> None:
        """Refuse any of these options that was given, since it is only for `users`."""
        defaults = vars(Evaluate(self.data)) | vars(CorpusOptions())
        given = vars(self) | vars(self.corpus)
        for name in sorted(names):
            require(given[name] == defaults[name], f"--{name.replace('_', '-')} is for {users}")

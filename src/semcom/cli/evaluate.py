"""`semcom eval`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import arg

from semcom.cli.parsing import parse
from semcom.errors import require, require_extra
from semcom.graph.options import GraphOptions, Header
from semcom.link.channels.options import ChannelOptions
from semcom.terminal import printable
from semcom.text.forms import Form
from semcom.text.options import CorpusOptions, Split

if TYPE_CHECKING:
    from semcom.evaluation.results import Result
    from semcom.evaluation.sweep import Scores

    _Task = tuple[Iterable[tuple[str, str]], str, Callable[[], Scores]]
    """The messages with their places, what to call their form, and how to score them."""


@dataclass(frozen=True)
class Evaluate:
    """Score systems across channels and SNRs, all through the same fades."""

    data: str
    """A file, a folder, or europarl, which is downloaded. For graph systems, a graph or messages of terms."""
    walks: int | None = None
    """For graph systems: read --data as a graph, and send this many random walks of 8 terms on it.
    With 0, each line of --data is a message. By default 1,000 walks, unless lines hold over 3 terms."""
    header: Header = "auto"
    """Whether the first row of a graph's table names its columns."""
    columns: tuple[str, str] | None = None
    """The two columns of a graph's table that hold the terms."""
    system: tuple[str, ...] = ("lm-map",)
    """Built-in names, trained folders, or module:name. +csi after a name gives it the true h,
    and DIR+bits is a graph system with no inference."""
    channel: tuple[str, ...] = ("rayleigh",)
    """Any of awgn, rician, rayleigh, doppler, offset, tdl-a to tdl-e, and module:name.
    deepsc-awgn, deepsc-rician and deepsc-rayleigh follow DeepSC's conventions."""
    snr: tuple[float, ...] = (0, 3, 6, 9, 12, 15, 18, 21, 24)
    """Es/N0 in dB."""
    output: Annotated[Path | None, arg(aliases=["-o"])] = None
    """A .json or .csv file for the results."""
    figure: Path | None = None
    """Draw the results too, as `semcom plot` does."""
    beside: tuple[Path, ...] = ()
    """Result files, such as published ones, whose curves in the same channels join that figure."""
    outage: float | None = None
    """Add the outage limit for this many bits a word in 8 symbols. lm-map's model needs 6.6 on Europarl."""
    form: Form | None = None
    """Send and score lines as written, or in plain form. The default is plain for europarl, else verbatim."""
    split: Split = "auto"
    """The part that training holds out, or all sentences. `auto` is test for europarl and for a folder
    that is already split, else all."""
    limit: int | None = None
    """Score only this many messages."""
    similarity: bool = False
    """Score sentence similarity too. Needs the `similarity` extra."""
    seed: int = 0
    """Seeds the fades and the noise."""
    effort: float = 1.0
    """Trades time for quality (lm-map)."""
    checksum: bool = False
    """Send checksums (lm-map)."""
    pretrained: str | None = None
    """A causal model on Hugging Face, such as HuggingFaceTB/SmolLM2-135M, to rescore doubtful lines (lm-map).
    Needs the `pretrained` extra."""
    device: str = "auto"
    """A torch device."""
    channels: ChannelOptions = field(default_factory=ChannelOptions)
    corpus: CorpusOptions = field(default_factory=CorpusOptions)


def evaluate(program: str, arguments: list[str]) -> None:
    options = parse(Evaluate, program, arguments)
    from semcom.evaluation import figures, outage, results, sweep
    from semcom.systems import load_channel, load_system
    from semcom.training import ranks

    require(options.system and options.channel and options.snr, "--system, --channel and --snr each need a value")
    require(options.limit is None or options.limit > 0, "--limit must be above 0")
    if options.output:
        results.is_csv(options.output)
        require(options.output.resolve() != Path(options.data).resolve(), f"{options.output}: is the data too")
    if options.figure:
        figures.figure_paths(options.figure)
    require(options.figure or not options.beside, "--beside needs --figure, the file to draw")
    require(options.outage is None or options.outage > 0, "--outage must be above 0")
    others = [row for path in options.beside for row in results.read_results(path)]
    channels = [load_channel(name, options.channels) for name in options.channel]
    for channel in channels if options.outage else []:
        outage.share_delivered(channel, 0, 1)  # Refuses a channel that has no such limit before the sweep, not after.
    systems = [
        load_system(
            name, device=options.device, effort=options.effort, checksum=options.checksum, pretrained=options.pretrained
        )
        for name in options.system
    ]
    require(len({system.carries for system in systems}) == 1, "text and graph systems cannot share one sweep")
    messages, form, scores = _terms(options) if systems[0].carries == "terms" else _text(options)
    data, messages = f"{Path(options.data).resolve().name}, {form}", islice(messages, options.limit)
    with ranks.across_ranks():
        rows = sweep.evaluate(systems, messages, channels, options.snr, seed=options.seed, data=data, scores=scores)
        if not ranks.leads():
            return
    if options.outage:
        rows += outage.outage_limit(channels, options.snr, options.outage, like=rows[0])
    try:
        if options.output:
            results.write_results(rows, options.output)
    finally:  # A long sweep is not lost to a full disk.
        print(table(rows))
    if options.figure:
        measured = {row.channel for row in rows}
        figures.plot(rows + [row for row in others if row.channel in measured], options.figure)


def _text(options: Evaluate) -> "_Task":
    from semcom.text.corpus import EUROPARL
    from semcom.text.messages import read_messages
    from semcom.text.scores import TextScores, sentence_similarity

    require(options.walks is None, "--walks is for graph systems")
    if options.similarity:
        require_extra("similarity", "sentence_transformers")
    form = options.form or ("plain" if options.data == EUROPARL else "verbatim")
    scores = partial(TextScores, sentence_similarity if options.similarity else None)
    return read_messages(options.data, form, options.split, options.corpus), form, scores


def _terms(options: Evaluate) -> "_Task":
    from semcom.graph.messages import read_term_messages
    from semcom.graph.scores import TermScores

    require(not options.similarity and options.form != "plain", "--similarity and --form are for text systems")
    reading = GraphOptions(options.header, options.columns, options.corpus.encoding)
    return *read_term_messages(options.data, options.walks, options.seed, reading), TermScores


def table(rows: Sequence["Result"]) -> str:
    """The results in columns. ± is the larger side of the 95% interval."""
    names = list(rows[0].scores)
    cells = [["system", "side information", f"symbols/{rows[0].unit}", "channel", "SNR dB", "messages", *names]]
    for row in rows:
        scores = [str(row.scores.get(name, "")) for name in names]
        messages = f"{row.messages}" + (f" ({row.refused} refused)" if row.refused else "")
        about = [row.system, row.side_information, f"{row.symbols_per_word:.2f}", row.channel, f"{row.snr_db:g}"]
        cells.append([*map(printable, about), messages, *scores])
    return columns(cells)


def columns(cells: Sequence[Sequence[str]]) -> str:
    """Rows of cells, aligned."""
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)

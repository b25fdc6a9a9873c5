"""`semcom eval`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from semcom.cli.evaluate_options import Evaluate
from semcom.cli.inference import implicit_scores
from semcom.cli.parsing import parse
from semcom.errors import require, require_extra
from semcom.files import protect_inputs
from semcom.terminal import remark

if TYPE_CHECKING:
    from semcom.evaluation.rows import Result
    from semcom.evaluation.scoring import OwnScore
    from semcom.link.channels.block_fading import Channel
    from semcom.link.system import System

_SNRS_DB = (0, 3, 6, 9, 12, 15, 18, 21, 24)


def evaluate(program: str, arguments: list[str]) -> None:
    """Run a sweep, print its table, and write the files that were asked for."""
    options = parse(Evaluate, program, arguments)
    from semcom.evaluation import outage, results
    from semcom.systems import load_channels
    from semcom.training import ranks

    _check_files(options)
    others = [row for path in options.beside for row in results.read_results(path)]
    channels = load_channels(options.channel, options.channels)
    for channel in channels if options.outage else []:
        outage.share_delivered(channel, 0, 1)  # Refuses a channel that has no such limit before the sweep, not after.
    own_scores, systems = _own_scores(options.score), _systems(options)
    require(len({system.carries for system in systems}) == 1, "text and graph systems cannot share one sweep")
    require(len(systems) > 1 or not options.differences, "--differences needs at least two systems")
    require(len(systems) * len(options.seed) > 1 or not options.pool, "--pool needs several seeds or folders")
    with ranks.across_ranks():
        rows = [row for seed in options.seed for row in _sweep(options, systems, channels, own_scores, seed)]
        if ranks.leads():
            _report(options, rows, channels, others)


def _check_files(options: Evaluate) -> None:
    """Refuse, before any work, an output of an unknown format, or one that would replace an input or another output."""
    from semcom.evaluation import figures, results
    from semcom.systems import files_of
    from semcom.text.corpus import EUROPARL, corpus_files
    from semcom.training.folder import system_files

    for table in filter(None, (options.output, options.differences)):
        results.ending_of(table)
    if options.per_message:
        results.ending_of(options.per_message, results.DATA_ENDINGS)
    outputs = [path for path in (options.output, options.differences, options.per_message) if path]
    outputs += figures.figure_paths(options.figure) if options.figure else []
    require(len({path.resolve() for path in outputs}) == len(outputs), "two outputs have the same name")
    data = [] if options.data == EUROPARL else [path for part in corpus_files(options.data).values() for path in part]
    named = [*options.system, *(name for name in (*options.channel, *options.score) if ":" in name)]
    models = [
        *(file for name in named for file in files_of(name)),
        *(system_files(options.graph) if options.graph else ()),
    ]
    protect_inputs(outputs, [*data, *models, *options.beside, options.examples, options.pretrained, options.held_out])


def _own_scores(names: Sequence[str]) -> dict[str, OwnScore]:
    from semcom.systems import import_name

    for name in names:
        require(":" in name, f"{name}: --score takes module:function; the built-in scores are always measured")
    found = {name.rpartition(":")[2]: import_name(name) for name in names}
    require(len(found) == len(names), "two functions given to --score have the same name")
    return found


def _systems(options: Evaluate) -> list[System]:
    """Each system, and one that takes a rate once for each rate."""
    from semcom.evaluation.naming import distinct_names
    from semcom.link.options import SystemOptions
    from semcom.systems import files_of, load_systems, options_taken
    from semcom.text.structured import read_text

    checkable = [name for name in options.system if "checksum" in options_taken(name)]
    checksum = options.checksum or bool(options.rounds and checkable)
    lines = (
        read_text(options.examples, options.corpus.encoding, as_lines=options.corpus.as_lines)
        if options.examples
        else ()
    )
    examples = [line for _, line in lines if line.strip()] if options.examples else None
    settings = SystemOptions(options.device, options.effort, checksum, options.pretrained, examples)
    rates = options.symbols_per_word or (None,)
    folders = [next((file.parent for file in files_of(name)), None) for name in options.system]
    systems = []
    for number, rate in enumerate(rates):
        loaded = load_systems(options.system, replace(settings, symbols_per_word=rate))
        for name, system, label in zip(options.system, loaded, distinct_names(loaded, folders), strict=True):
            if len(rates) > 1 and "symbols_per_word" in options_taken(name):
                systems.append(replace(system, name=f"{label} @{rate:g}"))
            elif not number:
                systems.append(replace(system, name=label))
    return systems


def _sweep(
    options: Evaluate, systems: list[System], channels: list[Channel], own_scores: dict[str, OwnScore], seed: int
) -> list[Result]:
    from semcom.evaluation import sweep
    from semcom.text.scores import TextScores, sentence_similarity

    if systems[0].carries == "terms":
        messages, form = _terms(options, seed)
    else:
        messages, form, systems = _text(options, systems)
    usual = partial(TextScores, sentence_similarity) if options.similarity else sweep.default_scores(systems[0])
    return sweep.evaluate(
        systems,
        messages,
        channels,
        options.snr or (() if options.energy else _SNRS_DB),
        energies_db=options.energy or (),
        seed=seed,
        data=f"{Path(options.data).resolve().name}, {form}",
        scores=implicit_scores(options.graph, options.held_out, options.infer, systems[0], usual),
        own_scores=own_scores,
        rounds=options.rounds,
        per_message=bool(options.per_message or options.differences),
        training_lines=options.training_lines,
        limit=options.limit,
    )


def _text(options: Evaluate, systems: list[System]) -> tuple[Iterable[tuple[str, str]], str, list[System]]:
    """The messages with their places, their form, and the systems, each of which then knows its training lines."""
    from semcom.evaluation.held_out import with_recovered_lines
    from semcom.text.corpus import EUROPARL
    from semcom.text.messages import read_messages

    options.refuse_unused("graph systems", "walks", "header", "columns", "relation", "format")
    if options.similarity:
        require_extra("similarity", "sentence_transformers")
    if options.training_lines == "skip":
        systems = with_recovered_lines(systems, options.data, options.split, options.corpus)
    form = options.form or ("plain" if options.data == EUROPARL else "verbatim")
    return read_messages(options.data, form, options.split, options.corpus), form, systems


def _terms(options: Evaluate, seed: int) -> tuple[Iterable[tuple[str, str]], str]:
    from semcom.graph.messages import read_term_messages
    from semcom.graph.options import GraphOptions

    require(not options.similarity and options.form != "plain", "--similarity and --form are for text systems")
    options.refuse_unused("text systems", "split", "training_lines", *(set(vars(options.corpus)) - {"encoding"}))
    reading = GraphOptions(options.header, options.columns, options.corpus.encoding, options.format, options.relation)
    return read_term_messages(options.data, options.walks, seed, reading)


def _report(options: Evaluate, measured: list[Result], channels: list[Channel], others: list[Result]) -> None:
    from semcom.evaluation import comparing, figures, outage, results
    from semcom.evaluation.rows import table
    from semcom.systems import options_taken

    rows = measured
    try:
        rows = list(comparing.pool(measured)) if options.pool else list(measured)
        if options.outage:
            levels = options.snr or _SNRS_DB
            levels = tuple(map(outage.snr_at_energy, options.energy)) if options.energy else levels
            rows += outage.outage_limit(channels, levels, options.outage, like=rows[0])
        if options.output:
            results.write_results(rows, options.output)
        if options.per_message:
            results.write_messages(measured, options.per_message)
    finally:  # A long sweep is not lost to a full disk.
        print(table(rows))
    if options.differences:
        paired = comparing.differences(measured)
        print(f"\n{table(paired)}")
        results.write_results(paired, options.differences)
    if options.figure:
        drawn = rows + [row for row in others if row.channel in {channel.name for channel in channels}]
        by_rate = len(options.symbols_per_word) > 1 and len(options.snr or _SNRS_DB) == 1
        figures.plot(drawn, options.figure, x="energy" if options.energy else "rate" if by_rate else "snr")
    unchecked = [name for name in options.system if "checksum" in options_taken(name)]
    if unchecked and not (options.checksum or options.rounds):
        remark(f"{', '.join(unchecked)}: measured without the checksum that `send` adds; --checksum includes it")

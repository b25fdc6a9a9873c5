"""`semcom train` for the text systems."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tyro
from tyro.conf import arg

from semcom.cli.parsing import parse
from semcom.errors import require
from semcom.terminal import remark
from semcom.text.forms import TrainingForm
from semcom.text.lmmap.config import LmMapConfig
from semcom.text.neural.config import CodecConfig
from semcom.text.options import CorpusOptions
from semcom.text.tigsc.config import PRESETS, AutoencoderConfig, GanConfig, Preset
from semcom.training.options import RunOptions

if TYPE_CHECKING:
    from semcom.link.channels.block_fading import Channel
    from semcom.text.corpus import Corpus


@dataclass(frozen=True)
class TrainText:
    data: str
    """A file, a folder, or europarl, which is downloaded. Files may be compressed."""
    output: Annotated[Path, arg(aliases=["-o"])]
    """The folder for the trained system."""
    form: TrainingForm | None = None
    """Learn lines as written, in plain form, or a quarter as written and the rest plain.
    The default is both for europarl, else verbatim."""
    run: RunOptions = field(default_factory=RunOptions)
    corpus: CorpusOptions = field(default_factory=CorpusOptions)


@dataclass(frozen=True)
class TrainBuiltIn(TrainText):
    start_from: str | None = None
    """A built-in system or a trained folder to go on from."""


@dataclass(frozen=True, kw_only=True)
class TrainCodec(TrainText):
    """Train an encoder and a decoder of your own."""

    code: str
    """module:name of a function that takes the size of the vocabulary, and returns the two as torch modules."""
    settings: CodecConfig = field(default_factory=CodecConfig)


@dataclass(frozen=True)
class TrainDeepsc(TrainBuiltIn):
    """Train the transformer autoencoder alone."""

    preset: Preset = "fast"
    """The defaults of the options below: tuned for a CPU, or the paper's."""
    autoencoder: AutoencoderConfig = field(default_factory=AutoencoderConfig)


@dataclass(frozen=True)
class TrainTigsc(TrainDeepsc):
    """Train the autoencoder with its suppressor and critic."""

    gan: GanConfig = field(default_factory=GanConfig)


@dataclass(frozen=True)
class TrainLmMap(TrainBuiltIn):
    """Learn tokens, count a language model, and train a codebook. The budget applies to the codebook."""

    model: LmMapConfig = field(default_factory=LmMapConfig)


def lm_map(program: str, arguments: list[str]) -> None:
    options = parse(TrainLmMap, program, arguments)
    from semcom.text.lmmap.train import train_lmmap

    start = _start(options)
    with _prepared(options) as (corpus, form):
        train_lmmap(corpus, options.output, options.model, options.run, form=form, start_from=start)


def deepsc(program: str, arguments: list[str]) -> None:
    preset = _preset(arguments)
    default = TrainDeepsc(tyro.MISSING, tyro.MISSING, preset=preset, autoencoder=PRESETS[preset][0])
    _train_autoencoder(parse(TrainDeepsc, program, arguments, default=default), None)


def ti_gsc(program: str, arguments: list[str]) -> None:
    preset = _preset(arguments)
    autoencoder, gan = PRESETS[preset]
    default = TrainTigsc(tyro.MISSING, tyro.MISSING, preset=preset, autoencoder=autoencoder, gan=gan)
    options = parse(TrainTigsc, program, arguments, default=default)
    _train_autoencoder(options, options.gan)


def codec(program: str, arguments: list[str]) -> None:
    options = parse(TrainCodec, program, arguments)
    from semcom.systems import import_name
    from semcom.text.codec.train import train_codec

    require(":" in options.code, f"--code must be module:name, not {options.code!r}")
    build, (config, channel) = import_name(options.code), _with_channel(options.settings)
    with _prepared(options, f"@{options.code}") as (corpus, form):
        train_codec(corpus, options.output, build, config, options.run, form=form, channel=channel)


def _preset(arguments: list[str]) -> Preset:
    """The preset sets the other options' defaults, so it is read first."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--preset", choices=PRESETS, default="fast")
    return parser.parse_known_args(arguments)[0].preset


def _train_autoencoder(options: TrainDeepsc, gan: GanConfig | None) -> None:
    from semcom.text.tigsc.train import train_tigsc

    start, (config, channel) = _start(options), _with_channel(options.autoencoder)
    with _prepared(options) as (corpus, form):
        train_tigsc(corpus, options.output, config, gan, options.run, form=form, start_from=start, channel=channel)


def _with_channel[Config: CodecConfig](config: Config) -> tuple[Config, Channel | None]:
    """The config, and the user's own channel if it names one. A wrong name is refused before the corpus is read."""
    from semcom.systems import load_channel

    channel = load_channel(config.channel)
    return (replace(config, channel=CodecConfig.channel), channel) if ":" in config.channel else (config, None)


def _start(options: TrainBuiltIn) -> Path | None:
    from semcom.systems import trained_folder

    start = trained_folder(options.start_from) if options.start_from else None
    require(not start or start.resolve() != options.output.resolve(), "--start-from must differ from the output")
    return start


@contextmanager
def _prepared(options: TrainText, code: str = "") -> Iterator[tuple[Corpus, TrainingForm]]:
    """Check the output, read the corpus and join the other ranks. `code` follows the folder in the system's name."""
    from semcom.text.corpus import EUROPARL, load_corpus
    from semcom.training.device import pick_device
    from semcom.training.holding import check_output
    from semcom.training.ranks import across_ranks, leads

    pick_device(options.run.device)
    with across_ranks():
        check_output(options.output, options.run.overwrite)
        corpus = load_corpus(options.data, options.corpus)
        if leads():
            remark(str(corpus))
        yield corpus, options.form or ("both" if options.data == EUROPARL else "verbatim")
        if leads():
            remark(f"trained; use it with --system {options.output}{code}")

"""Training `ti-gsc` and `deepsc`."""

from dataclasses import asdict, replace
from pathlib import Path

import torch

from semcom.errors import require
from semcom.link.channels.block_fading import Channel
from semcom.settings import check_setting
from semcom.text.corpus import Corpus
from semcom.text.forms import TrainingForm
from semcom.text.neural.config import refuse_unused
from semcom.text.neural.own_code import describe_code
from semcom.text.neural.signals import training_channel
from semcom.text.neural.training_text import TrainingText
from semcom.text.neural.transceiver import load_weights
from semcom.text.tigsc.config import AutoencoderConfig, GanConfig
from semcom.text.tigsc.job import tigsc_job
from semcom.text.tigsc.loading import SIZES, own_suppressor
from semcom.text.tigsc.model import Model
from semcom.text.tigsc.own_parts import AddedLoss, BuildPart
from semcom.text.tigsc.schemes import Gan
from semcom.training.device import pick_device
from semcom.training.folder import WEIGHTS, fingerprint, load_tensors, read_config, unpacking
from semcom.training.holding import check_output, holding
from semcom.training.loop import fit
from semcom.training.options import RunOptions


def train_tigsc(
    corpus: Corpus,
    folder: str | Path,
    config: AutoencoderConfig = AutoencoderConfig(),
    gan: GanConfig | None = GanConfig(),
    run: RunOptions = RunOptions(),
    *,
    form: TrainingForm = "verbatim",
    start_from: str | Path | None = None,
    channel: Channel | None = None,
    suppressor: BuildPart | None = None,
    critic: BuildPart | None = None,
    added_loss: AddedLoss | None = None,
) -> None:
    """Train `ti-gsc`, or `deepsc` if `gan` is None. The folder's config.json records any parts of your own.

    Args:
        corpus: From `load_corpus`.
        folder: Where the trained system goes. If a run was stopped there, the same call resumes it.
        config: The autoencoder, its training channel and its optimiser.
        gan: The suppressor, the critic and the weights of the losses.
        run: The budget, the seed and the device.
        form: Learn the lines as written, in plain form, or both.
        start_from: A trained folder of either kind and the same sizes, whose tokens and weights are taken.
        channel: Any channel object, your own too, in place of the one that `config` names.
        suppressor: A class or function that takes the real values a token, 2 × symbols a token, and returns a module
            in place of the U-Net. It maps a signal, (batch, tokens, values), to one of the same shape.
            Load the result with `load_system(folder, code=suppressor)`, or as `FOLDER@module:name`.
        critic: The same for the critic, which maps a signal to scores, (batch,).
        added_loss: Takes `Signals` and returns one number, which is added wherever the cross-entropy is descended.
    """
    check_setting("config", config, AutoencoderConfig)
    check_setting("gan", gan, GanConfig | None)
    check_setting("run", run, RunOptions)
    folder, device, start = Path(folder), pick_device(run.device), None if start_from is None else Path(start_from)
    require(added_loss is None or callable(added_loss), "added_loss must be a function")
    _check_gan(gan, start, suppressor, critic)
    training_channel(config, channel)  # A wrong channel is refused before the corpus is tokenised.
    if start:
        _check_start(start, config)
    check_output(folder, run.overwrite)

    text = TrainingText.prepare(corpus, config, form, run.seed, start)
    with torch.random.fork_rng():
        torch.manual_seed(run.seed)
        model = Model(len(text.tokens), config, gan, channel, suppressor).to(device)
        adversary = Gan.around(model, gan, critic) if gan else None
    own = {"channel": channel, "suppressor": suppressor, "critic": critic, "added_loss": added_loss}
    description = {
        "system": "ti-gsc" if gan else "deepsc",
        "autoencoder": asdict(replace(config, channel=channel.name) if channel else config),
        "gan": gan and asdict(gan),
        "code": {name: None if part is None else describe_code(part) for name, part in own.items()},
        "start": start and _take_weights(model, start, suppressor),
        **text.description,
        "seed": run.seed,
    }
    with holding(folder, description, run.overwrite, text.files) as place:
        fit(tigsc_job(model, adversary, text.batches, text.valid, text.steps, added_loss), place, run)


def _check_gan(
    gan: GanConfig | None, start: Path | None, suppressor: BuildPart | None, critic: BuildPart | None
) -> None:
    """Refuse the settings that this run would not obey."""
    if gan is None:
        require(suppressor is None and critic is None, "deepsc has no suppressor and no critic; pass a GanConfig")
        return
    if gan.scheme == "jot":
        refuse_unused(gan, "under the scheme jot", "alternate_every", "aot_adversarial_weight")
    if suppressor is not None:
        refuse_unused(gan, "on your own suppressor", "suppressor_width")
    if critic is not None:
        refuse_unused(gan, "on your own critic", "critic_width", "critic_norm")
    if gan.freeze_autoencoder:
        require(start, "freeze_autoencoder needs a trained autoencoder to start from")
        refuse_unused(gan, "on a frozen autoencoder", "suppression_trains_encoder")


def _check_start(folder: Path, config: AutoencoderConfig) -> None:
    stored = read_config(folder)
    require(stored["system"] in ("ti-gsc", "deepsc"), f"{folder}: is not a ti-gsc or deepsc system")
    with unpacking(folder):
        sizes = {name: stored["autoencoder"][name] for name in (*SIZES, "vocabulary")}
    if config.vocabulary != sizes.pop("vocabulary"):
        refuse_unused(config, f"since the tokens are those of {folder}", "vocabulary")
    for name, size in sizes.items():
        wanted = getattr(config, name)
        require(size == wanted, f"{folder}: has {name} {size}, so a model with {name} {wanted} cannot start from it")


def _take_weights(model: Model, folder: Path, suppressor: BuildPart | None) -> str:
    """Take the autoencoder's weights, and the suppressor's if it is of the same kind. Returns a hash of them."""
    stored, (tensors, _) = read_config(folder), load_tensors(folder / WEIGHTS)
    fresh = {name: tensor for name, tensor in model.state_dict().items() if name.startswith("suppressor.")}
    with unpacking(folder, "its files are damaged, or its suppressor is of another size"):
        name = None if suppressor is None else describe_code(suppressor)["name"]
        if not (fresh and stored["gan"] and own_suppressor(stored) == name):
            tensors = {key: tensor for key, tensor in tensors.items() if not key.startswith("suppressor.")}
        load_weights(model, fresh | tensors)
    return fingerprint(*(tensors[key] for key in sorted(tensors)))

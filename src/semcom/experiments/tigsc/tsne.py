"""Figures 12 and 13: where the commonest words lie as they are sent, received and suppressed."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import torch

from semcom.errors import SemcomError
from semcom.evaluation.figures import drawing, line_style
from semcom.experiments.tigsc.models import Autoencoder
from semcom.experiments.tigsc.study import Study
from semcom.files import read_json, require_version, write_json
from semcom.link.channels.names import named_channel
from semcom.link.simulation import seeded
from semcom.text.tigsc.loading import load_model
from semcom.training.folder import read_config

MODEL = Autoencoder("jot", "rician")
SENT = ["sent"]
ARRIVED = [f"{stage}, {snr_db} dB" for snr_db in (24, 12, 0) for stage in ("received", "suppressed")]
_FORMAT, _VERSION = "semcom-tsne", 1
_WORDS, _EACH = 11, 60


def write_tsne(views: list[str], study: Study, path: Path) -> None:
    """Embed each view of the words' symbols in the plane."""
    from sklearn.manifold import TSNE

    words, signals = _signals(study)
    places = {}
    for view in views:
        embedded = TSNE(perplexity=min(30, len(words) - 1), random_state=0).fit_transform(np.array(signals[view]))
        places[view] = " ".join(f"{value:.1f}" for value in embedded.flat)
    write_json(path, {"format": _FORMAT, "version": _VERSION, "words": " ".join(words), "views": places})


@torch.no_grad()
def _signals(study: Study) -> tuple[list[str], dict[str, list[np.ndarray]]]:
    folder = study.path(MODEL)
    model, tokens = load_model(folder, read_config(folder))
    counts = Counter(word for message in study.messages for word in message.split())
    wanted = {f" {word}".encode(): _EACH for word, _ in counts.most_common(_WORDS)}
    words: list[str] = []
    signals: dict[str, list[np.ndarray]] = defaultdict(list)
    for number, ids in enumerate(tokens.encode(study.messages).rows()):
        if len(ids) > model.config.max_tokens:
            continue
        pieces, places = [*(tokens.pieces[token] for token in ids), b" "], []
        for place, piece in enumerate(pieces[:-1]):
            if wanted.get(piece) and pieces[place + 1].startswith(b" "):
                wanted[piece] -= 1
                words.append(piece.decode().strip())
                places.append(place)
        if not places:
            continue
        views = [model.encoder(torch.from_numpy(ids).long()[None])]
        for snr_db in (24, 12, 0):
            arrival = named_channel(MODEL.channel)(model.modulate(views[0]), snr_db, seeded(0, number))
            received = model.demodulate(arrival.y, None)
            views += [received, model.suppressor(received)]
        for name, signal in zip(SENT + ARRIVED, views, strict=True):
            signals[name] += list(signal[0, places].numpy())
    return words, signals


def draw_tsne(path: Path, figure: Path) -> None:
    match read_json(path):
        case {"format": found, "version": version, "words": str(text), "views": dict(views)} if found == _FORMAT:
            require_version(path, version, _VERSION)
        case _:
            raise SemcomError(f"{path}: not a t-SNE file of `semcom reproduce`")
    words = np.array(text.split())
    with drawing(figure, len(views), share_y=False, columns=min(2, len(views))) as panels:
        for panel, (view, numbers) in zip(panels, views.items(), strict=True):
            places = np.array(numbers.split(), float).reshape(-1, 2)
            for index, word in enumerate(sorted(set(words))):
                style = line_style(index)
                style.update(linestyle="", markersize=2.6, markeredgewidth=0.5)
                panel.plot(*places[words == word].T, label=word, **style)
            panel.set(title=view, xticks=[], yticks=[])

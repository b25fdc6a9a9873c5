"""The files of a trained graph system."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from semcom.errors import require
from semcom.files import read_json, require_version
from semcom.graph.graph import Ints
from semcom.graph.options import SYSTEMS
from semcom.graph.prior import Prior
from semcom.graph.rules import Arrays
from semcom.graph.stored import check_indices, check_names, check_words
from semcom.graph.terms import Terms
from semcom.training.folder import TERMS, WEIGHTS, load_tensors, read_config, unpacking
from semcom.training.loop import Tensors

FACTS_VERSION = 1
"""Of the `facts.*` arrays and of a chain's symbols. It stands in terms.json, beside the relations' names."""


@dataclass(frozen=True, eq=False)
class Contents:
    """All that a folder holds of a system."""

    kind: str
    terms: Terms
    arrays: Arrays
    """What the rules are made of."""
    prior: Prior
    words: Ints
    """Each term's bits."""
    pilots: int = 0
    relations: Terms = field(default_factory=lambda: Terms([]))
    """The relations that were learned, if any."""


def names_file(terms: Terms, relations: Terms) -> str:
    """The text of terms.json."""
    typed = {"relations": relations.names, "facts_version": FACTS_VERSION} if relations else {}
    return json.dumps({"names": terms.names, "numbered": terms.numbered, **typed}, indent=1, ensure_ascii=False) + "\n"


def pack(arrays: Arrays, prior: Prior, words: Ints) -> Tensors:
    """What a learner's `finish` gives, as the tensors of a weights file."""
    named = {**arrays, **{f"prior.{name}": array for name, array in prior._asdict().items()}, "words": words}
    return {name: torch.from_numpy(array) for name, array in named.items()}


def unpack(kind: str, terms: Terms, relations: Terms, tensors: Tensors, pilots: int) -> Contents:
    """The inverse of `pack`. Raises ValueError unless the arrays fit together, since compiled code will index them."""
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("a weight is NaN or infinite")
    if bool(relations) != ("facts.known" in arrays):
        raise ValueError("the relations and their facts do not match")
    prior = Prior.from_arrays({name: arrays.pop(f"prior.{name}") for name in Prior._fields}, len(terms))
    words = check_words(arrays.pop("words"), len(terms))
    if kind == "graph-map":
        links = check_indices("links", arrays["links"], len(terms), len(terms))
        if not len(links) or (links[:, 0] >= links[:, 1]).any():
            raise ValueError("the links are not pairs of different terms")
    for name in ("vectors", "topics"):
        if name in arrays and (arrays[name].shape[:-1] != (len(terms),) or arrays[name].dtype != np.float32):
            raise ValueError("the terms and their vectors do not match")
    return Contents(kind, terms, arrays, prior, words, pilots, relations)


def read_folder(folder: Path) -> Contents:
    """What `train_graph` wrote there."""
    config = read_config(folder)
    kind = config["system"]
    require(kind in SYSTEMS, f"{folder}: holds {kind!r}, which is not a graph system ({', '.join(SYSTEMS)})")
    tensors, _ = load_tensors(folder / WEIGHTS)
    stored = read_json(folder / TERMS)
    if isinstance(stored, dict) and "relations" in stored:
        require_version(folder / TERMS, stored.get("facts_version"), FACTS_VERSION)
    with unpacking(folder):
        terms = Terms(check_names(stored["names"]), bool(stored["numbered"]))
        relations = Terms(check_names(stored.get("relations", [])))
        return unpack(kind, terms, relations, tensors, getattr(SYSTEMS[kind](**config["settings"]), "pilots", 0))

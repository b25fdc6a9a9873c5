"""A pretrained model as a second opinion on the likeliest lines of an ordinary burst. Each class is a `LineScorer`."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray

from semcom.errors import SemcomError, require_extra
from semcom.text.priors.pretrained.evidence import FLOOR
from semcom.text.priors.pretrained.model import Predictor
from semcom.training.device import pick_device


class ExactModel:
    """A Llama model that is already loaded for the search, with its examples and counted priors."""

    def __init__(self, predictor: Predictor) -> None:
        self.name, self._predictor = predictor.model.name, predictor

    def __call__(self, lines: Sequence[str]) -> NDArray[np.float64]:
        """The natural log of each line's probability, or of as much of it as the model holds."""
        rows = [self._predictor.vocabulary.encode(line)[: self._predictor.most_tokens] for line in lines]
        chances = ([each.probabilities[token] for each, token in line] for line in self._predictor.whole_lines(rows))
        return np.array([np.log(np.array(own, float) + FLOOR).sum() for own in chances])


class AnyCausalModel:
    """A model of any architecture, run by `transformers` on a torch `device`.

    `name` is a model on Hugging Face or a folder. Its weights must be safetensors.
    """

    def __init__(self, name: str, device: str) -> None:
        require_extra("pretrained", "transformers")
        from transformers import AutoModelForCausalLM, AutoTokenizer

        try:
            self._tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            self._model = AutoModelForCausalLM.from_pretrained(
                name, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise SemcomError(f"{name}: cannot load the model: {str(error).splitlines()[0]}") from None
        self.name, self._device, self._lock = Path(name).name, pick_device(device), Lock()
        torch.nn.Module.to(self._model, self._device)

    @torch.inference_mode()
    def __call__(self, lines: Sequence[str]) -> NDArray[np.float64]:
        """The natural log of each line's probability, with a line break before it and after it."""
        with self._lock:  # The model uses every core by itself.
            rows = self._tokenizer([f"\n{line}\n" for line in lines], add_special_tokens=False)["input_ids"]
            ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], True, -1).to(self._device)
            logits = self._model(ids[:, :-1].clamp_min(0), use_cache=False).logits
            losses = F.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten(), ignore_index=-1, reduction="none")
            return -losses.view(len(rows), -1).sum(1).double().cpu().numpy()

import json
from hashlib import shake_128

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from semcom.errors import SemcomError
from semcom.text.priors.pretrained.checkpoint import CONFIG, RECOMMENDED, TOKENIZER, model_file
from semcom.text.priors.pretrained.model import PretrainedModel

WORDS = ["the", "we", "need", "water", "is", "road", "closed", "rapport", "earthquake"]
SETTINGS = {
    "model_type": "llama",
    "vocab_size": 350,
    "hidden_size": 40,
    "intermediate_size": 75,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500.0,
    "tie_word_embeddings": True,
    "bos_token_id": 0,
    "eos_token_id": 0,
}


def tiny_tokenizer(sentencepiece):
    """A few words and their beginnings. Like SmolLM2's, the byte-level one has no token for the byte 4."""
    if sentencepiece:
        space, letters = "▁", ["▁", "-", *"abcdefghijklmnopqrstuvwxyz", *(f"<0x{byte:02X}>" for byte in range(256))]
    else:
        space, letters = "Ġ", sorted(set(pre_tokenizers.ByteLevel.alphabet()) - {"Ą"})
    merges = list(dict.fromkeys((space + word[:i], word[i]) for word in WORDS for i in range(len(word))))
    names = ["<|endoftext|>", *letters, *map("".join, merges)]
    tokenizer = Tokenizer(models.BPE({name: i for i, name in enumerate(names)}, merges, byte_fallback=sentencepiece))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace() if sentencepiece else pre_tokenizers.ByteLevel(False)
    tokenizer.add_special_tokens(names[:1])
    return tokenizer


def tiny_weights(settings, seed):
    """Drawn from SHAKE-128, since a stored recording depends on them and a library's generator may change."""
    size, inner, tokens = (settings[name] for name in ("hidden_size", "intermediate_size", "vocab_size"))
    head = settings.get("head_dim", size // settings["num_attention_heads"])
    queries, keys = head * settings["num_attention_heads"], head * settings["num_key_value_heads"]
    layer = {"input_layernorm": (size,), "post_attention_layernorm": (size,), "self_attn.o_proj": (size, queries)}
    layer |= {f"self_attn.{name}_proj": (rows, size) for name, rows in {"q": queries, "k": keys, "v": keys}.items()}
    layer |= {"mlp.gate_proj": (inner, size), "mlp.up_proj": (inner, size), "mlp.down_proj": (size, inner)}
    shapes = {"model.embed_tokens": (tokens, size), "model.norm": (size,)}
    shapes |= {} if settings["tie_word_embeddings"] else {"lm_head": (tokens, size)}
    shapes |= {f"model.layers.{i}.{name}": layer[name] for i in range(settings["num_hidden_layers"]) for name in layer}
    weights = {}
    for name, shape in shapes.items():
        levels = np.frombuffer(shake_128(f"{name} {seed}".encode()).digest(int(np.prod(shape))), np.int8)
        weights[f"{name}.weight"] = levels.reshape(shape) / np.float32(256) + np.float32(len(shape) == 1)
    return weights


@pytest.fixture(scope="session")
def make_llama(tmp_path_factory):
    """Write a tiny Llama of random weights, with some settings changed. Returns its folder."""

    def make(seed=0, sentencepiece=False, **changes):
        folder, settings = tmp_path_factory.mktemp("models") / "tiny", SETTINGS | changes
        folder.mkdir()
        (folder / CONFIG).write_text(json.dumps(settings))
        tiny_tokenizer(sentencepiece).save(str(folder / TOKENIZER))
        save_file(tiny_weights(settings, seed), folder / "model.safetensors", {"format": "pt"})
        return str(folder)

    return make


@pytest.fixture(scope="session")
def tiny(make_llama):
    pytest.importorskip("huggingface_hub")
    return make_llama()


@pytest.fixture(scope="session")
def tiny_model(tiny):
    return PretrainedModel(tiny)


@pytest.fixture(scope="session")
def smollm():
    """The name of the recommended model, once it is in the cache."""
    pytest.importorskip("huggingface_hub")
    try:
        for name in (CONFIG, TOKENIZER, "model.safetensors"):
            model_file(RECOMMENDED, name)
    except SemcomError as error:
        pytest.skip(str(error))
    return RECOMMENDED

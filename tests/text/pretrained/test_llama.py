"""The forward pass is that of Llama, and its bits do not depend on how it is run."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

from semcom.errors import SemcomError
from semcom.text.priors.pretrained import arithmetic
from semcom.text.priors.pretrained.matrix import multiply, pack
from semcom.text.priors.pretrained.model import PretrainedModel
from semcom.text.priors.pretrained.tree import Tree

TOKENS = np.random.default_rng(0).integers(1, 300, 230)
LLAMA3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}


def logits_after(model, prompt, line):
    llama = model.llama
    return llama.logits(llama.extend(llama.read_prompt(prompt), Tree(model.shape), np.arange(len(line)) - 1, line)[1])


def test_elementary_functions():
    x = np.linspace(-39, 39, 2001, dtype=np.float32)
    np.testing.assert_allclose([arithmetic.exp(each) for each in x], np.exp(x.astype(float)), 1e-5)
    np.testing.assert_allclose(arithmetic.logs(np.exp(x)), x, atol=2e-5)
    np.testing.assert_allclose([arithmetic.rough_log(each) for each in np.exp(x)], x, atol=0.061)
    angles = np.outer(np.arange(8192), [1.0, 0.3, 1e-4])
    expected = np.stack([np.cos(angles), np.sin(angles)], 1)
    np.testing.assert_allclose(arithmetic.rotations(angles[1], 8192), expected, atol=1e-7)


@given(st.integers(1, 15), st.integers(1, 200), st.integers(1, 140), st.floats(-8, 8))
def test_products_of_any_shape_and_scale(count, inputs, outputs, exponent):
    generator = np.random.default_rng(inputs)
    x, w = (generator.standard_normal((rows, inputs), np.float32) for rows in (count, outputs))
    x *= np.float32(10**exponent)
    scale = np.outer(np.linalg.norm(x, axis=1), np.linalg.norm(w, axis=1))
    assert (abs(multiply(x, pack(w)) - x @ w.T) < 1e-4 * scale).all()


@pytest.mark.parametrize("vector", [np.ones(8192), np.eye(1, 64)[0], -np.ones(3), np.zeros(5)])
def test_the_largest_sums_do_not_overflow(vector):
    row = vector.astype(np.float32)[None]
    assert multiply(row, pack(row))[0, 0] == pytest.approx(vector @ vector, 0.005)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"tie_word_embeddings": False, "num_key_value_heads": 4, "head_dim": 16},
        {"rope_scaling": {"rope_type": "llama3", **LLAMA3}},
        {"rope_scaling": {"rope_type": "linear", "factor": 2.0}},
    ],
)
def test_logits_are_those_of_transformers(make_llama, changes):
    folder = make_llama(**changes)
    reference = pytest.importorskip("transformers").LlamaForCausalLM.from_pretrained(folder, dtype=torch.float32)
    expected = reference(torch.from_numpy(TOKENS)[None]).logits[0, 150:].detach().numpy()
    found = logits_after(PretrainedModel(folder), TOKENS[:150], TOKENS[150:])
    assert abs(found - expected).max() < 0.01 * expected.std()


def test_bits_do_not_depend_on_threads_batches_or_order(tiny_model, monkeypatch):
    llama, lines = tiny_model.llama, np.random.default_rng(1).integers(1, 300, (40, 12))
    alone = np.array([logits_after(tiny_model, TOKENS[:100], line) for line in lines])
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    prompt, tree, nodes, left = llama.read_prompt(TOKENS[:100]), Tree(tiny_model.shape), np.full(40, -1), 40
    for step in range(12):  # Lines drop out as they go, and the tree fills and is pruned.
        left -= 2
        nodes, outputs = llama.extend(prompt, tree, tree.prune(nodes[:left]), lines[:left, step])
        assert np.array_equal(llama.logits(outputs), alone[:left, step])
    assert len(tree) < sum(range(16, 40, 2))


def test_the_same_numbers_in_other_files_are_the_same_model(make_llama, tiny_model):
    folder = Path(make_llama())
    weights = {name: tensor.half() for name, tensor in load_file(folder / "model.safetensors").items()}
    shards = {name: f"part-{i % 2}.safetensors" for i, name in enumerate(weights)}
    for shard in set(shards.values()):
        save_file({name: weights[name] for name in weights if shards[name] == shard}, folder / shard)
    (folder / "model.safetensors").unlink()
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert PretrainedModel(str(folder)).digest == tiny_model.digest != PretrainedModel(make_llama(seed=1)).digest


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "gpt2"}, "its architecture is gpt2"),
        ({"attention_bias": True}, "attention_bias"),
        ({"rope_scaling": {"rope_type": "yarn"}}, "yarn"),
        ({"rms_norm_eps": "small"}, "rms_norm_eps must be a number"),
        ({"vocab_size": 100}, "more tokens than the model"),
    ],
)
def test_other_models_are_refused(make_llama, changes, cause):
    with pytest.raises(SemcomError, match=cause):
        PretrainedModel(make_llama(**changes))


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_or_missing_file_is_named(make_llama, name):
    path = Path(make_llama(), name)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(SemcomError, match=name):
        PretrainedModel(str(path.parent))
    path.unlink()
    with pytest.raises(SemcomError, match=f"has no {name}"):
        PretrainedModel(str(path.parent))


def test_a_missing_model(tmp_path):
    with pytest.raises(SemcomError, match="no such folder"):
        PretrainedModel(str(tmp_path / "absent"))

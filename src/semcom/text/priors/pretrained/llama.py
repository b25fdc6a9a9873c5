"""A Llama model whose logits are the same, bit for bit, on any machine and in any batch.

Every line follows one `Prompt`, which is read once. The lines' own tokens form a `Tree`, in which a token attends to
its ancestors. That one structure serves a sender that knows whole lines, a receiver that learns them a token at a
time, and a beam search whose lines share their beginnings.
"""

import hashlib
from typing import NamedTuple

import numpy as np

from semcom.text.priors.pretrained import layers
from semcom.text.priors.pretrained.arithmetic import F32, Floats, rotations
from semcom.text.priors.pretrained.checkpoint import Shape, Weights
from semcom.text.priors.pretrained.matrix import Matrix, multiply, pack, rows_of
from semcom.text.priors.pretrained.tree import Indices, Tree
from semcom.text.priors.pretrained.workers import Workers

Memory = list[tuple[Matrix, Matrix]]
"""The prompt's keys and values in one layer, for each head that has them."""


class Layer(NamedTuple):
    attention_gains: Floats
    query_key_value: Matrix
    attention_output: Matrix
    mlp_gains: Floats
    gate_up: Matrix
    down: Matrix


class Prompt(NamedTuple):
    """What the model keeps of the tokens that come before every line."""

    length: int
    memory: list[Memory]


class Llama:
    """The weights, quantised, and the forward pass."""

    def __init__(self, shape: Shape, weights: Weights) -> None:
        self.shape = shape
        size, inner = shape.hidden_size, shape.intermediate_size
        queries, keys = shape.num_attention_heads * shape.head_dim, shape.num_key_value_heads * shape.head_dim

        def matrix(inputs: int, outputs: dict[str, int]) -> Matrix:
            parts = [weights.read(f"{name}.weight", count, inputs) for name, count in outputs.items()]
            return pack(np.concatenate(parts) if len(parts) > 1 else parts[0])

        def layer(at: str) -> Layer:
            own = f"{at}.self_attn"
            return Layer(
                weights.read(f"{at}.input_layernorm.weight", size).copy(),
                matrix(size, {f"{own}.q_proj": queries, f"{own}.k_proj": keys, f"{own}.v_proj": keys}),
                matrix(queries, {f"{own}.o_proj": size}),
                weights.read(f"{at}.post_attention_layernorm.weight", size).copy(),
                matrix(size, {f"{at}.mlp.gate_proj": inner, f"{at}.mlp.up_proj": inner}),
                matrix(inner, {f"{at}.mlp.down_proj": size}),
            )

        self._embedding = matrix(size, {"model.embed_tokens": shape.vocab_size})
        self._head = self._embedding if shape.tie_word_embeddings else matrix(size, {"lm_head": shape.vocab_size})
        self._gains = weights.read("model.norm.weight", size).copy()
        self._layers = [layer(f"model.layers.{i}") for i in range(shape.num_hidden_layers)]
        self._rotations = rotations(np.array(shape.radians), shape.context)
        self._epsilon = F32(shape.rms_norm_eps)
        parts = [self._embedding, self._gains, *(part for layer in self._layers for part in layer)]
        parts += [] if shape.tie_word_embeddings else [self._head]
        arrays = [array for part in parts for array in (part if isinstance(part, Matrix) else [part])]
        self.finite = all(np.isfinite(array).all() for array in arrays if array.ndim == 1)
        digest = hashlib.sha256(np.array([shape.num_attention_heads, self._epsilon, *shape.radians]).data)
        for array in arrays:
            digest.update(array.data)
        self.digest = digest.digest()
        """Of all that decides the logits. It does not depend on how the files store the same numbers."""

    def read_prompt(self, tokens: Indices) -> Prompt:
        """Run the model over one or more tokens that are to come before every line."""
        stream = rows_of(self._embedding, tokens)
        with Workers(len(tokens)) as workers:
            return Prompt(len(tokens), [self._prompt_layer(layer, stream, workers) for layer in self._layers])

    def _prompt_layer(self, layer: Layer, stream: Floats, workers: Workers) -> Memory:
        positions, (first, shared) = np.arange(len(stream)), self._head_counts
        heads = np.concatenate(workers.map(lambda rows: self._heads(layer, stream[rows], positions[rows])))
        keys, values = heads[:, first : first + shared], heads[:, first + shared :]
        memory = [(pack(keys[:, i].copy()), pack(values[:, i].T.copy())) for i in range(shared)]

        def finish(rows: slice) -> None:
            means, _ = self._attend_to_prompt(heads[rows], memory, positions[rows] + 1)
            self._finish_layer(layer, stream[rows], means)

        workers.map(finish)
        return memory

    def extend(self, prompt: Prompt, tree: Tree, parents: Indices, tokens: Indices) -> tuple[Indices, Floats]:
        """Add `tokens` to the tree, each after the node in `parents`, or straight after the prompt where that is -1.

        Returns their nodes, and their outputs, (tokens, hidden size), for `logits`. The new nodes are numbered from
        `len(tree)`, and one of them may be the parent of a later one.
        """
        nodes, stream = tree.add(parents), rows_of(self._embedding, tokens)
        with Workers(len(nodes)) as workers:
            for depth in range(len(self._layers)):
                self._line_layer(depth, prompt, tree, nodes, stream, workers)
        return nodes, stream

    def _line_layer(
        self, depth: int, prompt: Prompt, tree: Tree, nodes: Indices, stream: Floats, workers: Workers
    ) -> None:
        layer, levels, steps = self._layers[depth], tree.levels[depth], tree.steps[depth]
        positions, visible = prompt.length + tree.places[nodes], np.full(len(nodes), prompt.length)
        heads = np.concatenate(workers.map(lambda rows: self._heads(layer, stream[rows], positions[rows])))
        layers.remember(heads, nodes, levels, steps)

        def finish(rows: slice) -> None:
            means, totals = self._attend_to_prompt(heads[rows], prompt.memory[depth], visible[rows])
            layers.attend_to_line(heads[rows], means, totals, nodes[rows], tree.parents, levels, steps)
            self._finish_layer(layer, stream[rows], means)

        workers.map(finish)

    def logits(self, outputs: Floats) -> Floats:
        """The next token's logits, (tokens, vocabulary), from some of the outputs of `extend`."""
        return multiply(layers.rms_norm(outputs, self._gains, self._epsilon), self._head)

    @property
    def _head_counts(self) -> tuple[int, int]:
        return self.shape.num_attention_heads, self.shape.num_key_value_heads

    def _heads(self, layer: Layer, stream: Floats, positions: Indices) -> Floats:
        """The query, key and value heads of each token, in that order: (tokens, heads, head size)."""
        heads = multiply(layers.rms_norm(stream, layer.attention_gains, self._epsilon), layer.query_key_value)
        heads = heads.reshape(len(stream), -1, self.shape.head_dim)
        layers.rotate(heads, sum(self._head_counts), self._rotations, positions)
        return heads

    def _attend_to_prompt(self, heads: Floats, memory: Memory, visible: Indices) -> tuple[Floats, Floats]:
        group = self.shape.num_attention_heads // len(memory)
        parts = [
            layers.attend_to_prompt(heads[:, i * group : (i + 1) * group].copy(), keys, values, visible)
            for i, (keys, values) in enumerate(memory)
        ]
        means, totals = (np.concatenate(each, 1) for each in zip(*parts, strict=True))
        return means, totals

    def _finish_layer(self, layer: Layer, stream: Floats, means: Floats) -> None:
        """Add the attention's output to the residual `stream`, and then the MLP's."""
        stream += multiply(means.reshape(len(stream), -1), layer.attention_output)
        normed = layers.rms_norm(stream, layer.mlp_gains, self._epsilon)
        stream += multiply(layers.swiglu(multiply(normed, layer.gate_up)), layer.down)

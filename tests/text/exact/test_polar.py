from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semcom.text.exact.list_decoding import list_decode
from semcom.text.exact.polar import blocks_of, encode, polar_code


@given(st.integers(1, 200), st.integers(2, 300), st.integers(0, 99))
def test_encoding_is_linear_and_inverts(bits, spare, seed):
    code, (a, b) = polar_code(bits, bits + spare), np.random.default_rng(seed).integers(0, 2, (2, bits), np.uint8)
    assert (encode(code, a) ^ encode(code, b) == encode(code, a ^ b)).all()
    assert (blocks_of(code, np.column_stack([encode(code, a), 1 - encode(code, a)])) == a).all()


@pytest.mark.parametrize("length", [13, 16, 23])
def test_a_full_list_gives_every_codeword_its_true_cost(length):
    code, rng = polar_code(5, length), np.random.default_rng(length)
    soft, start = rng.normal(size=(length, 3)).astype(np.float32), rng.random(3).astype(np.float32)
    expected = {}
    for block, hypothesis in product(product((0, 1), repeat=5), range(3)):
        signed = (1 - 2.0 * encode(code, np.array(block, np.uint8))) * soft[:, hypothesis]
        expected[block, hypothesis] = start[hypothesis] + min(signed.clip(0).sum(), (-signed).clip(0).sum())
    words, costs, hypotheses = list_decode(code, soft, start, 96)
    found = dict(
        zip(zip(map(tuple, blocks_of(code, words).tolist()), hypotheses.tolist(), strict=True), costs, strict=True)
    )
    assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("size", [1, 3, 8, 21])
def test_a_short_list_keeps_the_cheapest_at_each_step(size):
    """Beside a beam search that finds each partial path's cost by trying every way to finish it."""
    length, rng = 12, np.random.default_rng(size)
    code, soft = polar_code(7, length), rng.normal(size=(length, 1)).astype(np.float32)
    uncoded = code._replace(free=np.ones(length, bool))
    leaves = np.array(list(product((0, 1), repeat=length - 1)), np.uint8)
    signed = np.array([1 - 2.0 * encode(uncoded, row) for row in leaves]) * soft[:, 0]
    costs = np.minimum(signed.clip(0).sum(1), (-signed).clip(0).sum(1))
    sent = blocks_of(
        uncoded, np.array([encode(code, np.array(b, np.uint8)) for b in product((0, 1), repeat=7)]).T.copy()
    )
    beam = [()]
    for leaf in range(length - 1):
        longer = {tuple(row[: leaf + 1]) for row in sent.tolist() if tuple(row[:leaf]) in beam}
        beam = sorted(longer, key=lambda path: costs[(leaves[:, : len(path)] == path).all(1)].min())[:size]
    words, _, _ = list_decode(code, soft, np.zeros(1, np.float32), size)
    assert sorted(map(tuple, blocks_of(uncoded, words).tolist())) == sorted(beam)

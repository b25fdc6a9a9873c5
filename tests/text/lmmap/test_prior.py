import itertools
from collections import Counter

import numpy as np
import pytest

from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.decoding.kernels import to_likelihoods, two_best
from semcom.text.lmmap.decoding.lattice import forward_backward
from semcom.text.lmmap.decoding.likelihood import log_likelihoods
from semcom.text.lmmap.decoding.wide_nodes import wide_nodes
from semcom.text.priors.counting import estimate_prior
from semcom.text.priors.merging import blends
from semcom.text.priors.ngram import log_prior, sample_line, unpack_prior
from semcom.text.tokens import Packed

SIZE = 4


def packed(lines):
    return Packed(np.concatenate(lines).astype(np.int32), np.cumsum([0, *map(len, lines)]))


def walks(seed, size=SIZE, count=300):
    """Lines in which a token is mostly the one before it, plus 1."""
    rng = np.random.default_rng(seed)
    return [np.cumsum(rng.choice([1, 1, 1, 1, 0, 2], rng.integers(1, 7))) % size for _ in range(count)]


def probability(prior, line, ends=True):
    return np.exp(log_prior(prior, np.array(line, np.int32), True, ends))


@pytest.fixture(params=["whole", "pruned", "blended"])
def prior(request):
    model = unpack_prior(estimate_prior(packed(walks(0)), SIZE, 4, 40 if request.param == "pruned" else 10**6))
    if request.param == "blended":
        old = unpack_prior(estimate_prior(packed(walks(1, SIZE - 1)), SIZE - 1, 3, 10**6))
        model = unpack_prior(next(blends(old, model, (0.5,))))
    return model


def test_probabilities_sum_to_one(prior):
    ended = sum(probability(prior, line) for n in range(4) for line in itertools.product(range(SIZE), repeat=n))
    going = sum(probability(prior, line, ends=False) for line in itertools.product(range(SIZE), repeat=4))
    assert ended + going == pytest.approx(1, abs=1e-5)


def test_a_large_corpus_gives_its_own_frequencies():
    lines = walks(2, count=20_000)
    model = unpack_prior(estimate_prior(packed(lines), SIZE, 5, 10**6))
    for line, count in Counter(map(tuple, lines)).most_common(3):
        assert probability(model, line) == pytest.approx(count / len(lines), rel=0.3)


def test_pruning_keeps_to_the_budget():
    assert 40 <= len(unpack_prior(estimate_prior(packed(walks(0)), SIZE, 4, 40)).token) <= 44


def test_samples_follow_the_probabilities(prior):
    rng = np.random.default_rng(0)
    drawn = Counter(tuple(sample_line(prior, rng.random(30))) for _ in range(20_000))
    for line, count in drawn.most_common(5):
        assert count / 20_000 == pytest.approx(probability(prior, line), rel=0.12)


@pytest.mark.parametrize(("starts", "ends"), [(True, True), (False, True), (True, False)])
@pytest.mark.parametrize(("cut", "tolerance"), [(1e-5, 1e-3), (0.01, 0.1)])
@pytest.mark.parametrize("wide", [2, 100])
def test_the_lattice_agrees_with_a_sum_over_every_line(prior, starts, ends, cut, tolerance, wide):
    like = np.random.default_rng(3).random((5, SIZE), np.float32) ** 2
    expected, slots = np.zeros(like.shape), np.arange(5)
    for line in itertools.product(range(SIZE), repeat=5):
        expected[slots, line] += (
            np.exp(log_prior(prior, np.array(line, np.int32), starts, ends)) * like[slots, line].prod()
        )
    total = expected[0].sum()
    evidence = forward_backward(prior, wide_nodes(prior, wide), like, cut, starts, ends)
    assert evidence == pytest.approx(np.log(total), abs=2 * tolerance)
    assert like == pytest.approx(expected / total, abs=tolerance)
    assert like.sum(1) == pytest.approx(1, abs=1e-4)


def test_likelihoods_are_those_of_gaussian_noise():
    rng, slots = np.random.default_rng(4), np.array([3, 3, 2])
    codewords, y = (rng.standard_normal((rows, 6), np.float32).view(np.complex64) / 2 for rows in (2500, 3))
    y[2, 2] = 0
    exact = np.array([(abs(y[t, :n]) ** 2 - abs(y[t, :n] - codewords[:, :n]) ** 2).sum(1) for t, n in enumerate(slots)])
    table = log_likelihoods(Codebook(codewords), y, slots, 1.0)
    assert table == pytest.approx(exact, abs=1e-4)
    ids, margins = two_best(table.copy())
    assert (ids == exact.argmax(1)).all() and margins == pytest.approx(np.diff(np.sort(exact))[:, -1], abs=1e-4)
    assert to_likelihoods(table) == pytest.approx(exact.max(1).sum(), abs=1e-4)
    assert table == pytest.approx(np.exp(exact - exact.max(1, keepdims=True)), rel=0.02)


@pytest.mark.parametrize("name", ["gaps", "counts", "levels"])
def test_a_damaged_trie_is_refused(name):
    stored, other = (estimate_prior(packed(walks(0)), SIZE, 4, budget) for budget in (40, 60))
    for damaged in (stored[name][:-5], other[name]):
        with pytest.raises(ValueError):
            unpack_prior(stored | {name: damaged})

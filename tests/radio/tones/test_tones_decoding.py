"""The list decoder and the likelihoods, against brute force and theory."""

import itertools

import numpy as np
import pytest
from scipy import stats

from semcom.link.bits import Check, PriorIdentity, PriorKind
from semcom.radio.tones import frame, trellis
from semcom.radio.tones.blocks import decode_block
from semcom.radio.tones.likelihoods import energy_models, model_of, normalised, rice
from semcom.radio.tones.lines import NO_LINK
from semcom.radio.tones.tracking import tracked_models

CHECK = Check(32, PriorIdentity(PriorKind.SHIPPED, "test"))


def noisy_cells(tones, gains, rng):
    cells = rng.normal(size=(len(tones), 202)).view(complex) / np.sqrt(2)
    cells[np.arange(len(tones)), tones] += gains
    return cells


def test_the_list_starts_with_the_best_of_all_codewords():
    rng, digits = np.random.default_rng(0), np.array(list(itertools.product(range(8), repeat=6)))
    codewords = sum(tap * np.roll(digits, delay, 1) for delay, tap in enumerate(trellis.TAPS)) % 101
    metrics = rng.normal(size=(6, 101))
    totals = metrics[np.arange(6), codewords].sum(1)
    blocks, found = map(np.concatenate, zip(*trellis.likely_blocks(metrics, -np.inf, 16_384), strict=True))
    assert np.sort(found)[-5:] == pytest.approx(np.sort(totals)[-5:], abs=1e-4)
    assert len(np.unique(blocks, axis=0)) == len(blocks)
    assert [metrics[np.arange(6), trellis.encode(block)].sum() for block in blocks[:50]] == pytest.approx(
        found[:50], abs=1e-4
    )


def test_the_check_finds_codewords_that_are_not_the_likeliest():
    rng, best, listed = np.random.default_rng(1), 0, 0
    for _ in range(30):
        block = CHECK.seal(rng.integers(2, size=88, dtype=np.uint8))
        metrics = model_of(rice(np.abs(noisy_cells(trellis.encode(block), 2.0, rng)) ** 2, 4.0, 0.0)).metrics
        best += np.array_equal(next(trellis.likely_blocks(metrics, -np.inf, 16))[0][0], block)
        bits = decode_block(metrics, CHECK, NO_LINK).bits
        assert bits is None or np.array_equal(bits, block)
        listed += bits is not None
    assert listed >= best + 4


def test_rice_is_the_ratio_of_the_two_densities():
    energies, steady, fading = np.linspace(0.1, 40, 9), 5.0, 2.0
    signal = stats.ncx2(2, 2 * steady / (1 + fading), scale=(1 + fading) / 2)
    assert rice(energies, steady, fading) == pytest.approx(signal.logpdf(energies) - stats.expon.logpdf(energies))


def test_noise_is_brought_to_energy_one_at_any_level():
    cells = noisy_cells(np.zeros(400, int), 2.0, np.random.default_rng(2)) * np.repeat([1e-4, 1e3], 200)[:, None]
    assert np.mean(np.abs(normalised(cells)[:, 1:]).reshape(2, -1) ** 2, 1) == pytest.approx(1, abs=0.04)


def test_following_the_phase_comes_near_to_knowing_it():
    rng, shape = np.random.default_rng(3), frame.Shape("only", 140)
    tones, slots = frame.block_tones(rng.integers(2, size=420, dtype=np.uint8), shape), np.arange(shape.symbols)
    delays = 0.03 + 100e-6 * slots  # In symbols: a timing error, and a clock error of 100 ppm.
    channel = 2 * np.exp(2j * np.pi * (0.3 + 0.04 * slots[:, None] - np.outer(delays, np.arange(101) - 50)))
    cells = noisy_cells(tones, channel[slots, tones], rng)
    blind = energy_models(np.abs(cells) ** 2, 4.0)[0]
    tracked = tracked_models(cells, blind, frame.layout(shape), 4.0, frame.WIDE)[0]
    told = model_of(2 * (cells * channel.conj()).real)
    without, with_tracking, bound = (model.metrics[slots, tones].mean() for model in (blind, tracked, told))
    assert without + 0.7 * (bound - without) < with_tracking < bound + 0.05

"""Poor HF, a room and mistuning, against their definitions."""

import numpy as np
import pytest

from semcom.errors import SemcomError
from semcom.radio.propagation import mistuned, poor_hf, room


def test_hf_gain_is_rayleigh_with_a_gaussian_spectrum():
    rate = 500
    gain = poor_hf(np.ones(2000 * rate, np.complex64), rate, np.random.default_rng(0))
    power = np.abs(gain) ** 2
    assert power.mean() == pytest.approx(1, abs=0.06)
    assert (power < 0.1).mean() == pytest.approx(1 - np.exp(-0.1), abs=0.015)
    for seconds in (0.1, 0.3, 0.6):
        lag = round(seconds * rate)
        correlation = (gain[lag:] * gain[:-lag].conj()).mean() / power.mean()
        assert correlation == pytest.approx(np.exp(-2 * (np.pi * 0.5 * seconds) ** 2), abs=0.04)


def test_hf_has_two_equal_paths_2_ms_apart():
    pulses = np.tile(np.eye(1, 10, dtype=np.complex64), 100_000)[0]
    profile = (np.abs(poor_hf(pulses, 1000, np.random.default_rng(1))) ** 2).reshape(-1, 10).mean(0)
    assert profile == pytest.approx([0.5, 0, 0.5, 0, 0, 0, 0, 0, 0, 0], abs=0.05)


@pytest.mark.parametrize("kind", [np.float32, np.complex64])
def test_a_room_decays_by_60_db_in_its_reverberation_time(kind):
    response = room(np.eye(1, 48_000, dtype=kind)[0], 48_000, np.random.default_rng(2))
    energy = np.abs(response.astype(complex)) ** 2
    remaining_db = 10 * np.log10(energy[::-1].cumsum()[::-1][2400:12_000])  # Schroeder's integral.
    assert response.dtype == kind
    assert energy.sum() == pytest.approx(1, abs=1e-4)
    assert 10 * np.log10(energy[0] / energy[1:].sum()) == pytest.approx(-7, abs=0.01)
    assert -60 / np.polyfit(np.arange(2400, 12_000) / 48_000, remaining_db, 1)[0] == pytest.approx(0.4, rel=0.03)


@pytest.mark.parametrize("wave", [np.cos, lambda radians: np.exp(1j * radians)])
def test_mistuning_moves_a_tone_and_leaves_no_image(wave):
    moved = mistuned(wave(2 * np.pi * 2700 / 8000 * np.arange(16_000)), 8000, -170, clock_ppm=100)
    expected = wave(2 * np.pi * (2700 * 1.0001 - 170) / 8000 * np.arange(len(moved)))
    assert len(moved) == 15_998
    assert np.abs(moved - expected)[1000:-1000].max() < 0.005


@pytest.mark.parametrize("path", [poor_hf, room])
def test_sound_stays_sound_and_a_seed_repeats(path):
    sound = np.random.default_rng(3).normal(size=200_000).astype(np.float32)
    first, second = (path(sound, 1000, np.random.default_rng(4)) for _ in range(2))
    assert first.dtype == np.float32 and np.array_equal(first, second)
    assert first.var() == pytest.approx(1, abs=0.15)
    assert len(path(sound[:0], 1000, np.random.default_rng(4))) == 0


def test_an_offset_that_would_alias_is_refused():
    with pytest.raises(SemcomError, match="within 4000 Hz"):
        mistuned(np.ones(10), 8000, 5000)

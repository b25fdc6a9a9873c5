import numpy as np
import pytest
import torch
from scipy import special, stats

import semcom
from semcom.link.simulation import seeded
from semcom.link.sionna_import import phy


def gains(channel, bursts, symbols, seed=0):
    return channel(torch.ones(bursts, symbols, dtype=torch.complex64), 200, seeded(seed)).y.numpy()


@pytest.mark.parametrize("count", [1, 4])
def test_doppler_fading_is_rayleigh_with_jakes_s_correlation(count):
    h = gains(semcom.Doppler(0.01, count), 4000, 60 * count)[:, ::count]
    assert stats.kstest(abs(h[:, 30]), stats.rayleigh(scale=0.5**0.5).cdf).pvalue > 0.01
    assert (h * h[:, :1].conj()).mean(0).real == pytest.approx(special.j0(2 * np.pi * 0.01 * np.arange(60)), abs=0.05)


def test_the_carrier_turns_and_wanders_as_labelled():
    steps = np.angle((h := gains(semcom.CarrierOffset(0.01, 3), 500, 2000))[:, 1:] / h[:, :-1])
    assert abs(h) == pytest.approx(1, abs=1e-4) and np.degrees(steps.std(1).mean()) == pytest.approx(3, rel=0.01)
    assert stats.kstest(steps.mean(1) / (2 * np.pi), stats.uniform(-0.01, 0.02).cdf).pvalue > 0.01


def test_multipath_has_power_1_and_the_labelled_delay_spread():
    h = gains(channel := semcom.Tdl("A", 300), 3000, 64)
    assert np.mean(abs(h) ** 2) == pytest.approx(1, abs=0.05)
    # Between near subcarriers, |correlation|² = 1 - (2π Δf τ)².
    lost = 1 - abs(np.vdot(h[:, :-1], h[:, 1:])) ** 2 / np.sum(abs(h[:, 1:]) ** 2) / np.sum(abs(h[:, :-1]) ** 2)
    assert np.sqrt(lost) / (2 * np.pi * 15e3) == pytest.approx(300e-9, rel=0.1)
    assert np.allclose(gains(channel, 1, 200, 5)[:, :30], gains(channel, 1, 30, 5), atol=1e-4)


@pytest.mark.parametrize("name", ["doppler", "offset"])
def test_bursts_of_any_length_meet_the_same_gains(name):
    channel = semcom.load_channel(name)
    assert np.allclose(gains(channel, 1, 300)[:, :50], gains(channel, 1, 50), atol=1e-4)


@pytest.mark.parametrize(
    ("channel", "snr_db", "least"),
    [(semcom.Doppler(0.004), 18, 0.95), (semcom.CarrierOffset(0.01), 9, 0.97), (semcom.Tdl("C", 300), 18, 0.9)],
    ids=["doppler", "offset", "tdl"],
)
def test_lm_map_follows_the_gain(lm_map, sentences, channel, snr_db, least):
    lines = [" and ".join(sentences[i : i + 2]) for i in range(0, 100, 2)]
    (row,) = semcom.evaluate([lm_map], lines, [channel], [snr_db])
    assert row.scores["bleu1"].value > least


def test_the_commands_take_the_channels_settings(cli, refused, tmp_path):
    (path := tmp_path / "in.txt").write_text("the debate is closed")
    command = ["eval", "--data", path, "--snr", 20, "--channel", "doppler", "offset", "--training-lines", "score"]
    out = cli(*command, "--doppler-shift", 0.002, "--phase-noise", 1).out
    assert "doppler (0.2%)" in out and "offset (0.2%, 1°)" in out
    assert "Doppler shift must be" in refused(*command, "--doppler-shift", 50)


def test_a_wrong_last_word_does_not_hold_the_path(lm_map, sentences):
    lines = [" and ".join(sentences[i : i + 3]) for i in range(0, 150, 3)]
    assert [answer.text for answer in semcom.simulate(lm_map, lines, semcom.CarrierOffset(), 18)] == lines


@pytest.mark.parametrize("channel", [semcom.Doppler(0.01), semcom.CarrierOffset(), semcom.Tdl("A", 1000)], ids=repr)
def test_true_csi_is_the_gain_of_each_symbol(channel):
    burst = semcom.complex_normal((150,), seeded(0))
    (seen,) = semcom.observe([burst], channel, 200, declared=semcom.SideInformation(csi=True))
    assert torch.allclose(seen.samples, seen.h * burst, atol=1e-5) and seen.gains.shape == (150,)


def test_multipath_leaves_sionna_s_generator_alone():
    generator = phy().config.torch_rng("cpu")
    before = generator.get_state()
    gains(semcom.Tdl(), 2, 100)
    assert torch.equal(generator.get_state(), before)

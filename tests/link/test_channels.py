import math

import numpy as np
import pytest
import torch
from scipy import integrate, special, stats

import semcom
from semcom.link.simulation import seeded

CHANNELS = [semcom.AWGN(), semcom.Rician(), semcom.Rician(6.5), semcom.Rayleigh()]


def ones(bursts, symbols):
    return torch.ones(bursts, symbols, dtype=torch.complex64)


@pytest.mark.parametrize("channel", CHANNELS, ids=lambda channel: channel.name)
@pytest.mark.parametrize("snr_db", [-5, 0, 18])
def test_measured_snr_is_the_label(channel, snr_db):
    y, h, variance = channel(ones(100_000, 2), snr_db, seeded(1))
    noise = y - h[:, None]
    assert 10 * math.log10(h.abs().square().mean() / noise.abs().square().mean()) == pytest.approx(snr_db, abs=0.06)
    assert noise.real.var() == pytest.approx(float(noise.imag.var()), rel=0.02)
    assert variance[0] == pytest.approx(10 ** (-snr_db / 10))


@pytest.mark.parametrize("k", [0, 1, 6.5])
def test_fades_follow_the_rice_distribution(k):
    h = semcom.Rician(k)(ones(20_000, 1), 0, seeded(2)).h.numpy()
    assert stats.kstest(abs(h), stats.rice(math.sqrt(2 * k), scale=math.sqrt(0.5 / (k + 1))).cdf).pvalue > 0.01
    assert h.mean() == pytest.approx(math.sqrt(k / (k + 1)), abs=0.02)


def test_one_fade_holds_for_a_burst_and_is_not_undone():
    y, h, _ = semcom.Rayleigh()(ones(5, 9), 200, seeded(3))
    assert torch.allclose(y, h[:, None].expand(5, 9)) and len(set(h.tolist())) == 5


def rician_ber(snr, k):
    """Craig's form, with the moment generating function of the Rician power."""

    def integrand(angle):
        s = snr / math.sin(angle) ** 2
        return (1 + k) / (1 + k + s) * math.exp(-k * s / (1 + k + s)) / math.pi

    return integrate.quad(integrand, 0, math.pi / 2)[0]


@pytest.mark.parametrize(
    ("channel", "theory"),
    [
        (semcom.AWGN(), lambda snr: special.erfc(math.sqrt(snr)) / 2),
        (semcom.Rayleigh(), lambda snr: (1 - math.sqrt(snr / (1 + snr))) / 2),
        (semcom.Rician(3), lambda snr: rician_ber(snr, 3)),
    ],
)
@pytest.mark.parametrize("snr_db", [0, 5])
def test_bpsk_bit_error_rate(channel, theory, snr_db):
    y, h, _ = channel(ones(400_000, 1), snr_db, seeded(4))
    expected = theory(10 ** (snr_db / 10))
    measured = float(((y[:, 0] * h.conj()).real < 0).float().mean())
    assert measured == pytest.approx(expected, abs=4 * math.sqrt(expected / 400_000))


def test_gradient_passes_through_the_fade():
    x = ones(3, 4).requires_grad_()
    y, h, _ = semcom.Rayleigh()(x, 3, seeded(5))
    y.real.sum().backward()
    assert torch.allclose(x.grad, h.conj()[:, None].expand(3, 4))


def observed(lengths, snr_db=0, **declared):
    bursts = [ones(1, n)[0] for n in lengths]
    return list(semcom.observe(bursts, semcom.Rayleigh(), snr_db, declared=semcom.SideInformation(**declared)))


def test_systems_and_snrs_meet_the_same_fades():
    assert [o.h for o in observed([3, 90, 7], 0, csi=True)] == [o.h for o in observed([50, 2, 31], 9, csi=True)]


def test_a_receiver_is_told_only_what_it_declares():
    (blind,), (told,) = observed([4]), observed([4], 10, noise_variance=True)
    assert (blind.h, blind.noise_variance, told.h) == (None, None, None)
    assert told.noise_variance == pytest.approx(0.1)


def test_noisy_csi_has_the_declared_variance():
    true, noisy = observed([1] * 3000, csi=True), observed([1] * 3000, csi=True, csi_error=0.2)
    assert np.var([a.h - b.h for a, b in zip(true, noisy, strict=True)]) == pytest.approx(0.2, rel=0.07)


@pytest.mark.parametrize(
    "make", [lambda: semcom.Rician(-1), lambda: semcom.Rician(math.nan), lambda: observed([1], math.nan)]
)
def test_impossible_settings_are_refused(make):
    with pytest.raises(semcom.SemcomError):
        make()


@pytest.mark.parametrize(("name", "power"), [("awgn", 1), ("rayleigh", 1), ("rician", 2)])
def test_deepsc_s_conventions_are_labelled_and_3_db_kinder(name, power):
    channel = semcom.load_channel(f"deepsc-{name}")
    y, h, _ = channel(torch.ones(100_000, 1, dtype=torch.complex64), 10.0, seeded(0))
    assert "DeepSC" in channel.name and float(h.abs().square().mean()) == pytest.approx(power, rel=0.02)
    assert float((y[:, 0] - h).abs().square().mean()) == pytest.approx(0.05, rel=0.02)

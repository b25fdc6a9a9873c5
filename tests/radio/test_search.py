"""The linear modem finds its signal anywhere in the band, and nothing else."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import semcom
from semcom.radio.linear.frame import PREAMBLE
from semcom.radio.linear.header import best_fit, evidence

LINES = ["north pier", "at seven", "bring water"]


def parts(system, count, lines=LINES):
    return list(semcom.modulate(system, semcom.transmit(system, lines), count))


def shifted(samples, cycles):
    return samples * np.exp(2j * np.pi * cycles * np.arange(len(samples)))


def texts(listeners, *captures):
    return [each.answer.text for each in semcom.listen(listeners, *captures)]


@settings(max_examples=12)
@given(
    carrier=st.floats(-11, 11) | st.sampled_from([1, -2, 1.3, 5]),
    inverted=st.booleans(),
    block=st.integers(3000, 30_000),
)
def test_anywhere_beside_a_dc_spike_and_a_stronger_neighbour(bpsk, impair, carrier, inverted, block):
    samples, _ = impair(parts(bpsk, 24), 24, 15, 0, carrier=carrier, dc=10, gain=1)
    noise = np.random.default_rng(0).normal(size=2 * len(samples)).view(complex)
    neighbour = signal.lfilter(signal.firwin(401, 0.5, fs=24), 1, noise)
    samples = samples + shifted(30 * neighbour / neighbour.std(), (carrier + 2.5) / 24)  # 30 dB stronger.
    samples = samples.conj() if inverted else samples
    blocks = np.split(samples, range(block, len(samples), block))
    heard = list(semcom.listen(bpsk, semcom.Capture(blocks, sample_rate=240_000)))
    assert [(each.answer.text, each.inverted) for each in heard] == [(line, inverted) for line in LINES]
    assert [each.offset_hz for each in heard] == pytest.approx([(-1) ** inverted * 10_000 * carrier] * 3, abs=15)


@pytest.mark.parametrize("carrier", [0, 1, 3.3])
def test_a_clean_signal_s_leakage_and_image_are_not_further_bursts(bpsk, carrier):
    samples = shifted(np.concatenate(parts(bpsk, 12)), carrier / 12)
    assert texts(bpsk, semcom.Capture([samples + 0.05 * samples.conj()], 12)) == LINES


def test_two_stations_at_once(bpsk):
    long, short = np.concatenate(parts(bpsk, 12, ["x" * 60])), np.concatenate(parts(bpsk, 12))
    samples = shifted(10 * long, 3 / 12) + shifted(np.pad(short, (0, len(long) - len(short))), -2 / 12)
    assert sorted(texts(bpsk, semcom.Capture([samples], 12))) == sorted([*LINES, "x" * 60])


@pytest.mark.parametrize(("mirror", "shift"), [(0, -200), (0, 200), (3000, -200), (3200, 130)])
def test_sound_that_is_mistuned_or_in_the_other_sideband(bpsk, tmp_path, mirror, shift):
    semcom.write_waveform(tmp_path / "x.wav", bpsk, semcom.transmit(bpsk, LINES), sample_rate=8000)
    analytic = signal.hilbert(soundfile.read(tmp_path / "x.wav")[0])
    sound = shifted(analytic.conj() if mirror else analytic, (mirror + shift) / 8000).real
    assert texts(bpsk, semcom.Capture([sound], sample_rate=8000, sound=True)) == LINES
    # The same sound from a lower-sideband transmitter, as an SDR that is tuned 7 kHz below it records it.
    iq = shifted(signal.resample_poly(analytic.conj(), 6, 1), 7000 / 48_000)
    assert texts(bpsk, semcom.Capture([iq], sample_rate=48_000)) == LINES


def test_each_burst_goes_to_the_system_that_sent_it(bpsk):
    other = replace(bpsk, name="other", codebook="other")
    samples = np.concatenate([*parts(other, 4), *parts(bpsk, 4, ["last"])])
    heard = semcom.listen([bpsk, other], semcom.Capture([samples], 4))
    assert [each.system.name for each in heard] == ["other", "other", "other", "bpsk"]


def test_a_lone_burst_at_1_db_is_found_at_an_unknown_carrier(bpsk, impair):
    (part,), rng = parts(bpsk, 4, ["a line of twenty-four b."]), np.random.default_rng(0)
    captures = (impair([part], 4, 1, seed, carrier=rng.uniform(-1.3, 1.3))[0] for seed in range(40))
    found = [[each.error for each in semcom.listen(bpsk, semcom.Capture([samples], 4))] for samples in captures]
    assert found.count([None]) >= 36


def test_noise_reaches_evidence_x_with_probability_exp_minus_x():
    noise = np.random.default_rng(0).normal(size=(4000, 64)).view(complex)
    noise -= noise.mean(1, keepdims=True)
    nats = np.array([evidence(best_fit(row, PREAMBLE[None], np.arange(32), np.zeros(1))[0], 32) for row in noise])
    assert [np.mean(nats > x) for x in (1, 3)] == pytest.approx(np.exp([-1, -3]), rel=0.2)


def test_captures_combine_though_each_misses_a_burst(lm_map, impair, sentences):
    lines = sentences[:12]
    sent = parts(lm_map, 4, lines)
    first, second = (impair(sent[:skip] + sent[skip + 1 :], 4, 1, skip)[0] for skip in (2, 7))
    heard = list(semcom.listen(lm_map, semcom.Capture([first], 4), semcom.Capture([second], 4)))
    assert len(heard) == 12 and sum(each.answer.text == line for each, line in zip(heard, lines, strict=True)) >= 10
    alone = sum(text in lines for text in texts(lm_map, semcom.Capture([first], 4)))
    assert sum(each.answer.text in lines for each in heard) > alone + 1


def test_captures_of_different_lines_never_give_a_third(lm_map):
    captures = [semcom.Capture(parts(lm_map, 4, [line]), 4) for line in ("the vote is open", "the door is shut")]
    with pytest.raises(semcom.SemcomError, match="not receptions of one transmission"):
        texts(lm_map, *captures)


def test_stereo_whose_channels_are_equal_only_at_first(bpsk, tmp_path):
    semcom.write_waveform(tmp_path / "x.wav", bpsk, semcom.transmit(bpsk, LINES), sample_rate=8000)
    sound = soundfile.read(tmp_path / "x.wav")[0]
    capture = semcom.Capture(
        [np.outer([1, 1], sound), np.outer([0, 1], sound)], sample_rate=8000, sound=True, channels=2
    )
    heard = list(semcom.listen([bpsk, semcom.ToneModem(semcom.load_system("lm-exact"))], capture))
    assert [each.answer.text for each in heard] == 2 * LINES
    assert heard[3].sample - heard[0].sample == pytest.approx(len(sound), abs=3)

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import semcom
from semcom.link.simulation import seeded
from semcom.radio.linear.detection import FrameFinder
from semcom.radio.linear.header import Headers
from semcom.radio.linear.pulse import ROLL_OFF, pulse
from semcom.radio.tuner import Tuner


def random_bursts(*lengths):
    return [semcom.complex_normal((length,), seeded(length)) for length in lengths]


def waveform(system, bursts, count=4):
    return np.concatenate(list(semcom.modulate(system, bursts, count)))


def found(system, samples, count=4, block=1 << 20):
    blocks = (samples[None, start : start + block] for start in range(0, len(samples), block))
    finder = FrameFinder(Headers([system]), count, count / 2)
    return [each for block in blocks for each in finder.feed(block)] + finder.finish()


def error_db(each, burst):
    return 10 * np.log10(np.mean(np.abs(each.burst.symbols - burst.numpy()) ** 2))


def test_the_pulse_s_power_spectrum_is_a_raised_cosine():
    f, response = signal.freqz(pulse(8), fs=8)
    edge = np.clip((f - (1 - ROLL_OFF) / 2) / ROLL_OFF, 0, 1)
    assert np.abs(response / 8) ** 2 == pytest.approx((1 + np.cos(np.pi * edge)) / 2, abs=0.015)


@given(rate=st.sampled_from([8000, 11_025, 48_000]), cuts=st.lists(st.integers(1, 2999), max_size=6, unique=True))
def test_the_tuner_does_not_depend_on_how_the_stream_is_cut(rate, cuts):
    def tuned(at):
        tuner = Tuner(rate, 1600, 4800, 1500)
        return np.hstack([*map(tuner.feed, np.split(random_bursts(3000)[0].numpy()[None], at, 1)), tuner.finish()])

    assert np.allclose(tuned([]), tuned(sorted(cuts)), atol=1e-5)


@settings(max_examples=25)
@given(
    lengths=st.lists(st.integers(1, 600) | st.sampled_from([2048, 2049, 4096, 4097]), min_size=1, max_size=3),
    count=st.integers(2, 9),
    carrier=st.floats(-0.01, 0.01),
    clock=st.floats(-1e-4, 1e-4),
    gain=st.sampled_from([1e-9, 1, 1e6]),
    dc=st.sampled_from([0, 30]),
    block=st.integers(50, 5000),
)
def test_a_clear_link_gives_back_the_symbols(bpsk, impair, lengths, count, carrier, clock, gain, dc, block):
    bursts, faults = random_bursts(*lengths), {"carrier": carrier, "clock": clock, "gain": gain, "dc": dc}
    samples, starts = impair(semcom.modulate(bpsk, bursts, count), count, 50, 0, **faults)
    for each, burst, start in zip(found(bpsk, samples, count, block), bursts, starts, strict=True):
        assert error_db(each, burst) < -22
        assert each.sample == pytest.approx(start + 6 * count, abs=count)
        assert each.burst.carrier_offset == pytest.approx(carrier, abs=2e-4)


@pytest.mark.parametrize("clock", [-1e-4, 1e-4])
def test_a_long_burst_is_followed_as_the_clock_slips(bpsk, impair, clock):
    bursts = random_bursts(60_000, 40)
    samples, _ = impair(semcom.modulate(bpsk, bursts, 2), 2, 6, 1, clock=clock)
    long, short = found(bpsk, samples, 2)
    assert error_db(long, bursts[0]) == pytest.approx(-6, abs=0.3) and len(short.burst.symbols) == 40
    assert long.burst.snr_db == pytest.approx(6, abs=0.4)


def test_an_echo_is_equalised(bpsk):
    (burst,) = random_bursts(300)
    (each,) = found(bpsk, signal.lfilter([1, 0, 0, 0.35j], 1, waveform(bpsk, [burst])))
    assert error_db(each, burst) < -22  # The echo itself is at -9 dB.


def test_every_burst_is_found_at_6_db(lm_map, impair, sentences):
    parts = semcom.modulate(lm_map, semcom.transmit(lm_map, sentences[:200]), 4)
    heard = list(semcom.listen(lm_map, semcom.Capture([impair(parts, 4, 6, 2)[0]], 4)))
    assert np.mean([semcom.bleu1(a, b.answer.text) for a, b in zip(sentences[:200], heard, strict=True)]) >= 0.96


def test_ten_million_samples_of_noise_give_nothing_and_take_little_memory(lm_map):
    blocks = (semcom.complex_normal((50_000,), seeded(i)).numpy() for i in range(200))
    tracemalloc.start()
    heard = list(semcom.listen(lm_map, semcom.Capture(blocks, 8)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not heard and peak < 30e6  # The samples alone are 80 MB.


@pytest.mark.parametrize("level", [np.zeros(9000), np.full(9000, 0.3 + 7j), np.exp(0.2j * np.arange(9000)), np.ones(3)])
def test_silence_and_tones_give_nothing(bpsk, level):
    assert not found(bpsk, level)


def test_unreadable_bursts_are_reported_and_spare_the_rest(bpsk):
    bursts = random_bursts(100, 200, 300, 400, 500)
    parts = list(semcom.modulate(bpsk, bursts, 4))
    parts[0][4 * 38 : 4 * 70] = 0
    parts[2], parts[4] = parts[2][:600], parts[4][:-100]
    heard = found(bpsk, np.concatenate(parts))
    assert [each.fault and each.fault.split()[1] for each in heard] == ["header", None, "next", None, "samples"]
    assert max(error_db(heard[1], bursts[1]), error_db(heard[3], bursts[3])) < -30


def test_another_system_s_bursts_are_not_taken_for_messages(bpsk, lm_map):
    samples = waveform(replace(bpsk, codebook="other"), random_bursts(*range(50, 110)))
    heard = list(semcom.listen(lm_map, semcom.Capture([samples], 4)))
    assert len(heard) == 60 and all("not the system" in each.error and not each.answer.text for each in heard)


def test_each_line_comes_before_the_next_burst_is_read(bpsk):
    lines, log = ["one", "two " * 200, "three"], []

    def blocks():
        for part in semcom.modulate(bpsk, semcom.transmit(bpsk, lines), 4):
            log.append("read")
            yield part

    for heard in semcom.listen(bpsk, semcom.Capture(blocks(), 4)):
        log.append(heard.answer.text)
    assert log == [entry for line in lines for entry in ("read", line)]


def test_marks_report_a_lost_burst_in_its_place_unless_they_are_stale(bpsk):
    parts = list(semcom.modulate(bpsk, semcom.transmit(bpsk, ["a", "b", "c", "d"]), 4))
    marks = np.cumsum([0, *map(len, parts[:-1])])
    samples = np.concatenate([parts[0], 0 * parts[1], parts[2], 0 * parts[3]])
    for shift, texts in [(0, ["a", "", "c", ""]), (150, ["a", "c", "", ""])]:
        heard = semcom.listen(bpsk, semcom.Capture([samples], 4, marks=marks + shift))
        assert [each.answer.text for each in heard] == texts


def test_a_burst_too_long_for_the_header_is_refused(bpsk):
    with pytest.raises(semcom.SemcomError, match="over a waveform's 2,097,152"):
        waveform(bpsk, [torch.ones(2_097_153)])

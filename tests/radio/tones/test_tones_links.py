"""Lines through the tone modem, under each condition that docs/tones.md names."""

import dataclasses
import pickle

import numpy as np
import pytest

from semcom.errors import CannotCarry, SemcomError
from semcom.link.bits import PriorIdentity, PriorKind
from semcom.radio.capture import Capture
from semcom.radio.listening import listen
from semcom.radio.modem import Band
from semcom.radio.propagation import mistuned, poor_hf, room
from semcom.radio.tones.modem import ToneModem

RATE = 4000
LINES = ["We need water and tents at the school in Jacmel.", "The bridge on the north road is down.", "Ça va, 73!"]
LONG = "Each of the 14 families near the market has lost its house, and we need tarpaulins, rice and a doctor. " * 6


def sent(modem, lines, rate=RATE):
    return np.concatenate([modem.modulate(burst, rate) for burst in modem.transmit(lines)])


def noisy(modem, samples, snr_db, seed=0):
    """At this Es/N0."""
    noise = np.random.default_rng(seed).normal(size=2 * len(samples)).view(complex)
    return samples + noise * np.sqrt(RATE / modem.symbol_rate / 10 ** (snr_db / 10) / 2)


def heard(modem, *streams):
    return list(listen(modem, *(Capture([samples.astype(np.complex64)], sample_rate=RATE) for samples in streams)))


def texts(modem, *streams):
    return [each.answer.text for each in heard(modem, *streams)]


def crashes(samples, rng):
    loud = np.repeat(rng.random(len(samples) // 100 + 1) < 0.08, 100)[: len(samples)]
    return samples + 300 * loud * rng.normal(size=len(samples))


BEFORE_NOISE = {
    "plain noise": (7.5, lambda samples, rng: samples),
    "poor HF": (14, lambda samples, rng: poor_hf(samples, RATE, rng)),
    "a room": (15, lambda samples, rng: room(samples, RATE, rng)),
    "a silent room": (90, lambda samples, rng: room(samples, RATE, rng)),
    "the start and the end cut": (9, lambda samples, rng: samples[400:-700]),
    "a carrier": (9, lambda samples, rng: samples + 100 * np.exp(0.7j * np.arange(len(samples)))),
    "crashes": (10, crashes),
    "the other sideband": (9, lambda samples, rng: samples.conj()),
}


@pytest.mark.parametrize("condition", BEFORE_NOISE)
def test_lines_arrive(wide, condition):
    snr_db, path = BEFORE_NOISE[condition]
    samples = path(mistuned(sent(wide, LINES), RATE, -200, 100), np.random.default_rng(0))
    assert texts(wide, noisy(wide, samples, snr_db)) == LINES


def test_what_is_reported_of_a_line(wide):
    (line,) = heard(wide, 1e-6 * noisy(wide, np.pad(mistuned(sent(wide, LINES[:1]), RATE, 123), (5000, 0)), 13).conj())
    assert (line.answer.verified, line.inverted, line.modem) == (True, True, "tones")
    assert line.sample == pytest.approx(5000, abs=10)
    assert line.offset_hz == pytest.approx(-123, abs=1) and line.snr_db == pytest.approx(13, abs=0.7)


def test_clipped_sound_in_one_channel_of_two(wide):
    samples = sent(wide, LINES[:2], 11_025)
    sound = np.sign((samples * np.exp(2j * np.pi * 1500 / 11_025 * np.arange(len(samples)))).real)
    for other in (0 * sound, -sound):
        capture = Capture([np.stack([other, sound]).astype(np.float32)], sample_rate=11_025, sound=True, channels=2)
        assert [each.answer.text for each in listen(wide, capture)] == LINES[:2]


@pytest.mark.parametrize(("apart_hz", "gain"), [(500, 30), (130, 1), (250, 10)])
def test_two_narrow_signals_at_once(wide, narrow, apart_hz, gain):
    first, second = sent(narrow, ["Help us."]), sent(narrow, ["We are safe."])
    both = np.zeros(max(len(first), len(second)) + 2400, complex)
    both[: len(first)] += mistuned(first, RATE, -700)
    both[2400:][: len(second)] += gain * mistuned(second, RATE, apart_hz - 700)
    assert sorted(texts(wide, noisy(narrow, both, 16))) == ["Help us.", "We are safe."]


def test_the_narrow_mode_follows_a_drift(narrow):
    samples = sent(narrow, LINES[1:2])
    seconds = np.arange(len(samples)) / RATE
    assert texts(narrow, noisy(narrow, samples * np.exp(1j * np.pi * 10 / 60 * seconds**2), 11)) == LINES[1:2]


def halves(modem, line):
    """Two receptions of a line, each of which has lost 60% of its symbols."""
    samples = sent(modem, [line])
    phase = np.arange(len(samples)) // 200 * 0.618 % 1
    return [noisy(modem, samples * kept, 13, seed) for seed, kept in enumerate([phase < 0.4, phase > 0.6])]


def test_receptions_combine(wide):
    first, second = halves(wide, LINES[0])
    assert not any(texts(wide, first) + texts(wide, second))
    assert texts(wide, first, second) == LINES[:1]
    assert texts(wide, np.concatenate([first, second]))[-1:] == LINES[:1]


def test_a_line_is_not_mistaken_for_an_earlier_one_that_starts_alike(wide):
    stem = "The boat with the doctor, the nurses and all of the medicine will leave the north harbour on Friday at 3 "
    first, second = stem + "a.m.", stem + "p.m."
    assert len(sent(wide, [first])) == len(sent(wide, [second]))
    assert first not in texts(wide, np.concatenate([halves(wide, first)[0], halves(wide, second)[1]]))


def test_a_long_line_is_whole_or_lost_once(wide):
    samples, block = sent(wide, [LONG, LINES[0]]), 212 * 200
    assert len(samples) > 2.5 * block
    assert texts(wide, noisy(wide, mistuned(samples, RATE, 50, 100), 9)) == [LONG, LINES[0]]
    damaged = [samples * (np.arange(len(samples)) // block != missing) for missing in (0, 1)]
    for each in damaged:
        assert texts(wide, noisy(wide, each, 12)) == ["", LINES[0]]
    assert texts(wide, *(noisy(wide, each, 12) for each in damaged)) == [LONG, LINES[0]]


def test_blocks_of_two_lines_are_not_joined(wide):
    first, second = sent(wide, [LONG[:250]]), sent(wide, ["All" + LONG[4:250]])
    assert texts(wide, np.concatenate([first[: 212 * 200], second[212 * 200 :]])) == [""]


def test_another_prior_is_named(wide):
    class Other:
        identity = PriorIdentity(PriorKind.PRETRAINED, "1234")
        compress = staticmethod(wide.system.source_code.compress)

    sender = ToneModem(dataclasses.replace(wide.system, source_code=Other()))
    (line,) = heard(wide, noisy(wide, sent(sender, LINES[:1]), 12))
    assert line.answer.text == "" and not line.answer.verified and "--pretrained, without" in line.answer.fault


def test_nothing_comes_of_silence_noise_or_music(wide):
    rng = np.random.default_rng(4)
    notes = np.exp(2j * np.pi * np.cumsum(np.repeat(rng.uniform(-0.25, 0.25, 200), 200)))
    assert heard(wide, np.concatenate([np.zeros(8000), noisy(wide, np.pad(notes, 40_000), 20)])) == []
    assert heard(wide, np.zeros(3)) == []


@pytest.mark.parametrize("mode", ["wide", "narrow"])
def test_a_live_line_comes_within_a_second(request, mode):
    modem = request.getfixturevalue(mode)
    end = len(modem.transmit(["Help us."])[0]) / modem.symbol_rate
    samples = noisy(modem, np.pad(sent(modem, ["Help us."]), (0, RATE)), 10).astype(np.complex64)
    (detector,) = modem.detectors(Band(RATE))
    times = [(start + 200) / RATE for start in range(0, len(samples), 200) if detector.feed(samples[None, start:][:, :200])]
    assert len(times) == 1 and end < times[0] <= end + 0.55


def test_a_detector_does_not_grow_with_the_lines_that_it_has_read(wide):
    (detector,) = wide.detectors(Band(RATE))
    samples, sizes = np.pad(sent(wide, LINES[2:]), (0, 6 * RATE))[None], []
    for _ in range(14):
        assert len(detector.feed(samples)) == 1
        sizes.append(len(pickle.dumps({name: value for name, value in vars(detector).items() if name != "_system"})))
    assert sizes[-1] < sizes[7] + 200_000


def test_refusals(wide):
    with pytest.raises(SemcomError, match="2400 or 500 Hz, not 1000"):
        ToneModem(wide.system, 1000)
    with pytest.raises(SemcomError, match="only the bits of lm-exact"):
        ToneModem(dataclasses.replace(wide.system, source_code=None))
    with pytest.raises(SemcomError, match="at least 2,020 samples"):
        wide.modulate(np.zeros(3, np.uint8), 2000)
    with pytest.raises(CannotCarry, match=r"message 2 takes .* over the 36,352"):
        wide.transmit(["fine", "".join(map(chr, np.random.default_rng(0).integers(0x4E00, 0x9000, 1600)))])

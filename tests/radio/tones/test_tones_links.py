"""Lines through the tone modem, under each condition that docs/tones.md names."""

import dataclasses
import gc

import numpy as np
import pytest

from semcom.errors import CannotCarry, SemcomError
from semcom.link.bits import Check, PriorIdentity, PriorKind
from semcom.radio.capture import Capture, read_capture
from semcom.radio.listening import listen
from semcom.radio.modem import Band
from semcom.radio.propagation import mistuned, poor_hf, room
from semcom.radio.tones.blocks import Block, bears_out
from semcom.radio.tones.modem import ToneModem
from semcom.radio.tones.trellis import encode
from semcom.radio.waveform import write_waveform

RATE = 4000
LINES = ["We need water and tents at the school in Jacmel.", "The bridge on the north road is down.", "Ça va, 73!"]
LONG = np.random.default_rng(0).bytes(130).hex()
BLOCK = 212 * 200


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


def test_clipped_sound_in_two_channels_that_cancel(wide):
    samples = sent(wide, LINES[:2], 11_025)
    sound = np.sign((samples * np.exp(2j * np.pi * 1500 / 11_025 * np.arange(len(samples)))).real)
    capture = Capture([np.stack([-sound, sound]).astype(np.float32)], sample_rate=11_025, sound=True, channels=2)
    assert [each.answer.text for each in listen(wide, capture)] == LINES[:2]


@pytest.mark.parametrize(("apart_hz", "gain"), [(500, 30), (130, 1)])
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


def faint(modem, line, seed):
    """Too weak to be read alone. Each symbol has a phase of its own, so that none can be followed."""
    samples = sent(modem, [line])
    phases = np.random.default_rng(seed).random(len(samples))[np.arange(len(samples)) // 200]
    return noisy(modem, samples * np.exp(2j * np.pi * phases), 5.0, seed)


def test_receptions_combine(wide):
    first, second = faint(wide, LONG[:50], 1), faint(wide, LONG[:50], 2)
    assert not any(texts(wide, first) + texts(wide, second))
    assert texts(wide, np.concatenate([first, second]))[-1:] == [LONG[:50]]
    assert texts(wide, first, second) == [LONG[:50]]


def test_a_line_is_not_mistaken_for_an_earlier_one_that_starts_alike(wide):
    check, rng = Check(32, wide.system.source_code.identity), np.random.default_rng(0)
    payload = rng.integers(2, size=268, dtype=np.uint8)
    earlier, other = (check.seal(np.append(payload[:-1], last).astype(np.uint8)) for last in (0, 1))
    assert np.mean(encode(earlier) == encode(other)) > 0.8
    metrics = np.where(np.eye(101)[encode(other)], 2.0, -1.0)
    assert bears_out(metrics, other) and not bears_out(metrics, earlier)


def test_a_long_line_is_whole_or_lost_once(wide):
    samples = sent(wide, [LONG, LINES[2]])
    assert len(samples) > 2 * BLOCK + 8000
    damaged = noisy(wide, samples * (np.arange(len(samples)) // BLOCK != 1), 12)
    assert texts(wide, noisy(wide, mistuned(samples, RATE, 50, 100), 9)) == [LONG, LINES[2]]
    assert texts(wide, damaged) == ["", LINES[2]]


def test_blocks_of_two_lines_are_not_joined(wide):
    first, second = sent(wide, [LONG[:130]]), sent(wide, ["A" + LONG[1:130]])
    assert len(first) > BLOCK + 6000
    assert texts(wide, np.concatenate([first[:BLOCK], second[BLOCK:]])) == [""]


def test_an_image_of_the_signal_is_not_a_second_line(narrow):
    samples = mistuned(sent(narrow, ["Yes."]), RATE, 600)
    assert texts(narrow, noisy(narrow, samples + 0.1 * samples.conj(), 35)) == ["Yes."]


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_a_clean_file_gives_its_line_once(narrow, tmp_path, rate):
    write_waveform(tmp_path / "clean.wav", narrow, narrow.transmit(["Yes."]), sample_rate=rate)
    assert [each.answer.text for each in listen(narrow, read_capture(tmp_path / "clean.wav"))] == ["Yes."]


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
    times = [
        (start + 200) / RATE for start in range(0, len(samples), 200) if detector.feed(samples[None, start:][:, :200])
    ]
    assert len(times) == 1 and end < times[0] <= end + 0.55


def test_a_detector_forgets_the_lines_that_it_has_read(wide):
    (detector,) = wide.detectors(Band(RATE))
    assert len(detector.feed(np.pad(sent(wide, LINES), (0, 57 * RATE))[None])) == len(LINES)
    assert not any(isinstance(part, Block) and part.verdict.whole for part in reachable(detector))


def reachable(detector):
    seen, waiting = {}, [value for name, value in vars(detector).items() if name != "_system"]
    while waiting:
        if id(part := waiting.pop()) not in seen and not isinstance(part, type) and not callable(part):
            seen[id(part)] = part
            waiting += gc.get_referents(part)
    return seen.values()


def test_refusals(wide):
    with pytest.raises(SemcomError, match="2400 or 500 Hz, not 1000"):
        ToneModem(wide.system, 1000)
    with pytest.raises(SemcomError, match="only the bits of lm-exact"):
        ToneModem(dataclasses.replace(wide.system, source_code=None))
    with pytest.raises(SemcomError, match="at least 2,020 samples"):
        wide.modulate(np.zeros(3, np.uint8), 2000)
    with pytest.raises(CannotCarry, match=r"message 2 takes .* over the 36,352"):
        wide.transmit(["fine", "".join(map(chr, np.random.default_rng(0).integers(0x4E00, 0x9000, 2500)))])

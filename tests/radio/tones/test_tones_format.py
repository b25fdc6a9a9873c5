"""The signal is the one that docs/tones-format.md specifies, and stored recordings still open."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import hilbert, periodogram

from semcom.link.bits import Check
from semcom.radio.capture import Capture, read_capture
from semcom.radio.listening import listen
from semcom.radio.tones import frame

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs" / "tones-format.md").read_text("utf-8")
STORED = ROOT / "tests" / "stored" / "tones-1"


def test_the_page_s_own_transmitter_and_vectors(wide, capsys):
    reference = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.S)[1], reference)
    hello, water = ([int(tone) for tone in text.split()] for text in re.findall(r"```text\n([\d\s]+)```", PAGE))
    assert capsys.readouterr().out.split() == [str(tone) for tone in hello]
    assert wide.transmit(["We need water."])[0].tolist() == water
    assert reference["tones_of"](re.search(r"the payload `([01]+)`", PAGE)[1]) == water
    capture = Capture([wide.modulate(np.array(hello), 4000)], sample_rate=4000)
    assert [heard.answer.text for heard in listen(wide, capture)] == ["HELLO"]

    check, rng = Check(32, wide.system.source_code.identity), np.random.default_rng(0)
    for length in [*range(1, 569, 5), *range(568, 1200, 60), 1136, 1137, 1900]:
        bits = rng.integers(2, size=length, dtype=np.uint8)
        assert frame.line_tones(bits, check).tolist() == reference["tones_of"]("".join(map(str, bits)))


@pytest.mark.parametrize(("mode", "rate"), [(frame.WIDE, 44_101), (frame.NARROW, 11_025)])
def test_the_waveform_is_the_integral_of_the_specified_frequency(mode, rate):
    tones = np.array([0, 100, 100, 37, 50, 99])
    samples = frame.modulate(tones.astype(np.uint8), mode, rate)
    time = np.arange(len(samples)) * mode.baud / rate
    fine = (np.arange(750_000) + 0.5) / 100_000
    glides = (1 + np.sin(np.pi * np.clip(20 * (fine[:, None] - np.arange(1, 6)), -0.5, 0.5))) / 2
    cycles = np.cumsum(tones[0] - 50 + glides @ np.diff(tones)) / 100_000
    amplitude = np.sin(5 * np.pi * np.clip(np.minimum(time, 6 - time), 0, 0.1)) ** 2
    expected = amplitude * np.exp(2j * np.pi * np.interp(time, fine + 0.5e-5, cycles))
    assert time[-1] == pytest.approx(7.5, abs=1e-3)
    assert np.abs(samples - expected).max() < 1e-3


@pytest.mark.parametrize(("mode", "low", "high"), [(frame.WIDE, 300, 2700), (frame.NARROW, 1250, 1750)])
def test_the_sound_keeps_its_band_and_a_flat_envelope(mode, low, high):
    samples = frame.modulate(np.random.default_rng(1).integers(101, size=200), mode, 8000)
    sound = (samples * np.exp(2j * np.pi * 1500 / 8000 * np.arange(len(samples)))).real
    hertz, power = periodogram(sound, 8000)
    assert power[(hertz < low) | (hertz > high)].sum() < 1e-4 * power.sum()
    assert 20 * np.log10(np.abs(hilbert(sound)).max()) < 0.3


@pytest.mark.parametrize("name", ["wide.wav", "narrow.wav", "iq"])
def test_stored_recordings(wide, name):
    lines = (STORED / f"{Path(name).stem}.txt").read_text("utf-8").splitlines()
    answers = [heard.answer for heard in listen(wide, read_capture(STORED / name))]
    assert [answer.text for answer in answers] == lines and all(answer.verified for answer in answers)

"""The tone modem, as files, pipes and commands see it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from semcom.errors import CannotCarry, SemcomError
from semcom.link.bits import Check
from semcom.link.system import Decoded, System
from semcom.radio.modem import Band, Detector, Reception
from semcom.radio.tones import frame
from semcom.radio.tones.detector import ToneDetector
from semcom.radio.tones.lines import line_verdict
from semcom.radio.tones.trellis import TONES


class ToneModem:
    """Sends a system's source-coded lines as tones of constant amplitude. A line arrives verified, or is lost.

    `system` must have a `source_code`, as `lm-exact` has. `bandwidth_hz` chooses the mode that is sent: 2400, the
    default, or the five times slower 500. Both are always received. This is a `semcom.radio.modem.Modem`.
    """

    name = "tones"
    carrier_hz = frame.CARRIER_HZ
    sample_rate = 8000.0
    lead_seconds = 0.05

    def __init__(self, system: System, bandwidth_hz: float | None = None) -> None:
        if system.source_code is None:
            raise SemcomError(f"{system.name}: the tone modem carries only the bits of lm-exact")
        modes = [mode for mode in frame.MODES if bandwidth_hz in (None, mode.bandwidth_hz)]
        if not modes:
            choices = " or ".join(str(mode.bandwidth_hz) for mode in frame.MODES)
            raise SemcomError(f"the tone modem's bandwidth must be {choices} Hz, not {bandwidth_hz}")
        self.system, self._source, self._mode = system, system.source_code, modes[0]
        self._check = Check(frame.CHECK_BITS, self._source.identity)
        self.symbol_rate, self.bandwidth_hz = float(self._mode.baud), float(self._mode.bandwidth_hz)

    def transmit(self, messages: Sequence[str]) -> list[NDArray[np.uint8]]:
        """Each line's tones, from 0 to 100. Raises `CannotCarry` for lines that cannot be sent."""
        payloads = self._source.compress(messages)
        too_long = {
            number: f"takes {len(bits):,} bits, over the {frame.MAX_LINE_BITS:,} of one line of tones; split it"
            for number, bits in enumerate(payloads)
            if len(bits) > frame.MAX_LINE_BITS
        }
        if too_long:
            raise CannotCarry(too_long)
        return [frame.line_tones(bits, self._check) for bits in payloads]

    def symbols(self, burst: NDArray) -> int:
        """The symbol periods for which a line is on the air."""
        return len(burst)

    def modulate(self, burst: NDArray, sample_rate: float) -> NDArray[np.complex64]:
        """A line's samples around 0 Hz, and the gap after it. `sample_rate` is in Hz."""
        if sample_rate < (least := TONES * self._mode.baud):
            raise SemcomError(f"these tones need at least {least:,} samples a second, not {sample_rate:g}")
        return frame.modulate(burst, self._mode, sample_rate)

    def detectors(self, band: Band, earlier: Sequence[Detector] = ()) -> list[Detector]:
        """One detector for both modes, or none if the sample rate is not known.

        It combines what it hears with what the `earlier` detectors of other captures could not read.
        """
        unread = list({block: None for each in earlier if isinstance(each, ToneDetector) for block in each.unread})
        return (
            [ToneDetector(self.system, self._check, band.sample_rate, band.sound, unread)] if band.sample_rate else []
        )

    def decode(self, bursts: Sequence[Sequence[Reception]]) -> list[Decoded]:
        """One answer for each line, from one or more receptions of it."""
        verdicts = [line_verdict([reception.soft for reception in burst], self._check) for burst in bursts]
        texts = iter(self._source.expand([verdict.bits for verdict in verdicts if verdict.bits is not None]))
        answers = []
        for verdict in verdicts:
            text = None if verdict.bits is None else next(texts)
            answers.append(Decoded.lost(verdict.fault) if text is None else Decoded(text, 1.0, verified=True))
        return answers

"""Following a gain that changes within a burst.

A segment is first read with a constant gain. If that reading shows a trend, or is in doubt while the phase seems to
wander, the segment is read again along a path of gains, and the path is refitted to each reading in turn. The
time-varying gain is used only if its marginal likelihood beats the constant one's:

    log p(y | path) - the path's Occam factor  >  log p(y | constant h) + CONSTANT_GAIN_NATS.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from semcom.link.system import DOUBT
from semcom.text.lmmap import tuning
from semcom.text.lmmap.decoding.decision import Decision, Decoder
from semcom.text.lmmap.estimation.phase_scan import PhaseScan
from semcom.text.lmmap.estimation.segment import Segment
from semcom.text.lmmap.estimation.smoothing import GainPath, slot_weights, smooth, trend
from semcom.text.lmmap.estimation.statistics import ChannelEstimate

_CERTAIN = 0.999  # Another round cannot better a reading that is this sure.


class Tracker:
    """Reads segments with `decoder`, under a constant or a moving gain, whichever the samples support."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder, self._evidence = decoder, decoder.evidence_with_prior
        self._scan = PhaseScan(decoder.search.prior.frequency[:-1], decoder.search.codebook)

    def read(self, segment: Segment) -> Decision:
        """The best reading. Its `statistics` are of the channel at the segment's end."""
        best = constant = self._decoder(segment)
        for path in () if segment.true_csi else self._first_paths(segment, constant):
            moving = self._follow(segment, path)
            bar = max(self._evidence(best) + tuning.CONSTANT_GAIN_NATS, tuning.MOVING_SIGNAL_NATS)
            if self._evidence(moving) > bar:
                best = moving
                if best.confidence > DOUBT and slot_weights(segment, best).min() == 1:
                    break
        return best

    def _first_paths(self, segment: Segment, constant: Decision) -> Iterator[GainPath]:
        """The paths to start from, the cheaper to find first."""
        trending = trend(segment, constant) > (tuning.CLEAR_TREND_NATS if constant.clear else tuning.TREND_NATS)
        if trending:
            yield smooth(segment, constant)
        if (constant.confidence < DOUBT or trending) and len(segment.folded) == 1 and (found := self._scan(segment)):
            phasors, snr = found
            start = ChannelEstimate(np.array([np.sqrt(snr / (1 + snr))], complex), np.array([1 / (1 + snr)]))
            # The scan gives no Occam factor, so a reading along this path only serves to fit the next one.
            yield GainPath(np.append(phasors[0], phasors)[None], start, np.inf)

    def _follow(self, segment: Segment, path: GainPath) -> Decision:
        """Read along the path, and fit the path to what was read, in turn."""
        readings: list[Decision] = []
        evidence: list[float] = []
        for _ in range(tuning.TRACKING_ROUNDS):
            reading = self._decoder(segment.along(path.gains, path.start))
            at_end = reading.statistics.through(1 / path.gains[:, -1])
            readings.append(replace(reading, statistics=at_end, evidence=reading.evidence - path.cost))
            evidence.append(self._evidence(readings[-1]))
            if len(evidence) > 1 and evidence[-1] < evidence[-2] + tuning.TRACKING_SETTLED_NATS:
                break
            if np.isfinite(path.cost) and reading.confidence > _CERTAIN and slot_weights(segment, reading).min() == 1:
                break
            path = smooth(segment, reading)
        return readings[int(np.argmax(evidence))]

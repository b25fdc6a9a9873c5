"""lm-map as a waveform: what synchronisation costs, and the same through GNU Radio and sox where they are installed.

python benchmarks/radio.py EUROPARL/test.txt results/radio
"""

import shutil
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from impairments import impair

import semcom
from semcom.files import write_json
from semcom.radio.linear.frame import Frames

EXAMPLES = Path(__file__).parents[1] / "examples"
LINES, SAMPLES_PER_SYMBOL = 1000, 4
SNRS = (0, 1.5, 3, 6)


def main(data, folder):
    system = semcom.load_system("lm-map")
    lines = [text for _, text in islice(semcom.read_messages(data, "plain"), LINES)]
    bursts = semcom.transmit(system, lines)
    parts = list(semcom.modulate(system, bursts, SAMPLES_PER_SYMBOL))
    frames, words = Frames(system), sum(len(line.split()) for line in lines)
    rate = sum(len(frames.layout(len(burst)).known) for burst in bursts) / words
    rows = semcom.evaluate([system], lines, [semcom.AWGN()], (-1.5, *SNRS), data="test, plain")
    ideal, notes = list(rows), []

    def score(channel, snr_db, capture, starts=None):
        heard = list(semcom.listen(system, capture))
        places = range(len(heard)) if starts is None else np.searchsorted(starts, [h.sample for h in heard]) - 1
        texts, scores = dict(zip(places, (h.answer.text for h in heard), strict=True)), semcom.TextScores()
        scores.add(lines, [texts.get(i, "") for i in range(len(lines))])
        row = ("lm-map as a waveform", "none", channel, snr_db, "test, plain", 0, len(lines), 0, rate)
        rows.append(semcom.Result(*row, scores.estimates()))
        snrs = [h.snr_db for h in heard if not h.error]
        notes.append({"channel": channel, "snr_db": snr_db, "found": len(heard), "read": len(snrs)})
        notes[-1]["median_snr_db"] = float(np.median(snrs))

    for snr_db in SNRS:
        samples, starts = impair(parts, SAMPLES_PER_SYMBOL, snr_db, seed=0)
        score("awgn", snr_db, semcom.Capture([samples], SAMPLES_PER_SYMBOL), starts)
        errors = [-np.log(1 - row.scores["bleu1"].value) for row in [*ideal, rows[-1]]]
        notes[-1]["loss_db"] = round(snr_db - np.interp(errors[-1], errors[:-1], [row.snr_db for row in ideal]), 2)

    doppler, per_sample = semcom.Doppler(samples_per_symbol=SAMPLES_PER_SYMBOL), 12 - 10 * np.log10(SAMPLES_PER_SYMBOL)
    faded = [seen.samples.numpy() for seen in semcom.observe(map(torch.from_numpy, parts), doppler, per_sample)]
    score(doppler.name, 12, semcom.Capture(faded, SAMPLES_PER_SYMBOL), np.cumsum([0, *map(len, parts)]))

    for program, example, ending in [
        ("gnuradio-config-info", "gnuradio_channel.py", "cf32"),
        ("sox", "sox_channel.sh", "wav"),
    ]:
        if shutil.which(program):
            with tempfile.TemporaryDirectory() as scratch:
                sent, got = f"{scratch}/sent.{ending}", f"{scratch}/got.{ending}"
                semcom.write_waveform(sent, system, bursts, SAMPLES_PER_SYMBOL)
                subprocess.run([EXAMPLES / example, sent, got], check=True)
                score(example, 6, semcom.read_capture(got, SAMPLES_PER_SYMBOL))

    semcom.write_results(rows, folder / "waveform.json")
    with_silence = sum(map(len, parts)) / SAMPLES_PER_SYMBOL / words
    write_json(folder / "bursts.json", {"runs": notes, "symbol_periods_a_word": with_silence})


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))

"""Decoding speed in Rayleigh fading, beside a plain transformer of DeepSC's size. Run it on an idle machine.

python benchmarks/decoding_speed.py TEST.txt results/decoding-speed.json
"""

import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from torch import nn

import semcom
from semcom.files import write_json
from semcom.training.device import keep_freed_memory

WORDS, WIDTH, BATCH, PADDED = 22_234, 128, 128, 31


def seconds(function, *arguments, **settings):
    start = time.perf_counter()
    function(*arguments, **settings)
    return time.perf_counter() - start


def fastest(function, *arguments, **settings):
    return min(seconds(function, *arguments, **settings) for _ in range(2))


@torch.inference_mode()
def baseline(batch, every_position):
    """Seconds for one padded batch in fp32 without a cache. Its weights do not affect the time, so are random."""
    decoder = nn.Transformer(WIDTH, 8, 4, 4, 512, batch_first=True).decoder.eval()
    embedding, output = nn.Embedding(WORDS, WIDTH), nn.Linear(WIDTH, WORDS)

    def decode():
        memory, ids = torch.randn(batch, PADDED, WIDTH), torch.zeros(batch, 1, dtype=torch.long)
        for length in range(1, PADDED):
            x = decoder(embedding(ids), memory, nn.Transformer.generate_square_subsequent_mask(length))
            logits = output(x)[:, -1] if every_position else output(x[:, -1])
            ids = torch.cat([ids, logits.max(-1, keepdim=True).indices], 1)

    return fastest(decode)


def measure(name, lines, snr_db, whole_command):
    system = semcom.load_system(name)
    observations = list(semcom.observe(semcom.transmit(system, lines), semcom.Rayleigh(), snr_db))
    semcom.receive(system, observations[:100])
    alone = sorted(seconds(semcom.receive, system, [seen]) for seen in observations[:200])
    row = {
        "system": name,
        "snr_db": snr_db,
        "sentences": len(lines),
        "per_second": len(lines) / fastest(semcom.receive, system, observations),
        "one_median_ms": 1000 * statistics.median(alone),
        "one_slowest_ms": 1000 * alone[-1],
    }
    if whole_command:
        with tempfile.TemporaryDirectory() as folder:
            semcom.write_recording(f"{folder}/rx", (seen.samples for seen in observations), semcom.describe(system))
            command = [sys.executable, "-m", "semcom", "receive", f"{folder}/rx"]
            row["command_per_second"] = len(lines) / fastest(subprocess.run, command, capture_output=True, check=True)
    return row


def main(data, output):
    lines = [text for _, text in semcom.read_messages(data, "plain")]
    rows = [measure("lm-map", lines[:5000], 12, True), measure("lm-map", lines[:1000], 0, False)]
    rows.append(measure("ti-gsc", lines[:5000], 12, True))
    keep_freed_memory()  # Without it the baseline spends much of its time in page faults.
    for name, every_position in [("baseline, logits at every position", True), ("baseline, at the last", False)]:
        alone = 1000 * baseline(1, every_position)
        rows.append({"system": name, "per_second": BATCH / baseline(BATCH, every_position), "one_median_ms": alone})
    rows = [{key: round(value, 1) if isinstance(value, float) else value for key, value in row.items()} for row in rows]
    print(*rows, sep="\n")
    write_json(Path(output), {"machine": platform.machine(), "threads": torch.get_num_threads(), "rows": rows})


if __name__ == "__main__":
    main(*sys.argv[1:])

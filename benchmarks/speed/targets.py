"""semcom and the baseline, side by side in one process and on the same sentences."""

import json
import statistics
from pathlib import Path
from unittest import mock

from features import SYSTEMS, as_sent, lines, observations
from timing import run_command, seconds

import semcom


def _baseline():
    from baseline import BATCH, Baseline

    semcom.tune_process()  # Without it the baseline spends much of its time in page faults.
    return Baseline(), [lines(2000)[start : start + BATCH] for start in range(0, 4 * BATCH, BATCH)]


def _training_rate(corpus, config, gan, steps):
    """Sentences a second over a real run, from its first checkpoint to its last."""
    semcom.train_tigsc(corpus, "out", config, gan, semcom.RunOptions(steps=steps, overwrite=True), form="plain")
    first, *_, last = map(json.loads, Path("out/log.jsonl").read_text().splitlines())
    return config.batch * (last["step"] - first["step"]) / (60 * (last["minutes"] - first["minutes"]))


def training():
    from semcom.training.device import has_bf16, pick_device

    (model, batches), corpus = _baseline(), semcom.load_corpus("corpus-200000.txt")
    rate = len(batches[0]) / statistics.median([seconds(model.train_on, batch) for batch in batches][1:])
    rows = [{"what": "baseline", "sentences_per_second": rate}]
    for bf16 in {has_bf16(pick_device()), False}:
        with mock.patch("semcom.training.device.has_bf16", return_value=bf16):
            ours = _training_rate(corpus, semcom.PRESETS["paper"][0], None, 80)
        rows.append({"what": f"deepsc, paper preset, {'bf16' if bf16 else 'fp32'}", "sentences_per_second": ours})
        rows[-1]["times_baseline"] = ours / rate
    for preset, steps in [("fast", 700), ("paper", 60)]:
        config, gan = semcom.PRESETS[preset]
        alone, joint = (_training_rate(corpus, config, each, steps) for each in (None, gan))
        rows.append({"what": f"JOT, {preset} preset", "sentences_per_second": joint, "deepsc_steps": alone / joint})
    return rows


def _one_by_one(function, items):
    times = [1000 * seconds(function, [item]) for item in items]
    return {"one_mean_ms": statistics.mean(times), "one_slowest_ms": max(times)}


def receiving():
    rows = []
    for name in SYSTEMS:
        system, seen = semcom.load_system(name), observations(name, 5000)
        whole = min(run_command(["receive", f"{name}-5000"])[0] for _ in range(3))
        semcom.receive(system, seen[:200])
        rates = {"command_per_second": 5000 / whole, "per_second": 5000 / seconds(semcom.receive, system, seen)}
        alone = _one_by_one(lambda one, system=system: semcom.receive(system, one), seen[:300])
        rows.append({"what": f"{name}, 12 dB", **rates, **alone})
    for name in SYSTEMS[:2]:
        system = as_sent(name)
        weak = [seen.samples for seen in semcom.observe(semcom.transmit(system, lines(5000)), semcom.Rayleigh(), 0)]
        semcom.write_recording("weak", weak, semcom.describe(system))
        rows.append({"what": f"{name}, 0 dB", "command_per_second": 5000 / run_command(["receive", "weak"])[0]})

    model, batches = _baseline()
    for name, everywhere in [("baseline", True), ("baseline, last logits only", False)]:
        decode = lambda batch, everywhere=everywhere: model.eval().decode(batch, everywhere)  # noqa: E731
        rate = len(batches[0]) / min(seconds(decode, batch) for batch in batches[:3])
        rows.append({"what": name, "per_second": rate, **_one_by_one(decode, batches[0][:40])})
    return rows

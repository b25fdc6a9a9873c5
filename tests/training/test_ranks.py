"""Two CPU processes under torchrun, against one."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
import torch

import semcom
from semcom.training.folder import LOG, RESUME, WEIGHTS, load_tensors

TORCHRUN = [
    sys.executable,
    "-m",
    "torch.distributed.run",
    "--standalone",
    "--local-addr=127.0.0.1",
    "--nproc-per-node=2",
]
TINY = ["--width", "32", "--feed-forward", "32", "--vocabulary", "400", "--batch", "15", "--device", "cpu"]
PROGRAM = """
import os, sys
from dataclasses import asdict
import semcom
from torch import nn
from semcom.text.codec import train as codec
from semcom.text.lmmap import train as lmmap
from semcom.text.tigsc import train as tigsc
from semcom.training import device, loop
from semcom.training.folder import save_tensors

data, out = sys.argv[1:]
device.has_bf16 = lambda device: False

def fit_and_keep(job, folder, run):
    loop.fit(job, folder, run)
    save_tensors(folder / f"rank-{os.environ.get('RANK', 0)}", job.model.state_dict())

tigsc.fit = lmmap.fit = codec.fit = fit_and_keep
corpus, run = semcom.load_corpus(data), semcom.RunOptions(steps=6, device="cpu")
config = semcom.AutoencoderConfig(vocabulary=400, width=32, feed_forward=32, batch=15)
with semcom.across_ranks():
    for scheme in ("jot", "aot"):
        gan = semcom.GanConfig(scheme, suppressor_width=8, critic_width=8)
        semcom.train_tigsc(corpus, f"{out}/{scheme}", config, gan, run)
    build = lambda tokens: (nn.Embedding(tokens, 8), nn.Linear(8, tokens))
    codec.train_codec(corpus, f"{out}/codec", build, run=run, channel=semcom.Doppler(0.01))
    semcom.train_lmmap(corpus, f"{out}/lm-map", run=run)
    rows = semcom.evaluate([semcom.load_system("fixed-cc")], [*corpus.test, "UPPER"], [semcom.Rician()], [12])
    semcom.write_results(rows, f"{out}/rank-{os.environ.get('RANK', 0)}.json")
"""


@pytest.fixture(scope="module")
def runs(corpus_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    (folder / "program.py").write_text(PROGRAM)
    for name, launcher in [("one", [sys.executable]), ("two", TORCHRUN)]:
        subprocess.run([*launcher, folder / "program.py", corpus_file, folder / name], check=True, timeout=300)
    return folder


@pytest.mark.parametrize("system", ["jot", "aot", "codec", "lm-map"])
def test_ranks_stay_identical_and_match_one_process(runs, system):
    alone, first, second = (
        torch.cat([tensor.flatten() for tensor in load_tensors(runs / name / system / rank)[0].values()])
        for name, rank in [("one", "rank-0"), ("two", "rank-0"), ("two", "rank-1")]
    )
    assert torch.equal(first, second)
    # Adam turns a gradient that is zero but for rounding into a whole step, so a few weights may differ.
    assert ((alone - first).abs() < 2e-5).float().mean() > 0.98


def test_a_sweep_is_the_same_on_any_number_of_ranks(runs):
    alone = semcom.read_results(runs / "one" / "rank-0.json")
    assert alone[0].refused == 1
    assert (
        alone == semcom.read_results(runs / "two" / "rank-0.json") == semcom.read_results(runs / "two" / "rank-1.json")
    )


def test_a_killed_run_resumes(corpus_file, tmp_path):
    command = [*TORCHRUN, "-m", "semcom", "train", "ti-gsc", "--data", corpus_file, "-o", tmp_path, *TINY]
    with subprocess.Popen([*command, "--minutes", "3"]) as process:
        while not (tmp_path / LOG).exists() and process.poll() is None:
            time.sleep(0.1)
        os.kill(process.pid, signal.SIGTERM)  # torchrun passes it on, and the ranks die at once.
    step = load_tensors(tmp_path / RESUME)[1]["step"]
    result = subprocess.run([*command, "--steps", str(step + 2)], capture_output=True, text=True, timeout=300)
    assert result.returncode == 0 and f"resuming at step {step:,}" in result.stderr
    assert json.loads((tmp_path / LOG).read_text().splitlines()[-1])["step"] == step + 2
    assert (tmp_path / WEIGHTS).exists() and not (tmp_path / RESUME).exists()

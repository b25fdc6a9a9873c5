import json
import subprocess
import sys
import time

import pytest
import torch

import semcom
from semcom.training import loop
from semcom.training.folder import LOG, RESUME, WEIGHTS, load_tensors

TINY = ["--width", 32, "--feed-forward", 32, "--vocabulary", 400, "--batch", 16]
TINY_GAN = [*TINY, "--suppressor-width", 8, "--critic-width", 8]


def log(folder):
    return [json.loads(line) for line in (folder / LOG).read_text().splitlines()]


@pytest.fixture
def train(cli, corpus_file):
    return lambda system, folder, *options: cli("train", system, "--data", corpus_file, "-o", folder, *options)


def test_ti_gsc_learns_and_logs_nmse(train, tmp_path, sentences):
    assert (
        train("ti-gsc", tmp_path / "m", *TINY_GAN, "--steps", 150, "--learning-rate", 0.01, "--channel", "awgn").code
        == 0
    )
    (row,) = semcom.evaluate([semcom.load_system(tmp_path / "m")], sentences[-100:], [semcom.AWGN()], [18])
    assert row.scores["bleu1"].value > 0.9 and row.system == "ti-gsc (m)"
    assert log(tmp_path / "m")[-1]["valid_nmse"] < 0.5


def test_a_stopped_run_resumes_to_the_same_weights(train, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "_FIRST_CHECKPOINT_SECONDS", 0)
    options = [*TINY_GAN, "--steps", 8, "--scheme", "aot", "--dropout", 0.1]
    train("ti-gsc", tmp_path / "whole", *options)

    def interrupt(text):
        if text.startswith("step 3"):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "remark", interrupt)
        assert train("ti-gsc", tmp_path / "broken", *options).code == 130
    assert "differs in its seed" in train("ti-gsc", tmp_path / "broken", *options, "--seed", 5).err
    assert "resuming at step 3" in train("ti-gsc", tmp_path / "broken", *options).err
    whole, broken = (load_tensors(tmp_path / name / WEIGHTS)[0] for name in ("whole", "broken"))
    assert all(torch.equal(whole[name], broken[name]) for name in whole)
    assert not (tmp_path / "broken" / RESUME).exists()


def test_a_killed_process_resumes(train, corpus_file, tmp_path):
    command = ["train", "deepsc", "--data", corpus_file, "-o", tmp_path, *TINY, "--minutes", 2]
    with subprocess.Popen([sys.executable, "-m", "semcom", *map(str, command)]) as process:
        while not (tmp_path / LOG).exists() and process.poll() is None:
            time.sleep(0.1)
        process.kill()
    step = load_tensors(tmp_path / RESUME)[1]["step"]
    assert f"resuming at step {step:,}" in train("deepsc", tmp_path, *TINY, "--steps", step + 2).err
    assert log(tmp_path)[-1]["step"] == step + 2


def test_a_folder_is_not_overwritten_unasked(train, tmp_path):
    train("deepsc", tmp_path / "m", *TINY, "--minutes", 0.002)
    before = (tmp_path / "m" / WEIGHTS).read_bytes()
    assert "--overwrite" in train("deepsc", tmp_path / "m", *TINY, "--steps", 1).err
    assert "is not empty" in train("deepsc", tmp_path, *TINY, "--steps", 1).err
    assert (tmp_path / "m" / WEIGHTS).read_bytes() == before
    assert train("deepsc", tmp_path / "m", *TINY, "--steps", 1, "--seed", 1, "--overwrite").code == 0
    assert (tmp_path / "m" / WEIGHTS).read_bytes() != before


def test_nan_stops_training(train, tmp_path):
    result = train("deepsc", tmp_path, *TINY, "--steps", 30, "--learning-rate", 1e30)
    assert result.code == 1 and "training diverged at step" in result.err and not (tmp_path / WEIGHTS).exists()


def test_the_best_model_is_kept_and_not_the_last(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "_FIRST_CHECKPOINT_SECONDS", 0)
    taken = []
    job = loop.Job(
        torch.nn.Identity(),
        [],
        step=lambda number, generator: taken.append(number) or {},
        validate=lambda: {"loss": [3.0, 1.0, 2.0][taken[-1]]},
        export=lambda: {"step": torch.tensor(taken[-1])},
        steps=3,
    )
    loop.fit(job, tmp_path, semcom.RunOptions())
    assert load_tensors(tmp_path / WEIGHTS)[0]["step"] == 1


def test_the_paper_preset_can_be_overridden(train, tmp_path):
    train("ti-gsc", tmp_path, "--preset", "paper", "--steps", 1, "--batch", 4)
    config = json.loads((tmp_path / "config.json").read_text())
    wanted = {"layers": 4, "heads": 8, "learning_rate": 1e-4, "weight_decay": 5e-4, "epochs": 60, "batch": 4}
    assert wanted.items() <= config["autoencoder"].items() and config["gan"]["gan_learning_rate"] == 2e-4


def test_ti_gsc_starts_from_an_autoencoder(train, tmp_path):
    train("deepsc", tmp_path / "a", *TINY, "--steps", 2, "--seed", 1)
    train("ti-gsc", tmp_path / "b", *TINY_GAN, "--steps", 1, "--start-from", tmp_path / "a")
    first, second = (load_tensors(tmp_path / name / WEIGHTS)[0] for name in "ab")
    assert all(torch.allclose(first[name], second[name], atol=0.005) for name in first)

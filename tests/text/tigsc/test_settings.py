"""Settings are obeyed or refused, and so are lines and damaged folders."""

import json
import math
import os
import shutil
from dataclasses import replace

import pytest
import torch
from scipy.special import j0
from torch.overrides import TorchFunctionMode

import semcom
from semcom import AutoencoderConfig, GanConfig, RunOptions, SemcomError
from semcom.link.simulation import seeded
from semcom.text.neural.training_text import TrainingText
from semcom.text.tigsc.job import tigsc_job
from semcom.text.tigsc.model import Model
from semcom.training.folder import CONFIG, TOKENIZER, WEIGHTS, load_tensors, save_tensors

SMALL = AutoencoderConfig(vocabulary=300, width=16, heads=2, feed_forward=16, batch=8)
GAN = GanConfig(suppressor_width=8, critic_width=8)
ONE_STEP = RunOptions(steps=1)


@pytest.fixture(scope="module")
def corpus(corpus_file):
    return semcom.load_corpus(corpus_file)


@pytest.fixture(scope="module")
def trained(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    semcom.train_tigsc(corpus, folder, SMALL, GAN, ONE_STEP)
    return folder


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (GanConfig, "scheme", "AOT"),
        (GanConfig, "critic_norm", "layer"),
        (GanConfig, "syntactic_weight", math.inf),
        (AutoencoderConfig, "aligned", "no"),
        (AutoencoderConfig, "pilots", 1.5),
        (AutoencoderConfig, "snr_db", (10, 0)),
        (AutoencoderConfig, "snr_db", 10),
        (AutoencoderConfig, "learning_rate", math.nan),
        (RunOptions, "steps", 2.5),
        (RunOptions, "overwrite", "no"),
        (RunOptions, "seed", 1 << 64),
    ],
)
def test_a_wrong_value_is_refused(kind, name, value):
    with pytest.raises(SemcomError, match=name):
        kind(**{name: value})


def test_a_setting_that_would_be_ignored_is_refused(corpus, trained, tmp_path):
    for cause, arguments in {
        "unknown channel": {"config": replace(SMALL, channel="raleigh")},
        "rician_k would have no effect": {"config": replace(SMALL, channel="rayleigh", rician_k=5)},
        "channel would have no effect": {"config": replace(SMALL, channel="awgn"), "channel": semcom.Rayleigh()},
        "alternate_every would have no effect": {"gan": replace(GAN, alternate_every=5)},
        "needs a trained autoencoder": {"gan": replace(GAN, freeze_autoencoder=True)},
        "form must be": {"form": "Plain"},
        "has heads 2": {"config": replace(SMALL, heads=4), "start_from": trained},
        "vocabulary would have no effect": {"config": replace(SMALL, vocabulary=500), "start_from": trained},
        "deepsc has no suppressor": {"gan": None, "suppressor": torch.nn.Identity},
        "cannot use device": {"run": RunOptions(device="meta")},
    }.items():
        with pytest.raises(SemcomError, match=cause):
            semcom.train_tigsc(corpus, tmp_path, **{"config": SMALL, "gan": GAN, "run": ONE_STEP} | arguments)
    assert not list(tmp_path.iterdir())


def test_doppler_fading_moves_within_a_training_burst():
    """By Jakes's model, gains `n` symbols apart correlate as J0(2π × 0.001 × n)."""
    link = Model(50, replace(SMALL, channel="doppler", snr_db=(100, 100), csi=True), None).link
    y, h = link.cross(torch.ones(2000, 301, dtype=torch.complex64), slice(None), 2000, seeded(0))
    assert float((y[:, 0] * y[:, 300].conj()).mean().real) == pytest.approx(j0(2 * math.pi * 0.3), abs=0.06)
    assert torch.allclose(y, h, atol=1e-3)


def test_csi_undoes_a_phase_that_moves():
    net = Model(50, replace(SMALL, channel="offset", snr_db=(100, 100), csi=True), None)
    ids = torch.randint(50, (4, 20), generator=seeded(0))
    _, sent, received, *_ = net.cross(ids, seeded(0))
    assert torch.allclose(sent, received, atol=1e-3)


def test_a_loaded_system_uses_the_gain_of_each_symbol(tmp_path):
    shutil.copytree(semcom.trained_folder("deepsc"), tmp_path / "csi")
    config = json.loads((tmp_path / "csi" / CONFIG).read_text())
    config["autoencoder"] |= {"pilots": 0, "csi": True}
    (tmp_path / "csi" / CONFIG).write_text(json.dumps(config))
    lines = ["The vote will take place tomorrow."] * 5
    answers = semcom.simulate(semcom.load_system(tmp_path / "csi"), lines, semcom.CarrierOffset(0.1, 20), 30)
    assert [answer.text for answer in answers] == lines


def test_no_double_is_moved_to_the_device(monkeypatch):
    """Apple's GPUs have no doubles. Here `cpu:0` stands for such a device."""
    device, moved = torch.device("cpu", 0), []

    class Watch(TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), settings=None):
            result = function(*arguments, **(settings or {}))
            if function is torch.Tensor.to and any(each is device for each in arguments[1:]):
                moved.append(result.dtype)
            return result

    monkeypatch.setattr(Model, "device", device)
    system = semcom.load_system("ti-gsc")
    with Watch():
        semcom.simulate(system, ["The debate is closed."], semcom.Doppler(), 20)
    assert set(moved) == {torch.int64, torch.float32}


def test_a_line_that_a_clean_link_would_change_is_named_but_still_scored():
    system, lines = semcom.load_system("deepsc"), ["The debate is closed.", "猫", "gate 233 in 2 minutes"]
    assert system.clean_link_faults(lines) == {2: "would arrive as 'gate 233 in 27' even on a clean link"}
    assert system.clean_link_faults(["猫"]) == {}
    (row,) = semcom.evaluate([system], lines[2:], [semcom.AWGN()], [60])
    assert row.refused == 0 and row.scores["bleu1"].value == pytest.approx(3 / 4 * math.exp(1 - 5 / 4))


def test_what_passes_the_clean_link_arrives_at_30_db(shared_data):
    system = semcom.load_system("deepsc")
    lines = (shared_data / "messages" / "everyday" / "valid.txt").read_text("utf-8").splitlines()[:200]
    lines = [line for line in lines if system.transmitter.alphabet.issuperset(line)]
    faults = system.clean_link_faults(lines)
    passed = [line for i, line in enumerate(lines) if i not in faults]
    assert [answer.text for answer in semcom.simulate(system, passed, semcom.AWGN(), 30)] == passed
    assert len(passed) > 150


def test_message_power_is_what_depends_on_the_sentence(corpus, capsys):
    """Half of the power is a constant, and then all of it."""
    model, text = Model(300, SMALL, None), TrainingText.prepare(corpus, SMALL, "verbatim", 0)
    job, generator = tigsc_job(model, None, text.batches, text.valid, 1), seeded(0)
    for share in (0.5, 0.0):
        model.encoder.forward = lambda ids, share=share: (
            math.sqrt(share / 2) * torch.randn(*ids.shape, 16, generator=generator) + math.sqrt((1 - share) / 2)
        )
        with torch.no_grad():
            assert job.validate()["message_power"] == pytest.approx(share, abs=0.03)
        assert ("has collapsed" in capsys.readouterr().err) == (share == 0)


def edit_json(name, change):
    def edit(folder):
        content = json.loads((folder / name).read_text())
        change(content)
        (folder / name).write_text(json.dumps(content))

    return edit


def zero_a_block(folder):
    data = bytearray((folder / WEIGHTS).read_bytes())
    data[-4096:-2048] = bytes(2048)
    (folder / WEIGHTS).write_bytes(data)


def store_nan(folder):
    save_tensors(folder / WEIGHTS, {name: each * math.nan for name, each in load_tensors(folder / WEIGHTS)[0].items()})


@pytest.mark.parametrize(
    "damage",
    [
        zero_a_block,
        store_nan,
        lambda folder: os.truncate(folder / WEIGHTS, 5000),
        lambda folder: (folder / TOKENIZER).unlink(),
        edit_json(TOKENIZER, lambda content: content["model"]["vocab"].update({"!": 9999})),
        edit_json(CONFIG, lambda content: content.pop("gan")),
        edit_json(CONFIG, lambda content: content.update(longest="many")),
        edit_json(CONFIG, lambda content: content.update(longest=1000)),
        edit_json(CONFIG, lambda content: content.update(alphabet=[1])),
        edit_json(CONFIG, lambda content: content.update(code=7)),
        edit_json(CONFIG, lambda content: content["autoencoder"].update(layers=10**9)),
    ],
)
def test_a_damaged_folder_gives_one_error_that_names_it(trained, tmp_path, damage):
    damage(shutil.copytree(trained, tmp_path / "copy"))
    with pytest.raises(SemcomError, match="copy"):
        semcom.load_system(tmp_path / "copy")


def test_a_folder_with_settings_that_are_now_refused_still_opens(trained, tmp_path):
    edit_json(CONFIG, lambda content: content["gan"].update(scheme="AOT"))(shutil.copytree(trained, tmp_path / "old"))
    assert semcom.load_system(tmp_path / "old").codebook == semcom.load_system(trained).codebook


def test_training_leaves_the_process_as_it_was(corpus, tmp_path, monkeypatch):
    monkeypatch.delenv("LRU_CACHE_CAPACITY", raising=False)
    environment, state = dict(os.environ), torch.get_rng_state()
    semcom.train_tigsc(corpus, tmp_path, SMALL, GAN, ONE_STEP)
    semcom.load_system(tmp_path)
    assert dict(os.environ) == environment and torch.equal(torch.get_rng_state(), state)

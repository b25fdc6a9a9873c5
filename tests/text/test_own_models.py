"""Users' own codecs, and their own parts in Ti-GSC."""

import json
import runpy
import sys
from pathlib import Path

import pytest
import torch
from torch import nn

import semcom
from semcom import CodecConfig, RunOptions, SemcomError, train_codec
from semcom.training import loop
from semcom.training.folder import CONFIG, LOG, WEIGHTS, load_tensors

EXAMPLES = Path(__file__).parents[2] / "examples"
STORED = Path(__file__).parents[1] / "stored" / "codec-v1"
TINY = CodecConfig(vocabulary=300, batch=16, learning_rate=0.05)
SMALL = semcom.AutoencoderConfig(vocabulary=300, width=16, heads=2, feed_forward=16, batch=16, learning_rate=0.02)


@pytest.fixture(scope="module")
def corpus(corpus_file):
    return semcom.load_corpus(corpus_file)


@pytest.fixture
def run_example(corpus_file, tmp_path, monkeypatch):
    def run(name, steps):
        monkeypatch.syspath_prepend(EXAMPLES)
        monkeypatch.setattr(sys, "argv", [name, str(corpus_file), str(tmp_path / "mine"), str(steps)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return tmp_path / "mine"

    return run


def linear(vocabulary):
    """Tied weights, and dropout, which must be seeded in training and off afterwards."""
    encoder, decoder = nn.Embedding(vocabulary, 8), nn.Linear(8, vocabulary)
    decoder.weight = encoder.weight
    return encoder, nn.Sequential(nn.Dropout(0.01), decoder)


def test_a_stored_codec_opens():
    """The folder and its recording were written by the first release that had codecs."""
    system = semcom.load_system(STORED / "model", code=untied)
    recording = semcom.read_recording(STORED / "line")
    recording.check_made_by(system)
    (answer,) = semcom.receive(system, [semcom.Observation(burst) for burst in recording.bursts()])
    assert answer.text == "the court supports the report"


def last_row(folder):
    return json.loads((folder / LOG).read_text().splitlines()[-1])


def test_the_codec_example_learns_and_runs_only_when_named(run_example, sentences):
    folder = run_example("own_codec.py", 150)
    with pytest.raises(SemcomError, match=r"runs no code by itself.*mine@own_codec:build"):
        semcom.load_system(folder)
    name = f"{folder}@own_codec:build"
    (row,) = semcom.evaluate([semcom.load_system(name)], sentences[-100:], [semcom.Doppler()], [30])
    assert row.scores["bleu1"].value > 0.9 and row.system == "codec (mine)"
    (burst,) = semcom.transmit(semcom.load_system(name), sentences[:1])
    assert float(burst.abs().square().mean()) == pytest.approx(1, abs=1e-5)


def test_a_folder_cannot_choose_code_to_run(corpus, tmp_path, monkeypatch):
    train_codec(corpus, tmp_path, linear, TINY, RunOptions(steps=1))
    (tmp_path / "planted.py").write_text("open('ran', 'w').close()")
    config = json.loads((tmp_path / CONFIG).read_text())
    config["code"]["build"]["name"] = "planted:build"
    (tmp_path / CONFIG).write_text(json.dumps(config))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SemcomError, match="runs no code by itself"):
        semcom.load_system(tmp_path)
    semcom.load_system(tmp_path, code=linear)
    assert not Path("ran").exists()
    with pytest.raises(SemcomError, match="not those of the code that was named"):
        semcom.load_system(tmp_path, code=lambda size: (nn.Embedding(size, 4), nn.Linear(4, size)))


class Inverter:
    """Its `h` says nothing of what it does to the signal."""

    name = "inverter"

    def __call__(self, x, snr_db, generator):
        return semcom.AWGN()(-x, snr_db, generator)


def test_a_channel_of_your_own_is_applied_to_the_signal(corpus, sentences, tmp_path):
    train_codec(corpus, tmp_path, untied, TINY, RunOptions(steps=60), channel=Inverter())
    system = semcom.load_system(tmp_path, code=untied)
    own, plain = semcom.evaluate([system], sentences[-50:], [Inverter(), semcom.AWGN()], [30])
    assert own.scores["bleu1"].value > 0.9 and plain.scores["bleu1"].value < 0.1
    assert json.loads((tmp_path / CONFIG).read_text())["settings"]["channel"] == "inverter"


def test_a_codec_knows_its_training_lines(corpus, sentences, tmp_path):
    train_codec(corpus, tmp_path, untied, TINY, RunOptions(steps=1))
    system, lines = semcom.load_system(tmp_path, code=untied), [*corpus.train[:20], *sentences[-5:]]
    (row,) = semcom.evaluate([system], lines, [semcom.AWGN()], [10], training_lines="skip")
    assert row.messages == 5


def untied(vocabulary):
    return nn.Embedding(vocabulary, 16), nn.Linear(16, vocabulary)


class Equalising(nn.Linear):
    """Takes CSI, and is autoregressive in form."""

    def forward(self, received, h, ids):
        assert ids.shape == received.shape[:2]
        return self.equalised(received, h)

    def generate(self, received, h):
        return self.equalised(received, h).argmax(-1)

    def equalised(self, *signals):
        y, h = (torch.view_as_complex(each.unflatten(-1, (-1, 2))) for each in signals)
        return super().forward(torch.view_as_real(y / h).flatten(2))


def test_a_decoder_is_given_each_symbol_s_gain(corpus, sentences, tmp_path):
    def build(vocabulary):
        return nn.Embedding(vocabulary, 16), Equalising(16, vocabulary)

    config, channel = CodecConfig(300, csi=True, batch=16, learning_rate=0.05), semcom.CarrierOffset(0.2, 30)
    train_codec(corpus, tmp_path, build, config, RunOptions(steps=60), channel=channel)
    (row,) = semcom.evaluate([semcom.load_system(tmp_path, code=build)], sentences[-50:], [channel], [30])
    assert row.scores["bleu1"].value > 0.9 and row.side_information == "true CSI"


def test_a_stopped_codec_resumes_to_the_same_weights(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "_FIRST_CHECKPOINT_SECONDS", 0)
    settings = linear, TINY, RunOptions(steps=4)
    train_codec(corpus, tmp_path / "whole", *settings)

    def interrupt(text):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "remark", interrupt)
        train_codec(corpus, tmp_path / "broken", *settings)
    with pytest.raises(SemcomError, match="differs in its code"):
        train_codec(corpus, tmp_path / "broken", untied, *settings[1:])
    train_codec(corpus, tmp_path / "broken", *settings)
    torch.testing.assert_close(*(load_tensors(tmp_path / name / WEIGHTS)[0] for name in ("whole", "broken")))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (nn.Embedding(300, 8), "pass a function"),
        (lambda size: nn.Embedding(size, 8), "must return two"),
        (lambda size: (nn.Embedding(size, 7), nn.Linear(7, size)), r"the encoder must .* float32 of shape \(2, 3, 7\)"),
        (lambda size: (nn.Embedding(size, 8), nn.GRU(8, size)), "the decoder must .* returned a tuple"),
    ],
)
def test_modules_that_break_the_contract_are_told_how(corpus, tmp_path, build, cause):
    with pytest.raises(SemcomError, match=cause):
        train_codec(corpus, tmp_path, build, TINY)


def test_the_command_takes_your_codec_and_your_channel(cli, corpus_file, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    own = ["--code", "own_codec:build", "--channel", "own_system:Impulsive"]
    result = cli("train", "codec", *own, "--data", corpus_file, "-o", tmp_path, "--steps", 1)
    assert f"--system {tmp_path}@own_codec:build" in result.err
    assert json.loads((tmp_path / CONFIG).read_text())["code"]["channel"]["name"] == "own_system:Impulsive"


def test_the_ti_gsc_example_records_its_parts(run_example):
    folder = run_example("own_tigsc.py", 2)
    recorded = {part: each["name"] for part, each in json.loads((folder / CONFIG).read_text())["code"].items() if each}
    assert recorded == {
        "suppressor": "own_tigsc:Suppressor",
        "critic": "own_tigsc:Critic",
        "added_loss": "own_tigsc:peak_penalty",
    }
    assert last_row(folder)["added"] > 0.01 and "suppressor.module.gru.bias_hh_l0" in load_tensors(folder / WEIGHTS)[0]
    with pytest.raises(SemcomError, match=r"runs no code by itself.*mine@own_tigsc:Suppressor"):
        semcom.load_system(folder)
    system = semcom.load_system(f"{folder}@own_tigsc:Suppressor")
    assert semcom.simulate(system, ["the court supports the report"], semcom.AWGN(), 20)[0].text


def test_an_added_loss_is_descended_and_needs_no_code_to_load(corpus, tmp_path):
    def quadrature_power(signals):
        return 100 * signals.sent[..., 1::2].square().mean()

    semcom.train_tigsc(corpus, tmp_path, SMALL, None, RunOptions(steps=30), added_loss=quadrature_power)
    (burst,) = semcom.transmit(semcom.load_system(tmp_path), ["the court supports the report"])
    assert burst.imag.square().mean() < 0.05


@pytest.mark.parametrize("scheme", ["jot", "aot"])
def test_a_suppressor_needs_no_weights(corpus, tmp_path, scheme):
    gan = semcom.GanConfig(scheme, critic_width=8)
    semcom.train_tigsc(corpus, tmp_path, SMALL, gan, RunOptions(steps=2), suppressor=nn.Identity)
    assert not any(name.startswith("suppressor") for name in load_tensors(tmp_path / WEIGHTS)[0])

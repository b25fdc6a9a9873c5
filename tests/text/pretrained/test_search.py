"""`lm-map` with a pretrained model in its search."""

import itertools
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import semcom
from semcom.errors import SemcomError
from semcom.link.simulation import seeded
from semcom.text.lmmap.code.framing import Framing
from semcom.text.lmmap.pretrained import beam
from semcom.text.lmmap.pretrained.code import OwnFraming, amplitude
from semcom.text.priors.pretrained.model import Predictor

STORED = Path(__file__).parents[2] / "stored"
LINES = ["we need water", "the road is closed", "水 \x04 ok", " ".join(["the earthquake is 5.1"] * 10)]


@pytest.fixture(scope="module")
def system(tiny):
    return semcom.load_system("lm-map", pretrained=tiny, checksum=True, effort=0.2)


def test_the_lattice_agrees_with_a_sum_over_all_lines(tiny_model):
    """With four tokens and two slots nothing is dropped or merged, so the posteriors must be Bayes's."""
    predictor, snr, spread = Predictor(tiny_model), 1.5, beam.AMPLITUDE_DEVIATION
    tokens, size = predictor.vocabulary.encode("we need the road"), len(predictor.vocabulary)
    substitutes, r = np.zeros(size, np.float32), np.random.default_rng(0).normal(1, 0.5, (2, size)).astype(np.float32)
    substitutes[tokens] = 0.25
    lines, weights = list(itertools.product(tokens, repeat=2)), []
    offsets = np.linspace(-5, 5, 201)
    for line in predictor.whole_lines(lines):
        *inside, end = [(each.probabilities[token], token) for each, token in line]
        weights.append(end[0] + beam.SUBSTITUTE_SHARE)
        for t, (p, token) in enumerate(inside):
            a = amplitude(p) + spread * offsets
            likelihood = np.average(np.exp(2 * a * r[t, token] - a * a * snr), weights=np.exp(-(offsets**2) / 2))
            weights[-1] *= likelihood * (p + beam.SUBSTITUTE_SHARE * (0.25 - p))
    lattice = beam.search(predictor, [(row, snr) for row in r], substitutes, 16)
    found = [lattice.probability(np.array(line)) for line in lines]
    np.testing.assert_allclose(found, weights / np.sum(weights), rtol=0.1, atol=1e-3)  # The search's logs are rough.
    first = np.bincount(lattice.slots[0].tokens, lattice.posteriors()[0], size)[tokens]
    np.testing.assert_allclose(first, np.reshape(found, (4, 4)).sum(1), atol=1e-3)
    assert lattice.log_evidence == pytest.approx(np.log(np.sum(weights)), abs=0.15)


@pytest.mark.parametrize("rate", [5, 6.3, 8, 12, 64])
def test_a_length_tells_the_kind_and_the_tokens(rate):
    ordinary = Framing(4, 39.81, 5.328)
    own = OwnFraming.at_rate(rate, ordinary)
    for tokens, checksum in itertools.product(range(1, 120), (0, 31)):
        length = own.symbols(tokens) + checksum
        assert own.tokens(length) == tokens and ordinary.tokens(length) is None
    assert own.symbols(19) / 17.9 == pytest.approx(rate, 0.04)


@pytest.mark.parametrize("channel", ["rayleigh", "doppler", "offset"])
def test_any_line_is_verified_on_a_good_link(system, channel):
    answers = semcom.simulate(system, LINES, semcom.load_channel(channel), 25)
    assert [(answer.text, answer.verified, answer.doubted) for answer in answers] == [(x, True, False) for x in LINES]


def test_true_csi_and_another_rate(tiny):
    told = semcom.load_system("lm-map+csi", pretrained=tiny, symbols_per_word=20, effort=0.2)
    assert told.needs["symbols_per_word"] == "20.0"
    assert [each.text for each in semcom.simulate(told, LINES[:3], semcom.load_channel("doppler"), 12)] == LINES[:3]


def test_noise_and_another_models_signal_are_doubted(system, make_llama):
    other = semcom.load_system("lm-map", pretrained=make_llama(seed=1), checksum=True).transmitter.transmit(LINES[:3])
    bursts = [*other, *(semcom.complex_normal((len(burst),), seeded(0)) for burst in other)]
    answers = semcom.receive(system, list(map(semcom.Observation, bursts)))
    assert all(answer.confidence < 0.01 and not answer.verified for answer in answers)


def test_receptions_combine_unless_their_messages_differ(system):
    bursts = system.transmitter.transmit(["we need the water", "we need the road"])
    one, again, other = semcom.observe([bursts[0], *bursts], semcom.AWGN(), 15)
    same, mixed = semcom.receive(system, [replace(one, repeats=(again,)), replace(one, repeats=(other,))])
    assert (same.text, same.verified, mixed.doubted) == ("we need the water", True, True)


def test_both_kinds_of_burst_are_read_in_one_call(system):
    ordinary = semcom.load_system("lm-map").transmitter.transmit(LINES[:2])
    bursts = [ordinary[0], *system.transmitter.transmit(LINES[2:3]), ordinary[1]]
    assert all(torch.isclose(burst.abs().square().mean(), torch.ones(())) for burst in bursts)
    answers = semcom.receive(system, list(semcom.observe(bursts, semcom.AWGN(), 15)))
    assert [answer.text for answer in answers] == [LINES[0], LINES[2], LINES[1]]


@pytest.mark.parametrize("name", ["lm-map", "lm-map-checksum", "waveform"])
def test_an_ordinary_recording_is_still_read(cli, tiny, name):
    assert "the debate is closed" in cli("receive", STORED / "v1" / name, "--pretrained", tiny).out


@pytest.mark.parametrize("name", ["lm-map", "lm-exact"])
def test_stored_recordings_and_what_they_need(cli, refused, make_llama, tiny, name):
    folder = STORED / "pretrained-1"
    recording, examples = folder / f"tiny-{name}", ("--examples", folder / "examples.txt")
    assert cli("receive", recording, "--pretrained", tiny, *examples).out == (folder / "lines.txt").read_text("utf-8")
    assert "with --pretrained (tiny" in refused("receive", recording)
    assert "with --pretrained (tiny" in refused("receive", recording, "--pretrained", make_llama(seed=1), *examples)
    assert "with --examples (2 lines" in refused("receive", recording, "--pretrained", tiny)


@pytest.mark.parametrize("name", ["lm-map", "lm-exact"])
def test_stored_recordings_of_the_real_model(cli, smollm, name):
    folder = STORED / "pretrained-1"
    result = cli("receive", folder / name, "--pretrained", smollm, "--examples", folder / "examples.txt", "--json")
    found = [(line["text"], line["verified"]) for line in map(json.loads, result.out.splitlines())]
    assert found == [(line, True) for line in (folder / "lines.txt").read_text("utf-8").splitlines()]


def test_another_architecture_can_rescore_but_not_send(make_llama):
    pytest.importorskip("transformers")
    system = semcom.load_system("lm-map", pretrained=make_llama(model_type="mistral"))
    assert (
        semcom.receive(
            system, list(semcom.observe(semcom.transmit(semcom.load_system(), LINES[:1]), semcom.AWGN(), 9))
        )[0].text
        == LINES[0]
    )
    with pytest.raises(SemcomError, match="its architecture is mistral"):
        semcom.transmit(system, LINES[:1])


@pytest.mark.parametrize("setting", [{"examples": ["we"]}, {"symbols_per_word": 12}])
def test_settings_that_need_a_model_are_refused_without_one(setting):
    with pytest.raises(SemcomError, match="pretrained model"):
        semcom.load_system("lm-map", **setting)

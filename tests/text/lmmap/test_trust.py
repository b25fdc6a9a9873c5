"""A wrong line is not passed as right, and what the receiver is told or given is used or refused."""

import itertools
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import semcom
from semcom.link.sequences import qpsk
from semcom.link.simulation import seeded
from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.code.framing import Framing, checksum
from semcom.text.lmmap.decoding.candidates import cheapest
from semcom.text.lmmap.decoding.likelihood import log_likelihoods
from semcom.text.lmmap.decoding.substitution import mix, to_substitute_terms
from semcom.text.lmmap.system import load_lmmap
from semcom.training.folder import WEIGHTS, load_tensors, read_config, save_tensors

NEAR_PHRASES = (Path(__file__).parents[2] / "cases" / "near-phrases.txt").read_text("utf-8").splitlines()
LINE = "we must do more to protect the rights of workers in the member states"
PAGE = " ".join([LINE] * 6)  # Two segments.


@pytest.fixture(scope="module")
def checked():
    return semcom.load_system(checksum=True)


@pytest.fixture(scope="module")
def told():
    return semcom.load_system("lm-map+csi")


@pytest.mark.parametrize("snr_db", [-2, 0])
def test_a_stock_phrase_with_one_word_changed_arrives_or_is_doubted(lm_map, snr_db):
    lines = NEAR_PHRASES * 25
    answers = semcom.simulate(lm_map, lines, semcom.AWGN(), snr_db)
    sure = [answer.text == line for line, answer in zip(lines, answers, strict=True) if not answer.doubted]
    assert len(sure) > 10 and np.mean(sure) >= 0.9


def test_the_mixture_is_bayes_rule_with_the_contaminated_prediction():
    rng = np.random.default_rng(0)
    prediction, (q,) = (rng.dirichlet(np.ones(50), rows).astype(np.float32) for rows in (3, 1))
    likelihoods = rng.random((3, 50), np.float32) ** 8
    posterior, expected = prediction * likelihoods, (prediction + 0.2 * q) * likelihoods
    posterior /= posterior.sum(1, keepdims=True)
    mix(posterior, likelihoods, to_substitute_terms(likelihoods, posterior, q), 0.2)
    assert posterior == pytest.approx(expected / expected.sum(1, keepdims=True), abs=1e-5)


@given(seed=st.integers(0, 999), rows=st.integers(1, 4), most=st.integers(1, 90))
def test_the_list_holds_the_cheapest_lines_once_each(seed, rows, most):
    costs = np.sort(np.random.default_rng(seed).random((rows, 3)))
    costs -= costs[:, :1]
    places, totals = cheapest(costs, most, 99.0)
    assert totals == pytest.approx(sorted(map(sum, itertools.product(*costs)))[:most])
    assert totals == pytest.approx(costs[np.arange(rows), places].sum(1))
    assert len(set(map(tuple, places))) == len(places)


def test_the_checksum_is_the_known_sequence_of_its_tokens():
    assert (checksum(np.array([1, 258])) == qpsk(b"\x01\x00\x02\x01", 31)).all()


def test_a_line_whose_checksum_does_not_hold_is_doubted(checked):
    (burst,) = semcom.transmit(checked, [LINE])
    clean = burst + 0.03 * semcom.complex_normal(burst.shape, seeded(0))
    tails = [burst[-31:], torch.zeros(31), burst[-31:].flip(0)]
    whole, *others = semcom.receive(checked, [semcom.Observation(torch.cat([clean[:-31], tail])) for tail in tails])
    assert whole.verified and whole.confidence > 0.99
    assert all(answer.verified is False and answer.confidence < 0.9 for answer in others)


@pytest.mark.parametrize("snr_db", [3, 30])
@pytest.mark.parametrize(
    "lines",
    [
        ("the vote will take place today", "the debate will take place tomorrow"),
        ("the vote will take place today", "our rivers need much more water"),
        (PAGE, PAGE.replace("workers", "women", 1)),
    ],
)
def test_receptions_of_different_messages_are_doubted(lm_map, checked, lines, snr_db):
    for sender in (lm_map, checked):
        first, second = semcom.observe(semcom.transmit(sender, lines), semcom.AWGN(), snr_db)
        (again,) = semcom.observe(semcom.transmit(sender, lines[:1]), semcom.AWGN(), snr_db, seed=1)
        mixed, same = semcom.receive(lm_map, [replace(first, repeats=(other,)) for other in (second, again)])
        assert mixed.confidence < 0.1 and not mixed.verified and "different messages" in mixed.fault
        assert same.text == lines[0] and not same.doubted


def test_likelihoods_with_a_gain_for_each_symbol():
    rng, slots = np.random.default_rng(1), np.array([5, 4])  # Both repeat the codeword.
    codewords, y, g = (rng.standard_normal(shape, np.float32).view(np.complex64) for shape in [(9, 6), (18,), (18,)])
    codebook, parts = Codebook(codewords), [(slice(0, 5), [0, 1, 2, 0, 1]), (slice(5, 9), [0, 1, 2, 0])]
    exact = [(abs(y[at]) ** 2 - abs(y[at] - g[at] * codewords[:, columns]) ** 2).sum(1) for at, columns in parts]
    (matched,), (snrs,) = codebook.fold((y * g.conj())[None], slots), codebook.fold(abs(g[None]) ** 2, slots)
    assert log_likelihoods(codebook, matched, slots, snrs) == pytest.approx(np.array(exact), abs=1e-3)


@pytest.mark.parametrize("line", [LINE, PAGE])
def test_true_csi_is_used_for_each_symbol_and_in_every_segment(told, checked, line):
    (burst,) = semcom.transmit(checked, [line])
    gains, noise = semcom.complex_normal((2, len(burst)), seeded(2))  # No blind receiver could follow these gains.
    (answer,) = semcom.receive(told, [semcom.Observation(gains * burst + 0.3 * noise, gains)])
    assert answer.text == line and answer.verified
    right, wrong = semcom.receive(told, [semcom.Observation(1j * burst + 0.3 * noise, h) for h in (1j, -1j)])
    assert right.text == line and wrong.text != line


@pytest.mark.parametrize("with_checksum", [False, True])
def test_a_second_opinion_is_asked_in_every_segment(with_checksum):
    asked = []

    class Indifferent:
        name = "indifferent"

        def __call__(self, lines):
            asked.append(lines)
            return np.zeros(len(lines))

    folder = semcom.trained_folder("lm-map")
    settings = {"effort": 1, "checksum": with_checksum, "csi": False, "pretrained": Indifferent()}
    semcom.simulate(load_lmmap(folder, read_config(folder), **settings), [PAGE] * 3, semcom.AWGN(), 0)
    assert len(asked) > 3


def zeroed(tensor, start):
    tensor = tensor.clone()
    tensor.view(-1)[start : start + 2048] = 0
    return tensor


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("codewords", lambda tensor: zeroed(tensor, 5000)),
        ("codewords", lambda tensor: tensor * torch.inf),
        ("codewords", lambda tensor: tensor[:, :0]),
        ("codewords", lambda tensor: tensor[:, 0]),
        ("frequency", lambda tensor: zeroed(tensor, 100)),
        ("frequency", lambda tensor: -tensor),
        ("frequency", lambda tensor: tensor[:-1]),
    ],
)
def test_a_damaged_folder_is_refused(tmp_path, name, damage):
    folder = shutil.copytree(semcom.trained_folder("lm-map"), tmp_path / "model")
    tensors, _ = load_tensors(folder / WEIGHTS)
    save_tensors(folder / WEIGHTS, tensors | {name: damage(tensors[name])})
    with pytest.raises(semcom.SemcomError, match="damaged"):
        semcom.load_system(folder)


@pytest.mark.parametrize(
    "changed", ['{"pilots": 4.5}', '{"per_token": Infinity}', '{"per_line": "9"}', '{"pilots": 0}']
)
def test_a_damaged_framing_is_refused(changed):
    with pytest.raises(semcom.SemcomError):
        Framing(**{"pilots": 4, "per_line": 9, "per_token": 5} | json.loads(changed))


def test_training_refuses_a_setting_that_it_would_not_obey(corpus_file, tmp_path):
    with pytest.raises(semcom.SemcomError, match="order must be a whole number"):
        semcom.LmMapConfig(order=2.5)
    with pytest.raises(semcom.SemcomError, match="form must be"):
        semcom.train_lmmap(semcom.load_corpus(corpus_file), tmp_path, form="Plain")

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from semcom.errors import CannotCarry
from semcom.graph.codebook import Codebook, bpsk
from semcom.graph.options import PILOTS, GraphMapConfig
from semcom.graph.prior import Prior
from semcom.graph.splits import random_walks
from semcom.graph.terms import Terms
from semcom.graph.train import train_graph
from semcom.graph.trained import load_trained_graph
from semcom.graph.trellis import log_prior, marginals
from semcom.link.channels.block_fading import AWGN, Rayleigh
from semcom.link.checks import check_cut_channel, check_power
from semcom.link.simulation import observe, receive, simulate, transmit
from semcom.link.system import Observation
from semcom.training.options import RunOptions


def chance_of(path, known, guessed, prior):
    """Straight from the definition: sum over whether each step went back, or followed the rule."""

    def rest(t, may_return):
        if t == len(path):
            return 1.0
        v, u = path[t - 1], path[t]
        back = prior.back[v] if may_return else 0
        onward = known[v, u] * rest(t + 1, False) + guessed[v, u] * rest(t + 1, True)
        return (1 - back) * onward + (back * rest(t + 1, False) if may_return and u == path[t - 2] else 0)

    return prior.first[path[0]] * rest(1, False)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 5))
def test_the_trellis_equals_a_sum_over_all_messages(seed, length):
    generator, count = np.random.default_rng(seed), 4
    pairs = np.argwhere(generator.random((count, count)) < 0.5)
    prior = Prior.from_weights(pairs, *generator.random((2, len(pairs))), *generator.uniform(0.05, 0.95, (4, count)))
    known, guessed = np.zeros((count, count)), np.outer(prior.jump, prior.landing)
    known[*pairs.T] = prior.known
    guessed[*pairs.T] += prior.guessed
    likelihoods = generator.uniform(0.01, 1, (length, count)).astype(np.float32)
    paths = np.array(list(itertools.product(range(count), repeat=length)))
    chances = np.array([chance_of(path, known, guessed, prior) for path in paths])
    joint = chances * likelihoods[np.arange(length), paths].prod(1)
    posteriors = np.array([np.bincount(terms, joint) / joint.sum() for terms in paths.T])

    found = marginals(prior, likelihoods)
    assert chances.sum() == pytest.approx(1, rel=1e-4)
    assert np.exp([log_prior(prior, path) for path in paths]) == pytest.approx(chances, rel=1e-4)
    assert found.log_evidence == pytest.approx(np.log(joint.sum()), abs=1e-4)
    assert found.terms.tolist() == posteriors.argmax(1).tolist()
    assert found.chances == pytest.approx(posteriors.max(1), rel=1e-3)


@pytest.fixture(scope="module")
def trained(folders):
    return load_trained_graph(folders["graph-map"])


@pytest.fixture(scope="module")
def walks(novel):
    return [novel.terms.join(walk) for walk in random_walks(novel, 400, np.random.default_rng(0))]


def term_error_rate(messages, answers):
    return np.mean(np.array([m.split("\t") for m in messages]) != [answer.text.split("\t") for answer in answers])


def test_bit_by_bit_errors_match_theory_and_the_rule_removes_most(trained, walks):
    assert {len(burst) for burst in transmit(trained.system(), walks)} == {PILOTS + 8 * 7}
    plain = term_error_rate(walks, simulate(trained.system_on_bits(inference=False), walks, AWGN(), 2))
    assert plain == pytest.approx(1 - norm.cdf(np.sqrt(2 * 10**0.2)) ** 7, abs=0.025)
    assert term_error_rate(walks, simulate(trained.system(), walks, AWGN(), 2)) < plain / 10


@pytest.mark.parametrize(("channel", "snr_db"), [(AWGN(), -1), (Rayleigh(), 4)])
def test_confidence_is_the_share_that_is_right(trained, walks, channel, snr_db):
    answers = simulate(trained.system(), walks, channel, snr_db)
    right = np.array([answer.text == walk for answer, walk in zip(answers, walks, strict=True)])
    confidences = np.array([answer.confidence for answer in answers])
    assert 0.3 < right.mean() < 0.9
    # These walks take no unknown link, which the prior expects of one step in ten, so it errs toward doubt.
    assert right.mean() - 0.1 < confidences.mean() < right.mean() + 0.03
    assert right[confidences > 0.95].mean() > 0.9


@pytest.mark.parametrize("kind", ["graph-map", "isac"])
def test_unlinked_terms_get_through_a_good_channel(folders, novel, kind):
    generator = np.random.default_rng(0)
    messages = [novel.terms.join(generator.integers(77, size=length)) for length in [1, 2, 3, 8] * 50]
    answers = simulate(load_trained_graph(folders[kind]).system(), messages, AWGN(), 15)
    assert [answer.text for answer in answers] == messages


@pytest.mark.parametrize("kind", ["graph-map", "isac"])
def test_single_terms_cross_a_fade_by_default(folders, novel, kind):
    messages = novel.terms.names * 4
    answers = simulate(load_trained_graph(folders[kind]).system(), messages, Rayleigh(), 30)
    wrong = [answer for answer, sent in zip(answers, messages, strict=True) if answer.text != sent]
    assert len(wrong) <= 2  # One fade in 300 is deeper than 25 dB.
    assert all(answer.doubted for answer in wrong)


@pytest.mark.parametrize(("channel", "snr_db"), [(AWGN(), 2), (Rayleigh(), 5)])
def test_the_confidence_of_single_terms_is_true(trained, novel, channel, snr_db):
    messages = novel.terms.names * 6
    answers = simulate(trained.system(), messages, channel, snr_db)
    right = np.array([answer.text == sent for answer, sent in zip(answers, messages, strict=True)])
    confidences = np.array([answer.confidence for answer in answers])
    assert confidences.mean() == pytest.approx(right.mean(), abs=0.07)
    assert right[confidences >= 0.9].mean() >= 0.9


@pytest.mark.parametrize("kind", ["graph-map", "isac", "gae"])
@pytest.mark.parametrize("terms", [1, 2, 9])
def test_noise_is_doubted(folders, kind, terms):
    system = load_trained_graph(folders[kind]).system()
    silence = torch.zeros_like(transmit(system, ["\t".join(["Valjean"] * terms)])[0])
    assert all(answer.doubted for answer in receive(system, list(observe([silence] * 100, AWGN(), 0))))


def test_the_benchmark_sends_the_terms_alone(novel):
    system = train_graph(novel, config=GraphMapConfig(pilots=0), run=RunOptions(steps=1)).system()
    assert len(transmit(system, ["Valjean"])[0]) == 7


def test_a_message_is_spelt_as_it_will_arrive():
    codebook = Codebook(Terms(["New York", "Oslo"], numbered=True), bpsk(np.arange(2)))
    assert codebook.canonical('"New York"\t\t1 \t') == "New York\tOslo"


@pytest.mark.parametrize("gain", [1e-25, -1, 1j, 1e25 * (1 - 1j)])
def test_the_receiver_needs_neither_scale_nor_phase(trained, walks, gain):
    arrived = observe(transmit(trained.system(), walks[:20]), AWGN(), 12)
    answers = receive(trained.system(), [Observation(seen.samples * gain) for seen in arrived])
    assert [answer.text for answer in answers] == walks[:20]


@pytest.mark.parametrize("kind", ["graph-map", "isac", "gae", "vgae"])
def test_every_system_keeps_the_rules_of_the_link(folders, walks, kind):
    system = load_trained_graph(folders[kind]).system()
    bursts = transmit(system, walks[:30])
    check_power(system, bursts)
    check_cut_channel(system, walks[:30])
    # Terms with the same neighbours share an embedding, so autoencoders cannot tell all apart.
    allowed = 0.35 if "gae" in kind else 0
    assert term_error_rate(walks[:30], simulate(system, walks[:30], Rayleigh(), 50)) <= allowed
    (silence,) = receive(system, [Observation(torch.zeros_like(bursts[0]))])
    assert silence.confidence < 0.01


def test_messages_that_cannot_be_sent_are_named(trained):
    with pytest.raises(CannotCarry) as refusal:
        transmit(trained.system(), ["Valjean", "Valjean\tcosete", "Valjean Javert", "Valjean\t" * 1001])
    assert list(refusal.value.reasons) == [1, 2, 3]
    hints = ["did you mean 'Cosette'", "separate terms with tabs", "1,001 terms"]
    assert all(hint in reason for hint, reason in zip(hints, refusal.value.reasons.values(), strict=True))

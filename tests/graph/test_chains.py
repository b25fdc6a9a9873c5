"""Messages that are chains of facts."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semcom.errors import CannotCarry
from semcom.graph.codebook import Codebook, bpsk
from semcom.graph.facts.chain_trellis import chain_marginals
from semcom.graph.facts.chains import ChainCode, ChainPrior
from semcom.graph.facts.paths import as_arcs
from semcom.graph.prior import Prior
from semcom.graph.splits import random_chains
from semcom.graph.terms import Terms
from semcom.graph.trained import load_trained_graph
from semcom.link.channels.block_fading import AWGN, Rayleigh
from semcom.link.checks import check_cut_channel, check_power
from semcom.link.simulation import observe, receive, simulate, transmit
from semcom.radio.recording import read_recording

STORED = Path(__file__).parents[1] / "stored" / "graph-facts-1"


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 4))
def test_the_trellis_equals_a_sum_over_all_chains(seed, length):
    generator = np.random.default_rng(seed)
    arcs, parities = np.argwhere(generator.random((3, 4, 3)) < 0.3), generator.integers(4, size=3)
    code, (jump, landing, back, first) = generator.permutation(4), generator.dirichlet(np.ones(3), 4)
    untyped = Prior(None, None, None, None, jump, landing, back, first)
    prior = ChainPrior.from_weights(arcs, generator.uniform(0.1, 1, len(arcs)), 4, untyped)
    jumps, listed = np.einsum("v,l,u->vlu", prior.jump, prior.shares, prior.landing), np.zeros((3, 4, 3))
    listed[*arcs.T] = prior.chances

    def rest(chain, at, jumped):
        """Straight from the definition: each step goes back along a jump, or else is listed or is a jump."""
        if at == len(chain) - 1:
            return 1.0
        step, turn = tuple(chain[at : at + 3]), back[chain[at]] if jumped else 0
        returns = jumped and step[1:] == (chain[at - 1] ^ 1, chain[at - 2])
        after = rest(chain, at + 2, False)
        return (1 - turn) * (listed[step] * after + jumps[step] * rest(chain, at + 2, True)) + turn * returns * after

    terms, words = (generator.uniform(0.01, 1, shape).astype(np.float32) for shape in [(length, 3), (length - 1, 4)])
    chains = np.array(list(itertools.product(range(3), *[range(4), range(3)] * (length - 1))))
    v, labels, u = chains[:, :-1:2], chains[:, 1::2], chains[:, 2::2]
    chances = np.array([first[chain[0]] * rest(chain, 0, False) for chain in chains.tolist()])
    joint = chances * terms[np.arange(length), chains[:, ::2]].prod(1)
    joint *= words[np.arange(length - 1), code[labels] ^ parities[v] ^ parities[u]].prod(1)
    posteriors = [np.bincount(cells, joint) / joint.sum() for cells in chains.T]

    found = chain_marginals(prior, code, parities, terms, words)
    assert chances.sum() == pytest.approx(1, rel=1e-4)
    assert [prior.log_chance(chain[::2], chain[1::2]) for chain in chains[::7]] == pytest.approx(
        np.log(chances[::7]), rel=1e-4
    )
    assert found.log_evidence == pytest.approx(np.log(joint.sum()), abs=1e-4)
    assert found.terms.tolist() == [each.argmax() for each in posteriors]
    assert found.chances == pytest.approx([each.max() for each in posteriors], rel=1e-3)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(3, 70), st.integers(1, 20), st.integers(1, 12), st.booleans())
def test_a_bursts_length_tells_a_chain_from_terms_alone(count, relations, length, is_chain):
    generator, words = np.random.default_rng(length), np.arange(count)
    code = ChainCode.for_words(Terms(f"r{number}" for number in range(relations)), words)
    codebook = Codebook(Terms(map(str, words)), bpsk(words), 3, code)
    labels = generator.integers(2 * relations, size=length - 1) if is_chain else None
    message = codebook.join(generator.integers(count, size=length), labels)
    (burst,) = codebook.transmit([message])
    assert codebook.sends_length(len(burst))
    assert codebook.join(*codebook.decide_bits(burst.numpy())) == message


@pytest.fixture(scope="module")
def system(wildlife):
    return load_trained_graph(wildlife).system()


@pytest.fixture(scope="module")
def walks(wildlife):
    return random_chains(as_arcs(load_trained_graph(wildlife).typed.rule.evidence.facts), 200, np.random.default_rng(0))


def test_chains_lose_fewer_terms_than_the_same_terms_alone_and_confidence_is_true(system, walks):
    codebook, errors = system.transmitter, []
    for messages in (list(map(codebook.join, walks[0])), list(map(codebook.join, *walks, strict=True))):
        answers = simulate(system, messages, AWGN(), -2)
        errors.append(
            np.mean(np.array([codebook.parse(a.text)[0] for a in answers]) != [codebook.parse(m)[0] for m in messages])
        )
    assert 0 < errors[1] < errors[0] / 2
    right = [answer.text == message for answer, message in zip(answers, messages, strict=True)]
    assert np.mean([answer.confidence for answer in answers]) == pytest.approx(np.mean(right), abs=0.12)


def test_a_false_fact_gets_through_a_good_channel_and_noise_does_not(system):
    messages = ["acorn\teats\towl\t^has\triver", "fur\tis_a\tfin"] * 10
    assert [answer.text for answer in simulate(system, messages, Rayleigh(), 40)] == messages
    bursts = transmit(system, messages)
    assert all(answer.doubted for answer in receive(system, list(observe([0 * b for b in bursts], AWGN(), 0))))
    check_power(system, bursts)
    check_cut_channel(system, messages)


def test_a_relation_out_of_place_is_named(system):
    with pytest.raises(CannotCarry, match="the relation 'eats' out of place"):
        transmit(system, ["owl\teats"])


def test_the_stored_folder_and_its_chains_still_open(cli):
    trained = load_trained_graph(STORED / "system")
    assert str(trained.implied("di", top=1, new=True)[0]) == "di elder fay"
    messages = ["di\tparent\teve\t^parent\tdi", "ann\tcy", "cy\tlikes\tfay"]
    sent = transmit(trained.system(), messages)
    assert [burst.tolist() for burst in read_recording(STORED / "chains").bursts()] == [
        burst.tolist() for burst in sent
    ]
    assert cli("receive", str(STORED / "chains"), "--system", str(STORED / "system")).out.splitlines() == messages

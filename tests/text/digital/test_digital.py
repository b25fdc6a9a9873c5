import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import semcom
from semcom.text.digital import coding
from semcom.text.digital.arithmetic import compress, expand
from semcom.text.digital.characters import PrefixCode
from semcom.text.priors.ngram import log_prior

LINES = ["the debate is closed", "a", "we cannot protect our rivers unless every member state takes part"]
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\r\n"), min_size=1, max_size=30)


@pytest.fixture(scope="module")
def ldpc():
    return semcom.load_system("lm-ldpc")


def test_huffman_lengths_for_the_textbook_source():
    assert [len(word) for word in PrefixCode.huffman([45, 13, 12, 16, 9, 5]).words.values()] == [1, 3, 3, 3, 4, 4]


@given(line=TEXT)
def test_huffman_round_trip_with_padding(line):
    code = PrefixCode.huffman([1 + byte**2 for byte in range(256)])
    bits = code.encode(line)
    assert len(bits) % 2 == 0 and code.decode([bits]) == [line.encode()]


@given(line=TEXT)
def test_range_coding_round_trip_with_zeros_after(ldpc, line):
    prior, (ids,) = ldpc.transmitter.source.prior, ldpc.transmitter.source.tokens.encode([line]).rows()
    assert expand(prior, np.pad(compress(prior, ids), (0, 3)), 999) == ids.tolist()


def test_range_coding_spends_what_the_model_says(ldpc, sentences):
    prior, rows = ldpc.transmitter.source.prior, ldpc.transmitter.source.tokens.encode(sentences[:30]).rows()
    entropy = -sum(log_prior(prior, ids, True, True) for ids in rows) / math.log(2)
    assert sum(len(compress(prior, ids)) for ids in rows) == pytest.approx(entropy, rel=0.03)


def test_the_convolutional_code_has_free_distance_ten():
    assert coding.convolve(torch.eye(1, 8)).sum() == 10


@pytest.mark.parametrize("name", ["fixed-cc+csi", "huffman-cc+csi", "lm-ldpc"])
def test_exact_through_fading_and_no_leak(name):
    system = semcom.load_system(name)
    assert [answer.text for answer in semcom.simulate(system, LINES, semcom.Rayleigh(), 35)] == LINES
    semcom.check_cut_channel(system, LINES[:2])


def test_fixed_cc_counts_its_symbols_names_its_alphabet_and_needs_csi():
    system = semcom.load_system("fixed-cc")
    assert len(semcom.transmit(system, ["abcd"])[0]) == (4 * 5 + 6) * 2 / 4
    with pytest.raises(semcom.CannotCarry, match="holds 'A'"):
        semcom.transmit(system, ["A"])
    clear, faded = semcom.evaluate([system], LINES[:1] * 40, [semcom.AWGN(), semcom.Rayleigh()], [30])
    assert clear.scores["exact"].value == 1 and faded.scores["exact"].value < 0.4


def test_lines_that_share_a_batch_decode_as_they_do_alone(sentences):
    system = semcom.load_system("huffman-cc")
    observations = list(semcom.observe(semcom.transmit(system, sentences[:6]), semcom.AWGN(), 5))
    together = semcom.receive(system, observations)
    assert together == [semcom.receive(system, [seen])[0] for seen in observations]
    assert [answer.text for answer in together] != sentences[:6]


def test_a_long_line_takes_the_ldpc_code(ldpc, sentences):
    line = " ".join(sentences[:20])
    assert len(semcom.transmit(ldpc, [line])[0]) > 600
    assert semcom.simulate(ldpc, [line], semcom.AWGN(), 3)[0].text == line


def test_a_block_whose_crc_fails_says_so(ldpc):
    answers = semcom.simulate(ldpc, LINES[:1] * 10, semcom.AWGN(), -20)
    assert sum(answer.verified is False and answer.confidence == 0 for answer in answers) >= 8

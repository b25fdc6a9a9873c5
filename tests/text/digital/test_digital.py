import math
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import semcom
from semcom.link.simulation import seeded
from semcom.text.digital import block_modem, coding, turbo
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


@pytest.mark.parametrize("name", ["fixed-cc+csi", "huffman-cc+csi", "lm-ldpc", "lm-ldpc+csi"])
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


def test_no_lost_polar_block_passes_though_some_pass_the_crc(ldpc):
    seen = list(semcom.observe(semcom.transmit(ldpc, LINES[:1] * 100), semcom.AWGN(), -8))
    (sent,) = block_modem.demodulate([semcom.Observation(*semcom.transmit(ldpc, LINES[:1]))], lambda block: block)
    assert any(found and not torch.equal(found[0], sent[0]) for found in block_modem.demodulate(seen, lambda b: b))
    assert all(answer.doubted for answer in semcom.receive(ldpc, seen) if answer.text != LINES[0])


def test_a_lost_ldpc_block_is_doubted_and_a_whole_one_verified(ldpc, sentences):
    line = " ".join(sentences[:20])
    (whole,), (lost,) = (semcom.simulate(ldpc, [line], semcom.AWGN(), snr_db) for snr_db in (3, -1))
    assert whole.verified and whole.confidence > 0.99 and lost.text != line and lost.verified is False


@pytest.mark.parametrize("name", ["fixed-cc+csi", "huffman-cc+csi", "huffman-turbo+csi", "lm-ldpc+csi"])
def test_true_csi_is_used_for_each_symbol(name):
    system = semcom.load_system(name)
    (burst,) = semcom.transmit(system, LINES[:1])
    gains, noise = semcom.complex_normal((2, len(burst)), seeded(0))
    gains[5] = 0
    assert semcom.receive(system, [semcom.Observation(gains * burst + 0.1 * noise, gains)])[0].text == LINES[0]


def test_the_noise_variance_is_found_from_the_burst():
    x = coding.mapper(6)(torch.randint(2, (1, 6000), generator=seeded(0)).float())[0]
    burst = coding.Burst(2 * x + 0.3 * semcom.complex_normal(x.shape, seeded(1)), torch.full_like(x, 2))
    assert coding.likeliest_noise(burst, 6) == pytest.approx(0.09, rel=0.2)


def test_the_turbo_code_is_systematic_and_sends_two_bits_a_symbol():
    bits = torch.randint(2, (70,), generator=seeded(0))
    (burst,) = turbo.modulate([bits])
    coded = coding.demap(coding.Burst(burst, torch.ones_like(burst)), 1.0, 6) > 0
    filled = torch.cat([torch.zeros(58), bits])
    assert len(burst) == 70 / 2 + 2 and coding.turbo_encode(filled[None])[0, : 3 * 128 : 3].tolist() == filled.tolist()
    assert coded[-12:].tolist() == coding.turbo_encode(filled[None])[0, -12:].bool().tolist()


def test_a_long_turbo_line_is_split_and_mended(monkeypatch):
    monkeypatch.setattr(turbo, "_MAX_BLOCK_BITS", 64)
    lengths = {len(turbo.modulate([torch.zeros(bits)])[0]) for bits in range(2, 72, 2)}
    assert lengths == set(filter(turbo.sends_length, range(1, max(lengths) + 1)))
    # At 11 dB a third of 64-QAM's symbols or more are wrong before decoding.
    assert semcom.simulate(semcom.load_system("huffman-turbo"), LINES[2:], semcom.AWGN(), 11)[0].text == LINES[2]


def test_the_stored_turbo_recording_is_read_and_made_again(cli, tmp_path):
    stored = Path(__file__).parents[2] / "stored" / "huffman-turbo-1"
    assert cli("receive", stored / "short").out.splitlines() == LINES[:1]
    for name, line in [("short", LINES[0]), ("two-blocks", " ".join(LINES * 18))]:
        (burst,) = semcom.transmit(semcom.load_system("huffman-turbo"), [line])
        assert burst.numpy() == pytest.approx(np.fromfile(stored / f"{name}.sigmf-data", "<c8"), abs=1e-6)

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import semcom
from semcom.link.bits import PriorIdentity, PriorKind
from semcom.link.simulation import seeded
from semcom.text.exact.layout import Layout

any_line = st.text(st.characters(codec="utf-8", exclude_characters="\r\n"), min_size=1, max_size=60)
LINES = ["We need water at gate 233 by 3 a.m.", "SEND HELP TO THE SCHOOL", " odd  spacing\t", "你好, 3.14 €", "\0", "a"]


def texts(answers):
    return [answer.text for answer in answers]


def heard(system, lines, channel, snr_db, seed=0):
    return list(semcom.observe(semcom.transmit(system, lines), channel, snr_db, seed=seed))


@given(line=any_line)
def test_any_line_arrives_and_costs_at_most_a_byte_more_than_its_utf_8(lm_exact, line):
    assert len(lm_exact.source_code.compress([line])[0]) <= 8 * len(line.encode()) + 7
    (answer,) = semcom.simulate(lm_exact, [line], semcom.AWGN(), 10)
    assert (answer.text, answer.verified) == (line, True)


def test_capitals_cost_a_few_bits_more_than_small_letters(lm_exact):
    small, capital = lm_exact.source_code.compress(["we need food and water", "WE NEED FOOD AND WATER"])
    assert len(capital) <= len(small) + 12


@given(st.sampled_from(PriorKind), st.floats(5, 64), st.one_of(st.integers(1, 3200), st.integers(1, 8 << 17)))
def test_a_burst_s_length_tells_its_shape(kind, rate, bits):
    layout = Layout.at_rate(PriorIdentity(kind, ""), rate)
    shape = layout.shape(length := layout.length(bits))
    assert bits in shape.code_bits and shape.blocks * shape.symbols == length
    assert shape.payload_bits + layout.check.bits + 1 < 2 * shape.symbols


def test_a_long_line_and_its_blocks_out_of_order(lm_exact, sentences):
    line = ". ".join(sentences[:120])
    (seen,) = heard(lm_exact, [line], semcom.CarrierOffset(), 8)
    shape = lm_exact.receiver.layout.shape(len(seen.samples))
    swapped = replace(seen, samples=seen.samples.roll(shape.symbols))
    assert shape.blocks > 2 and texts(semcom.receive(lm_exact, [seen, swapped])) == [line, ""]


@pytest.mark.parametrize("gain", [1e-25, -1, 1j, 1e25])
def test_the_recording_s_gain_does_not_matter(lm_exact, gain):
    scaled = [replace(seen, samples=seen.samples * gain) for seen in heard(lm_exact, LINES, semcom.AWGN(), 4)]
    assert texts(semcom.receive(lm_exact, scaled)) == LINES


def test_silence_noise_and_cut_bursts_are_lost(lm_exact):
    (burst,) = semcom.transmit(lm_exact, LINES[:1])
    damaged = [0 * burst, 1 + 0 * burst, semcom.complex_normal(burst.shape, seeded(0)), burst[:-3]]
    for answer in semcom.receive(lm_exact, list(map(semcom.Observation, damaged))):
        assert (answer.text, answer.verified, answer.confidence) == ("", False, 0)


@pytest.mark.parametrize("snr_db", [-100, -5])
def test_the_bound_on_wrong_lines_holds_at_a_weakened_setting(lm_exact, sentences, snr_db):
    """With 5 check bits, one in 32 candidates passes the hash, and a search offers over 100."""
    layout, bound = Layout.at_rate(lm_exact.source_code.identity, 8, check_bits=5), 1 / 32
    weak = replace(lm_exact.receiver, layout=layout, effort=0.12, bound=bound)
    lines = [" ".join(line.split()[:4]) for line in sentences[:300]]
    observations = list(semcom.observe(weak.transmit(lines), semcom.AWGN(), snr_db))

    def wrong(ends):
        return sum(
            got.verified and got.text != sent for got, sent in zip(ends.receive(observations), lines, strict=True)
        )

    assert 0 < wrong(weak) <= stats.binom.ppf(0.999, len(lines), bound) < wrong(replace(weak, bound=1))


def test_delivery_is_near_the_outage_limit(lm_exact, sentences):
    lines = [" and ".join(sentences[i : i + 2]) for i in range(0, 400, 2)]
    bursts = semcom.transmit(lm_exact, lines)
    seen = list(semcom.observe(bursts, semcom.Rayleigh(), 3, declared=semcom.SideInformation(csi=True)))
    bits = map(len, lm_exact.source_code.compress(lines))
    # A code that is ideal, but for 1.5 dB, delivers a line if its bits are under the capacity of its burst.
    capacities = (len(each.samples) * np.log2(1 + abs(each.h) ** 2 * 10**0.15) for each in seen)
    ideal = sum(k < capacity for k, capacity in zip(bits, capacities, strict=True))
    got = texts(semcom.receive(lm_exact, [semcom.Observation(each.samples) for each in seen]))
    assert all(text in (line, "") for text, line in zip(got, lines, strict=True)) and sum(map(bool, got)) >= ideal


@pytest.mark.parametrize(
    ("name", "channel", "snr_db", "least"),
    [
        ("lm-exact", semcom.Doppler(0.002), 15, 0.85),
        ("lm-exact", semcom.CarrierOffset(0.02), 6, 0.97),
        ("lm-exact+csi", semcom.Tdl("A", 1000), 12, 0.97),
    ],
    ids=["doppler", "offset", "multipath"],
)
def test_it_follows_a_gain_that_moves(lm_exact, sentences, name, channel, snr_db, least):
    system = lm_exact if name == "lm-exact" else semcom.load_system(name)
    lines = [" and ".join(sentences[i : i + 2]) for i in range(0, 120, 2)]
    assert np.mean(np.array(texts(semcom.simulate(system, lines, channel, snr_db))) == lines) >= least


def test_receptions_combine_whatever_their_scale(lm_exact, sentences):
    lines = [" and ".join(sentences[i : i + 2]) for i in range(0, 40, 2)]
    first, second, third = (heard(lm_exact, lines, semcom.AWGN(), -3, seed) for seed in range(3))
    together = [
        replace(a, repeats=(replace(b, samples=-50j * b.samples), c))
        for a, b, c in zip(first, second, third, strict=True)
    ]
    assert not any(texts(semcom.receive(lm_exact, first))) and texts(semcom.receive(lm_exact, together)) == lines


def test_receptions_of_two_lines_never_make_a_third(lm_exact, sentences):
    by_length = {}
    for line, burst in zip(sentences, semcom.transmit(lm_exact, sentences[:60]), strict=False):
        by_length.setdefault(len(burst), []).append((line, semcom.Observation(burst)))
    for (one, first), (other, second), *_ in (group for group in by_length.values() if len(group) > 1):
        assert semcom.receive(lm_exact, [replace(first, repeats=(second,))])[0].text in (one, other)


def test_a_lower_rate_reaches_a_weaker_link(lm_exact, sentences):
    slow = semcom.load_system("lm-exact", symbols_per_word=24)
    lengths = [len(torch.cat(semcom.transmit(system, sentences[:20]))) for system in (lm_exact, slow)]
    assert lengths[1] / lengths[0] == pytest.approx(3, rel=0.02) and slow.codebook != lm_exact.codebook
    assert texts(semcom.simulate(slow, sentences[:20], semcom.AWGN(), -3)) == sentences[:20]
    (answer,) = semcom.receive(lm_exact, heard(slow, sentences[:1], semcom.AWGN(), 30))
    assert "--symbols-per-word" in answer.fault


def test_a_trained_folder_as_the_prior_and_a_mismatch_by_cause(lm_exact, sentences, tmp_path):
    corpus = semcom.Corpus(sentences[:500], sentences[500:520], [], {}, "a grammar")
    semcom.train_lmmap(corpus, tmp_path, semcom.LmMapConfig(vocabulary=400), semcom.RunOptions(steps=1))
    own, lines = semcom.load_system(f"{tmp_path}+exact"), [*sentences[600:610], *LINES]
    assert texts(semcom.simulate(own, lines, semcom.AWGN(), 6)) == lines
    bits = [sum(map(len, system.source_code.compress(lines[:10]))) for system in (own, lm_exact)]
    assert bits[0] < bits[1] / 2
    for sender, receiver, cause in [(own, lm_exact, "DIR+exact"), (lm_exact, own, "the shipped prior")]:
        (answer,) = semcom.receive(receiver, heard(sender, LINES[:1], semcom.AWGN(), 20))
        assert not answer.text and cause in answer.fault


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"symbols_per_word": 4}, "from 5 to 64"), ({"examples": ["a"]}, "pretrained"), ({"effort": -5}, "effort")],
)
def test_settings_are_obeyed_or_refused(settings, cause):
    with pytest.raises(semcom.SemcomError, match=cause):
        semcom.load_system("lm-exact", **settings)


def test_the_stored_recordings(cli, lm_exact):
    stored = Path(__file__).parents[2] / "stored" / "lm-exact-1"
    for name in ("standard", "fast"):
        options = ["--symbols-per-word", 6] * (name == "fast")
        assert cli("receive", stored / name, *options).out == (stored / "lines.txt").read_text("utf-8")
    lines = (stored / "lines.txt").read_text("utf-8").splitlines()
    sent = torch.cat(semcom.transmit(lm_exact, lines))
    assert torch.equal(sent, torch.cat(list(semcom.read_recording(stored / "standard").bursts())))


@pytest.mark.parametrize("name", ["lm_exact", "lm_map"])
def test_threads_change_no_answer(request, monkeypatch, sentences, name):
    system = request.getfixturevalue(name)
    seen = heard(system, sentences[:40], semcom.Rayleigh(), 3)
    alone = [semcom.receive(system, [each])[0] for each in seen]
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    assert semcom.receive(system, seen) == alone

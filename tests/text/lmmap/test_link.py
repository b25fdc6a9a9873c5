import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

import semcom
from semcom.link.simulation import seeded
from semcom.text.lmmap.code.framing import MAX_BYTES, Framing
from semcom.text.lmmap.system import load_lmmap
from semcom.training.folder import read_config

ENGLISH = [
    "we must do more to protect the rights of workers in the member states",
    "i would like to thank the rapporteur for her excellent work",
    "the commission will present a new proposal next year",
    "this is a very important step for the european union",
] * 15


@pytest.fixture(scope="module")
def system(lm_map):
    return lm_map


@pytest.fixture(scope="module")
def checked():
    return semcom.load_system(checksum=True)


def heard(system, lines, channel, snr_db, seed=0):
    return list(semcom.observe(semcom.transmit(system, lines), channel, snr_db, seed=seed))


def right(lines, answers):
    return np.array([line == answer.text for line, answer in zip(lines, answers, strict=True)])


@given(per_token=st.floats(2, 40), per_line=st.floats(1, 90), tokens=st.integers(1, MAX_BYTES + 1))
def test_a_burst_s_length_tells_its_tokens(per_token, per_line, tokens):
    framing = Framing(4, per_line, per_token)
    symbols = framing.symbols(tokens)
    assert framing.tokens(symbols) == framing.tokens(symbols + 31) == tokens
    assert framing.slots(tokens).sum() + 4 == symbols


@given(line=st.text(st.characters(codec="utf-8", exclude_characters="\r\n"), min_size=1), seed=st.integers(0, 999))
@example(line="x", seed=0)
@example(line="  Tabs\tand  CAPS, 3.14 € \x1b[0m \u2028 ", seed=0)
@example(line=" the" * 50, seed=0)
@example(line="bury " * 38, seed=0)
def test_any_line_arrives_exactly_on_a_good_link(system, line, seed):
    (burst,) = semcom.transmit(system, [line])
    assert float(burst.abs().square().mean()) == pytest.approx(1, abs=1e-4)
    (answer,) = semcom.simulate(system, [line], semcom.AWGN(), 15, seed=seed)
    assert answer.text == line and answer.confidence > 0.9
    assert len(answer.word_confidences) == len(line.split())


def test_64_kib_of_gibberish_arrives_and_the_limit_is_named(system):
    line = "".join(map(chr, random.Random(0).choices([*range(32, 127), *range(0x4E00, 0x4E60)], k=33_000)))
    assert len(line.encode()) > 1 << 16
    assert semcom.simulate(system, [line], semcom.AWGN(), 15)[0].text == line
    with pytest.raises(semcom.CannotCarry, match="message 2 is too long"):
        semcom.transmit(system, ["fine", "x" * (MAX_BYTES + 1)])


def test_gain_phase_and_batch_do_not_matter(system):
    observations = heard(system, ENGLISH[:20], semcom.Rayleigh(), 0)
    together = semcom.receive(system, observations)
    assert [semcom.receive(system, [seen])[0] for seen in observations] == together
    for factor in (1e-12j, -3e9 + 1e9j):
        turned = semcom.receive(system, [replace(seen, samples=seen.samples * factor) for seen in observations])
        assert [answer.text for answer in turned] == [answer.text for answer in together]
        assert [a.confidence for a in turned] == pytest.approx([a.confidence for a in together], abs=0.01)


@pytest.mark.parametrize("line", ["a", "thank you", ENGLISH[0]])
def test_noise_and_silence_are_not_believed(checked, system, line):
    for sender in (system, checked):
        (burst,) = semcom.transmit(sender, [line])
        noise = [burst * 0, *semcom.complex_normal((30, len(burst)), seeded(1))]
        answers = semcom.receive(system, list(map(semcom.Observation, noise)))
        assert max(answer.confidence for answer in answers) < 0.1
        assert not any(answer.verified for answer in answers)


def test_the_checksum_picks_among_candidates_and_passes_no_wrong_line(system, checked):
    plain = semcom.simulate(system, ENGLISH, semcom.AWGN(), -1)
    answers = semcom.receive(system, heard(checked, ENGLISH, semcom.AWGN(), -1))
    verified = np.array([answer.verified for answer in answers])
    assert right(ENGLISH, answers)[verified].all()
    assert verified.sum() > right(ENGLISH, plain).sum() and plain[0].verified is None


def test_receptions_combine_and_a_copy_adds_nothing(system):
    first, *others = (heard(system, ENGLISH[:24], semcom.Rayleigh(), -3, seed) for seed in range(4))
    alone = semcom.receive(system, first)
    combined = semcom.receive(system, [replace(a, repeats=tuple(b)) for a, *b in zip(first, *others, strict=True)])
    assert right(ENGLISH[:24], combined).mean() > right(ENGLISH[:24], alone).mean() + 0.4
    assert semcom.receive(system, [replace(seen, repeats=(seen,)) for seen in first]) == alone


def test_a_second_opinion_can_mend_a_doubtful_line(system):
    class Oracle:
        name = "oracle"

        def __call__(self, lines):
            return np.array([0.0 if line in ENGLISH else -100.0 for line in lines])

    folder = semcom.trained_folder("lm-map")
    advised = load_lmmap(folder, read_config(folder), effort=1, checksum=False, csi=False, pretrained=Oracle())
    observations = heard(system, ENGLISH, semcom.AWGN(), -2)
    before, after = (right(ENGLISH, semcom.receive(each, observations)) for each in (system, advised))
    assert after[before].all() and after.sum() > before.sum() + 5 and advised.name == "lm-map + oracle"


def test_more_effort_reads_more(system):
    observations = heard(system, ENGLISH, semcom.AWGN(), -4)
    quick, slow = (semcom.receive(semcom.load_system(effort=effort), observations) for effort in (0.1, 2))
    assert sum(map(semcom.bleu1, ENGLISH, (a.text for a in slow), strict=True)) > sum(
        map(semcom.bleu1, ENGLISH, (a.text for a in quick), strict=True)
    )


def test_repeating_until_verified_on_the_command_line(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text("\n".join(ENGLISH[:4]))
    cli("send", "in.txt", "-o", "tx", "--checksum")
    for seed in range(8):
        cli("channel", "tx", "-o", f"rx{seed}", "--channel", "awgn", "--snr", -6, "--seed", seed)
    once = cli("receive", "rx0")
    assert "line 1 is doubtful: not verified" in once.err and "\x1b" not in once.out and once.out.count("\n") == 4
    rows = [json.loads(row) for row in cli("receive", *(f"rx{seed}" for seed in range(8)), "--json").out.splitlines()]
    assert [(row["text"], row["verified"]) for row in rows] == [(line, True) for line in ENGLISH[:4]]


def test_a_terminal_gets_marks_and_no_control_characters(cli, tmp_path, monkeypatch, system):
    sure, doubtful = semcom.transmit(system, ["bell\x07 \x1b[2J", ENGLISH[0]])
    semcom.write_recording(tmp_path / "rx", [sure, doubtful + 3 * torch.randn_like(doubtful)], {})
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    first, second = cli("receive", tmp_path / "rx").out.splitlines()
    assert first == r"bell\x07 \x1b[2J" and "\x1b[4;33m" in second and "confidence 0.00" in second


def test_shipped_weights_on_real_text(system, shared_data):
    lines = [text for _, text in semcom.read_messages(shared_data / "europarl" / "valid.txt", "plain")]
    assert sum(map(len, semcom.transmit(system, lines))) / sum(len(line.split()) for line in lines) <= 8
    answers = semcom.simulate(system, lines[:600], semcom.Rayleigh(), 6)
    assert np.mean([semcom.bleu1(line, answer.text) for line, answer in zip(lines, answers, strict=False)]) > 0.84
    assert np.mean([a.confidence for a in answers]) == pytest.approx(right(lines[:600], answers).mean(), abs=0.04)

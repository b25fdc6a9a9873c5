"""The pretrained prior under the arithmetic code."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import semcom
from semcom.errors import CannotCarry, SemcomError
from semcom.text.exact.source import ArithmeticCode
from semcom.text.priors.counted import shipped_prior
from semcom.text.priors.pretrained.model import Predictor, PretrainedModel
from semcom.text.priors.pretrained.prior import PretrainedPrior
from semcom.text.priors.range_coder import TOTAL

EXAMPLES = ["we need water", "the road is closed"]
LINES = ["we need water", "the rapporteur's 2010 report", " two  spaces ", "\x04<|endoftext|>", "水を下さい 🙂", "-"]
HASH = f"""
import hashlib, sys
from semcom.text.priors.pretrained.prior import load_pretrained_prior
prior = load_pretrained_prior(sys.argv[1], {EXAMPLES!a})
print(hashlib.sha256(b"".join(each.tobytes() for each in prior.intervals({LINES!a}))).hexdigest()[:16])
"""
PINNED = "d71e398293600288\n"


@pytest.fixture(scope="module")
def prior(tiny_model):
    return PretrainedPrior(Predictor(tiny_model, EXAMPLES))


@settings(max_examples=25)
@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\n"), min_size=1, max_size=6), max_size=2))
def test_any_lines_come_back(prior, lines):
    code = ArithmeticCode(prior)
    assert code.expand(code.compress(lines)) == lines


@pytest.mark.parametrize("sentencepiece", [False, True])
def test_both_kinds_of_tokenizer_spell_any_line(make_llama, sentencepiece):
    vocabulary = PretrainedModel(make_llama(sentencepiece=sentencepiece)).vocabulary
    assert [vocabulary.decode(vocabulary.encode(line)).decode() for line in LINES] == LINES
    assert [vocabulary.pieces[token] for token in vocabulary.encode(LINES[0])] == [b" we", b" need", b" water"]


def test_more_lines_than_are_open_at_once(prior, monkeypatch):
    monkeypatch.setattr("semcom.text.priors.pretrained.prior._OPEN_LINES", 14)
    code, lines = ArithmeticCode(prior), [" ".join(["we need water"] * (1 + i % 7)) + f" {i}" for i in range(30)]
    codes = code.compress(lines)
    assert code.expand(codes) == lines and np.array_equal(code.compress(lines[17:18])[0], codes[17])


def test_most_random_bits_are_no_line(prior):
    code = ArithmeticCode(prior)
    payloads = [np.append(row, np.uint8(1)) for row in np.random.default_rng(0).integers(0, 2, (40, 60), np.uint8)]
    assert code.expand(payloads).count(None) > len(payloads) / 2


def test_every_prediction_is_a_distribution(prior):
    predictor = prior.predictor
    for line in predictor.whole_lines(predictor.encode(LINES)):
        for prediction, _ in line:
            assert prediction.probabilities.sum() == pytest.approx(1, abs=1e-3)
            np.testing.assert_allclose(prediction.evidence.components.sum(1), 1, atol=1e-3)
    assert all(0 <= start < stop <= TOTAL for line in prior.intervals(LINES) for start, stop in line)


def test_the_intervals_are_pinned(tiny, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", tiny])
    exec(HASH, {})
    assert capsys.readouterr().out == PINNED


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="the instruction sets are those of x86")
def test_the_intervals_are_the_same_with_no_avx_and_no_fma(tiny):
    old = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "", "ATEN_CPU_CAPABILITY": "default"}
    old |= {"ONEDNN_MAX_CPU_ISA": "SSE41", "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR"}
    done = subprocess.run([sys.executable, "-c", HASH, tiny], env=os.environ | old, capture_output=True, text=True)
    assert done.stdout == PINNED, done.stderr


def test_examples_have_an_identity_that_ignores_blanks(tiny_model, prior):
    others = [(), EXAMPLES[:1], EXAMPLES[::-1]]
    assert len({PretrainedPrior(Predictor(tiny_model, each)).identity for each in [*others, EXAMPLES]}) == 4
    assert PretrainedPrior(Predictor(tiny_model, ["", EXAMPLES[0] + " ", EXAMPLES[1]])).identity == prior.identity


def test_what_the_model_cannot_hold_is_refused(tiny_model, prior):
    with pytest.raises(SemcomError, match=r"examples are too long.*line 48"):  # 1 + 47 × 5 of 240 tokens fit.
        Predictor(tiny_model, EXAMPLES[:1] * 10**6)
    with pytest.raises(SemcomError, match="line 2 of the examples holds a line break"):
        Predictor(tiny_model, ["we", "need\nwater"])
    longest, code = " ".join(["water"] * prior.predictor.most_tokens), ArithmeticCode(prior)
    assert code.expand(code.compress([longest])) == [longest]
    with pytest.raises(CannotCarry, match=r"message 2 is too long.*after the examples"):
        code.compress(["we", longest + " water"])


def test_a_real_model_carries_lines_in_fewer_bits(smollm):
    lines = ["The bridge north of the clinic has collapsed.", "Wir brauchen sauberes Wasser.", "\x04ok"]
    system = semcom.load_system("lm-exact", pretrained=smollm)
    answers = semcom.simulate(system, lines, semcom.AWGN(), 10)
    assert [(answer.text, answer.verified) for answer in answers] == [(line, True) for line in lines]
    ours, counted = (code.compress(lines[:2]) for code in (system.source_code, ArithmeticCode(shipped_prior())))
    assert all(len(a) < 0.9 * len(b) for a, b in zip(ours, counted, strict=True))

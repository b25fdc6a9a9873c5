import random

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import semcom

LINES = st.lists(st.sampled_from("abcde"), min_size=1, max_size=12).map(" ".join)


def scored(references, outputs):
    scores = semcom.TextScores()
    scores.add(references, outputs)
    return scores.estimates()


def garble(line, rng):
    return " ".join(rng.choice([word] * 6 + ["the", "", f"{word} it"]) for word in line.split())


@given(LINES, LINES)
def test_bleu1_is_sacrebleus(reference, output):
    theirs = sacrebleu.BLEU(tokenize="none", max_ngram_order=1, smooth_method="none", effective_order=True)
    assert semcom.bleu1(reference, output) == pytest.approx(theirs.sentence_score(output, [reference]).score / 100)


def test_corpus_bleu4_is_sacrebleus(sentences):
    rng = random.Random(0)
    outputs = [garble(line, rng) for line in sentences]
    theirs = sacrebleu.corpus_bleu(outputs, [sentences], tokenize="none", smooth_method="none")
    assert scored(sentences, outputs)["bleu4"].value == pytest.approx(theirs.score / 100)


def test_word_errors_exact_delivery_and_empty_outputs():
    scores = scored(["a b c d", "a b", "a b", "a b"], ["a x c d e", "", "a b", "a  b"])
    assert scores["wer"].value == pytest.approx(4 / 10)
    assert scores["exact"].value == 1 / 4
    assert scores["bleu1"].value == pytest.approx((3 / 5 + 0 + 1 + 1) / 4)


@pytest.mark.parametrize("right", [0, 7, 40])
def test_the_interval_of_a_share_is_wilsons(right):
    _, low, high = scored(["a"] * 40, ["a"] * right + ["b"] * (40 - right))["exact"]
    assert (low, high) == pytest.approx(tuple(stats.binomtest(right, 40).proportion_ci(method="wilson")), abs=1e-5)


def test_intervals_match_the_spread_of_repeated_experiments(sentences):
    rng = random.Random(1)
    runs = []
    for _ in range(150):
        sample = rng.choices(sentences, k=100)
        runs.append(scored(sample, [garble(line, rng) for line in sample]))
    for name in ("bleu1", "bleu4", "wer"):
        values, lows, highs = np.array([run[name] for run in runs]).T
        assert np.mean(highs - lows) == pytest.approx(2 * 1.96 * values.std(), rel=0.2)


@given(st.text())
def test_plain_form_is_stable(line):
    assert semcom.plain(semcom.plain(line)) == semcom.plain(line)
    assert set(semcom.plain(line)) <= set("abcdefghijklmnopqrstuvwxyz ")


@pytest.mark.parametrize("order", [2, 3, 4])
def test_chinese_is_scored_as_sacrebleu_splits_it(order):
    references, outputs = (
        ["河水上涨所以渡船暂时停运。", "请在3点call me, 好吗?"],
        ["河水上涨所以渡轮暂时停运。", "请在3点call you, 好?"],
    )
    theirs = sacrebleu.BLEU(tokenize="zh", max_ngram_order=order, smooth_method="none")
    wanted = theirs.corpus_score(outputs, [references]).score / 100
    assert scored(references, outputs)[f"bleu{order}"].value == pytest.approx(wanted)
    assert semcom.bleu1(references[0], outputs[0]) == pytest.approx(12 / 13)


@pytest.mark.parametrize(("reference", "output"), [("あしたのあさ", "あしたのよる"), ("ขอบคุณ", "ขอบคาน")])
def test_other_scripts_without_spaces_are_scored_by_characters(reference, output):
    assert semcom.bleu1(reference, output) == pytest.approx(4 / 6)


def test_lines_too_short_for_a_4_gram_can_still_score_1():
    assert scored(["yes sir"], ["yes sir"])["bleu4"].value == 1

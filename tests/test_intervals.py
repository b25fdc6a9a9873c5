"""Each interval is checked by how often it holds the true value, which comes from theory or from a whole population."""

import numpy as np
import pytest
from scipy import stats

import semcom
from semcom.intervals import Tally, mean_of, over_seeds
from semcom.text.scores import corpus_scores, extreme_counts, line_counts

LEAST_COVERAGE = 0.91  # 95%, less 2.6 standard errors of 200 experiments.


def coverage(truth, estimates):
    return np.mean([low <= truth <= high for _, low, high in estimates])


@pytest.mark.parametrize("count", [10, 100])
def test_a_share_is_covered_whatever_its_size(count):
    _, lows, highs = np.array([mean_of(np.arange(count) < k, (0, 1)) for k in range(count + 1)]).T
    shares = np.r_[np.geomspace(1e-4, 0.5, 300), 1 - np.geomspace(1e-4, 0.5, 300)][:, None]
    covered = (stats.binom.pmf(np.arange(count + 1), count, shares) * ((lows <= shares) & (shares <= highs))).sum(1)
    assert covered.min() > 0.91 and 0.95 < covered.mean() < 0.985


def test_one_changed_word_in_a_thousand_lines(sentences):
    scores = semcom.TextScores()
    scores.add(sentences[:1000], [sentences[0].replace(" ", " x", 1), *sentences[1:1000]])
    for name in ("bleu1", "bleu2", "bleu3", "bleu4"):
        value, low, high = scores.estimates()[name]
        assert 0.995 < low < 1 - 3.5 / 1000 and 0.999 < value < high < 1  # A few lost lines could have been missed.


def population(sentences, lost, wrong_words):
    """The counts of 3,000 lines, a share of which is lost, and in the rest of which words are changed or dropped."""
    rng = np.random.default_rng(0)

    def arrived(line):
        words = [rng.choice(["x", ""]) if rng.random() < wrong_words else word for word in line.split()]
        return "" if rng.random() < lost else " ".join(filter(None, words))

    return np.array([line_counts(line, arrived(line)) for line in (sentences * 2)[:3000]])


@pytest.mark.parametrize(
    ("count", "lost", "wrong_words"),
    [(200, 0.005, 0.003), (200, 0, 0.001), (30, 0.2, 0.1), (40, 0, 0.7)],
    ids=["rare losses", "rare slips", "few lines", "few 4-grams"],
)
def test_corpus_scores_are_covered(sentences, count, lost, wrong_words):
    rows, rng = population(sentences, lost, wrong_words), np.random.default_rng(1)
    scores = corpus_scores(rows.mean(0))
    tallies = [Tally(rows.shape[1]) for _ in range(200)]
    for tally in tallies:
        tally.add(rng.choice(rows, count))
    for name in ("bleu4", "wer"):
        found = [tally.estimate(scores[name], unseen=extreme_counts(tally.mean)) for tally in tallies]
        assert coverage(scores[name](rows.mean(0)), found) >= LEAST_COVERAGE, name


def test_errors_that_come_in_runs_are_covered():
    rng, found = np.random.default_rng(2), []
    for _ in range(200):
        tally = Tally(2)
        tally.add(np.column_stack([rng.binomial(8, 0.6, 150) * (rng.random(150) < 0.02), np.full(150, 8)]))
        found.append(tally.estimate(lambda mean: mean[0] / mean[1]))
    assert coverage(0.6 * 0.02, found) >= LEAST_COVERAGE


def test_a_ratio_of_rare_errors_is_covered():
    rng, found = np.random.default_rng(3), []
    for _ in range(200):
        tally = Tally(2)
        tally.add(rng.poisson([0.004, 0.3], (300, 2)))
        found.append(tally.estimate(lambda mean: mean[0] / mean[1], share=False, unseen=[[1, 0], [0, 1]]))
    assert coverage(0.004 / 0.3, found) >= LEAST_COVERAGE


def test_a_mean_without_known_ends_is_covered_and_no_wider_than_it_need_be():
    rng = np.random.default_rng(4)
    found = [mean_of(rng.gamma(4, size=100)) for _ in range(200)]
    assert coverage(4, found) >= LEAST_COVERAGE
    assert np.mean([high - low for _, low, high in found]) == pytest.approx(2 * 1.96 * 2 / 10, rel=0.05)


def test_the_mean_of_five_seeds_is_covered():
    rng = np.random.default_rng(5)
    assert coverage(3, [over_seeds(rng.normal(3, 1, 5)) for _ in range(2000)]) == pytest.approx(0.95, abs=0.015)
    with pytest.raises(semcom.SemcomError, match="at least two"):
        over_seeds([1.0])


@pytest.mark.parametrize("output", ["a b c d e", "a x x x x", "x", ""])
def test_an_interval_allows_for_a_line_that_the_sample_missed(output):
    """Thirty lines miss one that comes once in fifteen in 13% of all runs."""
    sample = semcom.TextScores()
    sample.add(["a b c d e"] * 30, [output] * 30)
    for missed in ("a b c d e", ""):
        whole = semcom.TextScores()
        whole.add(["a b c d e"] * 15, [output] * 14 + [missed])
        for name, (_, low, high) in sample.estimates().items():
            assert low - 1e-9 <= whole.estimates()[name].value <= high + 1e-9, name

import hashlib

import numpy as np
import pytest

import semcom
from semcom.text.priors.counted import shipped_prior
from semcom.text.priors.ngram import add_next_probabilities, line_start, next_state, pack_prior, unpack_prior
from semcom.text.priors.range_coder import TOTAL

LINES = ["We need water and tents in Léogâne.", "the debate is closed", "What did Tom say?", "Нам нужна вода, 水!"]


@pytest.fixture(scope="module")
def prior(lm_exact):
    return lm_exact.source_code.prior


def test_the_shipped_prior_never_changes(prior):
    intervals = np.concatenate(prior.intervals(LINES)).astype("<i8")
    assert prior.identity == shipped_prior().identity and prior.identity.digest == "9f66223edd26da1f"
    assert hashlib.sha256(intervals.tobytes()).hexdigest()[:16] == "8e2802fdad9eb599"


def test_each_n_gram_component_is_that_model_s_probability(prior):
    (trace,) = prior.traces(LINES[:1])
    for component, ngram in enumerate(prior.ngrams):
        node = line_start(ngram)
        for token, found in zip(trace.ids.tolist(), trace.probabilities[:, component], strict=True):
            add_next_probabilities(ngram, node, 1.0, expected := np.zeros(len(ngram.frequency)))
            assert found == pytest.approx(expected[token], abs=1e-8) and expected.sum() == pytest.approx(1, abs=1e-5)
            node = next_state(ngram, node, token)


def test_the_line_s_end_closes_the_counts(prior):
    # The end is the last token, so its interval stops at the sum over all tokens.
    assert all(0.999 * TOTAL < intervals[-1, 1] <= TOTAL for intervals in prior.intervals(LINES))


@pytest.mark.parametrize("damage", [0, np.nan, -1, 7])
def test_damaged_frequencies_are_refused_before_compiled_code_reads_them(damage):
    stored = pack_prior(np.zeros(3, int), np.zeros(3, int), np.array([1, 0.5, 0.5]), np.array([0.5, damage]))
    with pytest.raises(ValueError, match="not a distribution"):
        unpack_prior(stored)


@pytest.mark.parametrize(
    ("name", "form", "most"),
    [("messages/disaster", str, 11), ("messages/everyday", str, 7.7), ("europarl", semcom.plain, 6.75)],
)
def test_bits_a_word_on_validation_lines(lm_exact, shared_data, name, form, most):
    lines = list(map(form, (shared_data / name / "valid.txt").read_text("utf-8").splitlines()[:1000]))
    assert sum(map(len, lm_exact.source_code.compress(lines))) <= most * sum(len(line.split()) for line in lines)

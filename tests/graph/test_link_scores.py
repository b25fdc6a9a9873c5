import networkx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from semcom.graph.scores import TermScores, accuracy, auc, common_neighbours, link_scores
from semcom.graph.splits import non_links, random_walks, split_links


@settings(max_examples=20, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000))
def test_a_split_is_a_partition_and_non_links_are_not_links(novel, seed):
    split = split_links(novel, seed)
    parts = [split.train.links, split.valid, split.test]
    assert list(map(len, parts)) == [216, 13, 25]
    assert sorted(map(sorted, np.concatenate(parts).tolist())) == novel.links.tolist()
    others = non_links(novel, split.test[:, 0], np.random.default_rng(seed))
    assert (others[:, 0] == split.test[:, 0]).all()
    assert not any(v == w or sorted([v, w]) in novel.links.tolist() for v, w in others.tolist())


def test_walks_follow_links_and_visit_terms_by_degree(novel):
    walks = random_walks(novel, 20_000, np.random.default_rng(0))
    assert novel.adjacency.toarray()[walks[:, :-1], walks[:, 1:]].all()
    for position in (0, 7):
        assert np.bincount(walks[:, position]) / 20_000 == pytest.approx(novel.degrees / 508, abs=0.006)


SCORES = st.lists(st.integers(0, 5), min_size=1, max_size=20).map(np.array)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(SCORES, SCORES)
def test_auc_agrees_with_scikit_learn(links, others):
    assert auc(links, others) == pytest.approx(roc_auc_score([1] * len(links) + [0] * len(others), [*links, *others]))


def test_accuracy_calls_the_top_half_links_and_gains_nothing_from_ties():
    generator = np.random.default_rng(0)
    assert accuracy(np.array([9, 8, 7, 1]), np.array([6, 2, 3, 0]), generator) == 0.75
    assert accuracy(np.zeros(5000), np.zeros(5000), generator) == pytest.approx(0.5, abs=0.02)


def test_a_constant_score_ranks_by_chance(novel):
    found = link_scores(lambda pairs: np.zeros(len(pairs)), novel, np.tile(novel.links, (8, 1)), 0)
    assert found["hits_at_10"] == pytest.approx(10 / 101, abs=0.02)
    assert found["mrr"] == pytest.approx(np.mean(1 / np.arange(1, 102)), abs=0.01)


def test_common_neighbours_agree_with_networkx(novel):
    graph, pairs = networkx.Graph(novel.links.tolist()), np.random.default_rng(0).integers(77, size=(50, 2))
    assert common_neighbours(novel)(pairs).tolist() == [len(set(graph[v]) & set(graph[u])) for v, u in pairs]


def test_term_errors_count_terms_not_words():
    scores = TermScores()
    scores.add(["New York\tb", "a\tb\tc", "a"], ["New Jersey\tb", "a\tb\tc", ""])
    assert [estimate.value for estimate in scores.estimates().values()] == pytest.approx([2 / 6, 1 / 3])


def test_validation_and_test_links_meet_different_non_links(novel):
    split, drawn = split_links(novel, 0), []
    for held_out in (split.valid, split.test[: len(split.valid)]):
        link_scores(lambda pairs: drawn.append(pairs[:, 1]) or np.zeros(len(pairs)), novel, held_out, 0)
    assert np.mean(drawn[0] == drawn[2]) < 0.05  # By chance, 1 in 77.

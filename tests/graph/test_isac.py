import networkx
import numpy as np
import pytest
import torch

from semcom.experiments.isac.theorem import SETTINGS, distances, true_rule
from semcom.graph.gcn import GCN
from semcom.graph.graph import both_ways
from semcom.graph.isac.learner import IsacLearner
from semcom.graph.options import IsacConfig
from semcom.graph.reading.load import load_graph
from semcom.graph.recogniser import Recogniser
from semcom.graph.terms import Terms
from semcom.graph.train import learn, seeding, train_graph
from semcom.link.simulation import seeded
from semcom.training.folder import WEIGHTS, load_tensors
from semcom.training.options import RunOptions


def test_the_gcn_is_equation_7(novel):
    with seeding(0):
        network = GCN(novel.adjacency, None, 5, 3, torch.sigmoid)
    looped = torch.from_numpy(novel.adjacency.toarray()) + torch.eye(77)
    phi = looped / (looped.sum(0) * looped.sum(1, keepdim=True)).sqrt()
    dense, found = phi @ torch.sigmoid(phi @ network.first) @ network.second.weight.T, network()
    torch.testing.assert_close(found, dense)
    torch.testing.assert_close(*(torch.autograd.grad(z.square().sum(), network.first) for z in (found, dense)))


def test_the_destination_learns_from_signals_and_scores_alone(novel):
    """Against a source with other experts, the same signals and scores teach the very same rule."""
    experts, config = both_ways(novel.links), IsacConfig(batch=32)
    others = np.stack([experts[:, 0], (experts[:, 0] + 1) % 77], 1)
    learners = []
    for samples in (experts, others):
        with seeding(0):
            learners.append(IsacLearner(novel.terms, samples, None, config, 0))
    first, second = learners
    before, scores, judge = first.rule().vectors, [], first.source.judge
    assert torch.equal(*(learner.source.send_terms(seeded(1)) for learner in learners))

    first.source.judge = lambda guesses: scores.append(judge(guesses)) or scores[-1]
    second.source.judge = lambda guesses: scores[-1]
    for step in range(10):
        for learner in learners:
            learner.job.step(step, seeded(step))
    assert np.array_equal(first.rule().vectors, second.rule().vectors)
    assert not np.array_equal(first.rule().vectors, before)


def test_the_trained_folder_holds_no_links_and_the_traffic_is_counted(folders):
    tensors, _ = load_tensors(folders["isac"] / WEIGHTS)
    assert {name for name in tensors if not name.startswith("prior.")} == {"vectors", "unseen", "words", "traffic"}
    terms = 150 * 128
    assert tensors["traffic"].tolist() == [terms * 7, terms * 16 * 7, terms * 16 * 16]


def test_theorem_1_with_the_best_evaluator():
    found = distances(*SETTINGS["the best evaluator, as the theorem assumes"], RunOptions(steps=200))
    assert found[1] > 0.7
    assert found[200] < 0.02


def test_theorem_1_with_the_learned_evaluator_beats_knowing_only_the_links():
    rule = true_rule()
    links_alone = np.abs(rule - (rule > 0) / 2).sum(1).mean() / 2
    assert distances(*SETTINGS["isac"], RunOptions(steps=400))[400] < 0.6 * links_alone


@pytest.mark.parametrize("meaning", [["cartoon", "canary"], ["app", "phone"]])
def test_two_sources_teach_two_meanings_of_one_term(meaning):
    world = [("cartoon", "canary"), ("canary", "bird"), ("app", "phone"), ("phone", "screen")]
    source = networkx.Graph([*world, *(("Tweety", term) for term in meaning)])
    trained = train_graph(source, config=IsacConfig(batch=64), run=RunOptions(steps=150))
    implied = dict(trained.infer("Tweety", top=2))
    assert set(implied) == set(meaning)
    assert sum(implied.values()) > 0.8


def test_training_survives_signals_that_name_no_term():
    graph = load_graph(networkx.path_graph(5))
    learner = IsacLearner(graph.terms, both_ways(graph.links), None, IsacConfig(batch=1, snr=-20), 0)
    learn(learner, RunOptions(steps=30))
    assert np.isfinite(learner.rule().vectors).all()


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("NEW  york, then York's inn", ["new_york", "York"]),
        ("I think of a cat", []),
        ("C++ is not C.", ["C++", "C"]),
        ("An apple from Apple", ["apple", "Apple"]),
        ("我在北京住", ["北京"]),
        ("Two viruses, the mice and some bacteria", ["virus", "mouse", "bacterium"]),
        ("An organisation of living organisms", ["living_organism"]),
        ("Cafe\u0301", ["café"]),
        ("भारती और भारत", ["भारत"]),
    ],
)
def test_the_recogniser_finds_whole_names(line, found):
    names = ["new_york", "York", "ink", "C", "C++", "Apple", "apple", "北京", "café", "भारत"]
    names += ["virus", "mouse", "bacterium", "organ", "living_organism"]
    assert Recogniser(Terms(names)).find(line) == found


def test_one_distance_is_all_that_returns_and_can_teach_a_tiny_graph():
    pairs = networkx.Graph([("a", "b"), ("c", "d")])
    config = IsacConfig(feedback="distance", entropy=0, batch=2, samples=2)
    trained = train_graph(pairs, config=config, run=RunOptions(steps=300))
    assert trained.arrays["traffic"][2] == 300 * 32
    assert [trained.infer(term, top=1)[0][0] for term in "abcd"] == list("badc")

"""Paths, rules and the ranker, against networkx and plain counting."""

import shutil
from collections import Counter

import networkx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from semcom.errors import SemcomError
from semcom.graph.facts.embedding import RANK, Embedding
from semcom.graph.facts.examples import _draw
from semcom.graph.facts.mining import _DOUBT, mine_rules
from semcom.graph.facts.paths import LONGEST, arcs_of, as_arcs
from semcom.graph.facts.reasoning import BEST, PATHS, path_evidence
from semcom.graph.graph import Graph, distinct_rows
from semcom.graph.options import GaeConfig, GraphMapConfig
from semcom.graph.scores import filtered_ranks
from semcom.graph.terms import Terms
from semcom.graph.train import train_graph
from semcom.graph.trained import load_trained_graph
from semcom.training.folder import WEIGHTS, load_tensors, save_tensors
from semcom.training.options import RunOptions


def random_facts(seed, terms=8, relations=2, count=11):
    """Heads come before tails, so that no relation is symmetric."""
    facts = np.random.default_rng(seed).integers([terms, relations, terms], size=(count, 3))
    facts[:, ::2] = np.sort(facts[:, ::2])
    return distinct_rows(facts[facts[:, 0] != facts[:, 2]])


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_paths_and_confidences_agree_with_networkx(seed):
    facts = random_facts(seed)
    known, graph = set(map(tuple, as_arcs(facts).tolist())), networkx.MultiDiGraph()
    graph.add_nodes_from(range(8))
    graph.add_edges_from((source, target, label) for source, label, target in known)
    wanted = np.array([(v, label, u) for v in range(8) for label in range(4) for u in range(8) if u != v])
    types = {
        (v, u): [tuple(edge[2] for edge in path) for path in networkx.all_simple_edge_paths(graph, v, u, LONGEST)]
        for v, _, u in wanted.tolist()
    }
    bodies = Counter(kind for found in types.values() for kind in found)
    hits = Counter((kind, label) for v, label, u in known for kind in types[v, u] if kind != (label,))

    def confidence(kind, label):
        """Paths are counted from both ends, which finds a type twice unless it reads the same both ways."""
        times = 1 if kind == tuple(step ^ 1 for step in reversed(kind)) else 2
        return times * hits[kind, label] / (times * bodies[kind] + _DOUBT)

    arcs = arcs_of(facts, 8, 2)
    evidence = path_evidence(arcs, mine_rules(arcs, np.random.default_rng(0)), wanted)
    for (v, label, u), found in zip(wanted.tolist(), evidence, strict=True):
        by_length = [[kind for kind in types[v, u] if len(kind) == n and kind != (label,)] for n in range(1, 7)]
        assert found[PATHS].tolist() == list(map(len, by_length))
        best = [max((confidence(kind, label) for kind in kinds), default=0) for kinds in by_length[:3]]
        assert found[BEST, :3] == pytest.approx(best)


def test_a_fact_has_the_same_evidence_from_both_ends():
    facts = random_facts(0, terms=30, relations=3, count=150)
    facts = distinct_rows(np.concatenate([facts, facts[facts[:, 1] == 0][3:, ::-1]]))  # Relation 0 is mostly symmetric.
    arcs = arcs_of(facts, 30, 3)
    both = path_evidence(arcs, mine_rules(arcs, np.random.default_rng(0)), as_arcs(random_facts(1, 30, 3, 100)))
    assert both[:, BEST].any()
    assert both[: len(both) // 2] == pytest.approx(both[len(both) // 2 :], rel=1e-4)


def test_the_embedding_scores_as_complex_numbers_do():
    terms, relations = np.random.default_rng(0).normal(size=(2, 5, 2 * RANK)).astype(np.float32)
    embedding, (h, r, t) = (
        Embedding(terms, relations),
        (x[:RANK] + 1j * x[RANK:] for x in (terms[0], relations[1], terms[3])),
    )
    toward = embedding.toward(np.array([0, 3]), np.array([2, 3]))
    found = [embedding.describe(np.array([[0, 1, 3]]))[0, 0], toward[0, 3], toward[1, 0]]
    assert list(map(float, found)) == pytest.approx([(h * r * t.conj()).sum().real] * 3, rel=1e-4)


def test_drawn_rivals_stand_for_all_terms():
    density, values, totals = np.array([50, 1, 0, 3, 2, 9, 1, 1.0]), np.arange(8.0), []
    for offset in (np.arange(2000) + 0.5) / 2000:
        drawn, log_weights = np.zeros(4, np.int64), np.full(4, -np.inf, np.float32)
        _draw(density.astype(np.float32), density.sum(), offset, drawn, log_weights)
        totals.append(values[drawn] @ np.exp(log_weights))
    assert np.mean(totals) == pytest.approx(values[density > 0].sum(), rel=0.02)


def test_held_out_facts_that_follow_a_rule_rank_first():
    """A tree of 120 people: relation 0 is parent, 1 its inverse, and 2 grandparent."""
    people = np.arange(1, 120)
    parent, grandchildren = np.stack([(people - 1) // 2, 0 * people, people], 1), people[2:]
    grandparent = np.stack([((grandchildren - 1) // 2 - 1) // 2, 0 * grandchildren + 2, grandchildren], 1)
    facts = np.random.default_rng(0).permutation(np.concatenate([parent, parent[:, ::-1] + [0, 1, 0], grandparent]))
    trained = train_graph(Graph.from_facts(Terms(map(str, range(120))), Terms("abc"), facts[20:]))
    assert np.mean(1 / filtered_ranks(trained.typed.rule.score, facts[:20], facts, 120)) > 0.9


def test_six_facts_are_enough_to_infer_and_explain_a_seventh():
    facts = ["ann parent bob", "bob parent cy", "ann elder cy", "di parent eve", "eve parent fay", "cy likes fay"]
    graph = networkx.MultiDiGraph([(h, t, {"relation": r}) for h, r, t in map(str.split, facts)])
    (best,) = train_graph(graph).implied("di", top=1, new=True)
    assert (best.fact, best.known) == (("di", "elder", "fay"), False)
    assert best.why == (("di", "parent", "eve"), ("eve", "parent", "fay"))


def test_one_fact_trains():
    trained = train_graph(networkx.DiGraph([("a", "b", {"relation": "r"})]))
    assert np.isfinite(trained.score([("a", "r", "b"), ("b", "r", "a"), ("?", "r", "!")])).all()


def test_systems_without_relations_say_so(capsys):
    trained = train_graph("wildlife", config=GaeConfig(), run=RunOptions(steps=1))
    assert "drops the 4 relations" in capsys.readouterr().err
    with pytest.raises(SemcomError, match="has no relations"):
        trained.implied("owl", relation="eats")


def test_pairs_score_as_they_do_without_relations(wildlife):
    pairs = [("owl", "forest"), ("owl", "river"), ("owl", "nobody")]
    untyped = train_graph("wildlife", config=GraphMapConfig(relations=False))
    assert load_trained_graph(wildlife).score(pairs) == pytest.approx(untyped.score(pairs), abs=0.5)


INDICES = ["known", "common", "rules.starts", "rules.labels", "chains.starts", "chains.targets", "chains.labels"]


@pytest.mark.parametrize("name", [*INDICES, "rules.types", "rules.rates", "embedding.terms", "chains.shares"])
def test_damaged_facts_never_reach_compiled_code(wildlife, tmp_path, name):
    folder = shutil.copytree(wildlife, tmp_path / "copy")
    tensors, _ = load_tensors(folder / WEIGHTS)
    sound = tensors[f"facts.{name}"]
    for damaged in [sound[..., :-1], *([sound + 1000, torch.full_like(sound, -1)] if name in INDICES else [])]:
        save_tensors(folder / WEIGHTS, tensors | {f"facts.{name}": damaged})
        with pytest.raises(SemcomError, match="damaged"):
            load_trained_graph(folder)

import json
import shutil

import networkx
import numpy as np
import pytest
import torch

from semcom.errors import SemcomError
from semcom.graph.graphmap.structure import _shared_neighbours, _walk_chances
from semcom.graph.isac.learner import IsacLearner
from semcom.graph.options import SYSTEMS, GaeConfig, GraphMapConfig, GraphOptions, IsacConfig
from semcom.graph.reading.load import load_graph
from semcom.graph.scores import link_scores
from semcom.graph.splits import split_links
from semcom.graph.train import train_graph
from semcom.graph.trained import load_trained_graph
from semcom.link.channels.block_fading import AWGN
from semcom.link.simulation import simulate
from semcom.training import loop
from semcom.training.folder import CONFIG, LOG, RESUME, TERMS, WEIGHTS, load_tensors, save_tensors
from semcom.training.options import RunOptions


def test_walks_and_common_neighbours_match_dense_algebra():
    graph = load_graph(networkx.circular_ladder_graph(5))
    dense, pairs = graph.adjacency.toarray(), np.argwhere(np.ones((10, 10)))
    arrays = graph.adjacency.indptr, graph.adjacency.indices, pairs
    powers = [np.linalg.matrix_power(dense / 3, steps).ravel() / 3 for steps in range(2, 9)]
    assert _walk_chances(*arrays) == pytest.approx(np.stack(powers, 1), abs=1e-6)
    assert _shared_neighbours(*arrays)[:, 0].tolist() == (dense @ dense).ravel().tolist()


@pytest.mark.parametrize("kind", SYSTEMS)
def test_each_system_finds_held_out_links_in_planted_groups(kind):
    graph = load_graph(networkx.planted_partition_graph(12, 12, 0.7, 0.002, seed=0))
    split = split_links(graph, 0)
    config = IsacConfig(batch=128) if kind == "isac" else SYSTEMS[kind]()
    trained = train_graph(split.train, config=config, run=RunOptions(steps=100))
    assert link_scores(trained.rule.score, graph, split.test, 0)["auc"] > 0.9


def test_graph_map_uses_features_where_structure_says_nothing():
    """Pairs of twins: with their one link hidden, only their features tie them."""
    twins, generator = networkx.Graph([(2 * i, 2 * i + 1) for i in range(200)]), np.random.default_rng(0)
    vectors = generator.normal(size=(200, 16)).repeat(2, 0) + 0.2 * generator.normal(size=(400, 16))
    networkx.set_node_attributes(twins, dict(enumerate(vectors)), "features")
    graph = load_graph(twins)
    split = split_links(graph, 0)
    assert link_scores(train_graph(split.train).rule.score, graph, split.test, 0)["hits_at_10"] > 0.9


@pytest.mark.parametrize("kind", SYSTEMS)
@pytest.mark.parametrize("graph", [networkx.path_graph(2), networkx.complete_graph(4), networkx.star_graph(8)])
def test_degenerate_graphs_train_and_carry_messages(kind, graph):
    trained = train_graph(graph, config=SYSTEMS[kind](), run=RunOptions(steps=3))
    assert np.isfinite(trained.score([("0", "1"), ("0", "0"), ("0", "?"), ("?", "!")])).all()
    assert sum(chance for _, chance in trained.infer("0", top=100)) == pytest.approx(1)
    assert simulate(trained.system_on_bits(), ["0\t1\t0"], AWGN(), 40)[0].text == "0\t1\t0"


def test_an_unseen_term_scores_as_a_term_without_links():
    graph = networkx.les_miserables_graph()
    graph.add_node("alone")
    for config in SYSTEMS.values():
        trained = train_graph(graph, config=config(), run=RunOptions(steps=5))
        assert trained.score([("Javert", "alone")]) == pytest.approx(trained.score([("Javert", "unheard of")]))


@pytest.mark.parametrize("released_layout", [False, True])
def test_a_stopped_run_resumes_to_the_same_system(novel, tmp_path, monkeypatch, released_layout):
    settings = IsacConfig(batch=16), RunOptions(steps=12)
    whole = train_graph(novel, None, *settings)
    exchange, seen = IsacLearner._exchange, []

    def stopping(self, number, generator):
        seen.append(number)
        if len(seen) == 8:
            raise KeyboardInterrupt
        return exchange(self, number, generator)

    monkeypatch.setattr(IsacLearner, "_exchange", stopping)
    monkeypatch.setattr(loop, "_FIRST_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train_graph(novel, tmp_path, *settings)
    if released_layout:
        (tmp_path / "unfinished").mkdir()
        shutil.copy(tmp_path / CONFIG, tmp_path / "unfinished")
        shutil.move(tmp_path / RESUME, tmp_path / "unfinished")
    with pytest.raises(SemcomError, match="repeat its command"):
        load_trained_graph(tmp_path)
    with pytest.raises(SemcomError, match="differs in its settings"):
        train_graph(novel, tmp_path, IsacConfig(batch=8))
    train_graph(novel, tmp_path, *settings)
    assert seen == [*range(8), *range(7, 12)]
    assert np.array_equal(load_trained_graph(tmp_path).arrays["vectors"], whole.arrays["vectors"])
    assert {path.name for path in tmp_path.glob("[!.]*")} - {"unfinished"} == {CONFIG, TERMS, LOG, WEIGHTS}


def test_a_folder_of_the_users_own_is_left_alone(novel, tmp_path):
    (tmp_path / "unfinished").mkdir()
    (tmp_path / "unfinished" / "notes.txt").write_text("mine")
    train_graph(novel, tmp_path, GaeConfig(), RunOptions(steps=1, overwrite=True))
    assert (tmp_path / "unfinished" / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    "make", [lambda: IsacConfig(optimiser="SGD"), lambda: GraphMapConfig(pilots=1.5), lambda: GraphOptions(header=True)]
)
def test_a_misspelt_setting_is_refused(make):
    with pytest.raises(SemcomError, match="must be"):
        make()


DAMAGES = {
    "large": lambda tensor: tensor + 1000,
    "negative": lambda tensor: tensor - 1000,
    "zeroed": torch.zeros_like,
    "a zeroed end": lambda tensor: torch.cat([tensor[:-5], 0 * tensor[-5:]]),
    "flat or tall": lambda tensor: tensor.flatten() if tensor.ndim > 1 else tensor[:, None],
    "empty": lambda tensor: tensor[:0],
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["prior.targets", "prior.starts", "prior.first", "words", "links"])
def test_damaged_weights_never_reach_compiled_code(folders, tmp_path, name, damage):
    folder = shutil.copytree(folders["graph-map"], tmp_path / "copy")
    tensors, _ = load_tensors(folder / WEIGHTS)
    save_tensors(folder / WEIGHTS, tensors | {name: DAMAGES[damage](tensors[name])})
    with pytest.raises(SemcomError, match="damaged"):
        load_trained_graph(folder)


def test_names_from_another_graph_are_refused(folders, tmp_path):
    folder = shutil.copytree(folders["isac"], tmp_path / "copy")
    (folder / "terms.json").write_text(json.dumps({"names": ["a", "b"], "numbered": False}))
    with pytest.raises(SemcomError, match="do not belong together"):
        load_trained_graph(folder)

import networkx
import pytest

from semcom.graph.options import SYSTEMS
from semcom.graph.reading.load import load_graph
from semcom.graph.train import train_graph
from semcom.training.options import RunOptions


@pytest.fixture(scope="session")
def novel():
    """The 77 characters of Les Misérables."""
    return load_graph(networkx.les_miserables_graph())


@pytest.fixture(scope="session")
def folders(novel, tmp_path_factory):
    """A trained folder of each kind."""
    root = tmp_path_factory.mktemp("graphs")
    for kind, config in SYSTEMS.items():
        settings = config(batch=128) if kind == "isac" else config()
        train_graph(novel, root / kind, settings, RunOptions(steps=150))
    return {kind: root / kind for kind in SYSTEMS}


@pytest.fixture(scope="session")
def wildlife(tmp_path_factory):
    """A graph-map folder with relations."""
    train_graph("wildlife", folder := tmp_path_factory.mktemp("graphs") / "wildlife")
    return folder

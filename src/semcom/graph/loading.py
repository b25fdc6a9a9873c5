"""Loading a graph system by its folder's name."""

from semcom.graph.trained import load_trained_graph
from semcom.link.options import Family, Spec, SystemOptions
from semcom.link.system import System


def _load(spec: Spec, options: SystemOptions) -> System:
    trained = load_trained_graph(spec.folder)
    return trained.system_on_bits(inference=False) if "bits" in spec.variants else trained.system()


FAMILY = Family(_load, variants=frozenset({"bits"}))

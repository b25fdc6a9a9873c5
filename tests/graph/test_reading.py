import csv
import functools
import gzip
import hashlib
import http.server
import threading

import networkx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from semcom.errors import SemcomError
from semcom.graph import graph as graph_module
from semcom.graph.options import GraphOptions
from semcom.graph.reading import load
from semcom.graph.reading.load import load_graph

LINKS = [("007", "NA"), ("NA", "São Paulo"), ("São Paulo", "007"), ("007", "null")]


def named(graph):
    return {frozenset(graph.terms.names[end] for end in link) for link in graph.links}


def expected(links=LINKS):
    return set(map(frozenset, links))


def rows(form):
    return "".join(form.format(*link, i=i) + "\n" for i, link in enumerate(LINKS))


@pytest.fixture
def read(tmp_path):
    def read(text, name="links.txt", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_graph(tmp_path / name, GraphOptions(**options))

    return read


@pytest.mark.parametrize(
    "text",
    [
        rows("{}\t{}"),
        rows("{},{}"),
        rows("{}|{}"),
        rows('"{}" "{}"'),
        "# A comment\n# FromNodeId\tToNodeId\n" + rows("{}\t{}"),
        "FromNodeId\tToNodeId\n" + rows("{}\t{}"),
        "\ufeffSOURCE;TARGET;WEIGHT\r\n" + rows("{};{};1,5\r"),
        "Links, by year\n\n,,\nsource,target,weight\n" + rows("{},{},2\n,,"),
        "sep=;\nfrom;to\n" + rows("{};{}"),
        ",weight,target,source\n" + rows("{i},0.5,{1},{0}"),
        '"source" , "target"\n' + rows('"{}" , "{}"'),
        "Person A,Person B\n" + rows("{},{}"),
        "drug,disease,dose\n" + rows("{},{},5"),
        "head\trelation\ttail\n" + rows("{}\tis near\t{}"),
        rows("{}\tis near\t{}"),
        rows("{},{},friend"),
        rows("{i},{0},{1}"),
        "source,target,note\n" + rows('{},{},"two\n# lines"'),
        ("source,target\n" + rows("{},{}")) * 2,
    ],
)
def test_tables_as_people_save_them_give_the_same_graph(read, text):
    graph = read(text)
    assert named(graph) == expected()
    assert graph.terms.names == ["007", "NA", "São Paulo", "null"]


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("a b\n1  2\n2   3\n", [("1", "2"), ("2", "3")]),
        ("1 2\n3 4 0.5\n4 5 {'weight': 1, 'x': 2}\n", [("1", "2"), ("3", "4"), ("4", "5")]),
        ("1\t2\n2 3\n3\t4\n", [("1", "2"), ("2", "3"), ("3", "4")]),
        ("My own graph\n1 2\n2 3\n", [("1", "2"), ("2", "3")]),
        ("node1,node2\nnode3,node4\n", [("node1", "node2"), ("node3", "node4")]),
        ("#a\t#b\n#b\t#c\n", [("#a", "#b"), ("#b", "#c")]),
        ('"Al" Y\tb\nb\tc, d\n', [('"Al" Y', "b"), ("b", "c, d")]),
    ],
)
def test_rows_that_look_odd_are_still_links(read, text, links):
    assert named(read(text)) == expected(links)


def test_a_row_that_may_be_a_header_is_asked_about(read):
    text = "drug,disease\n" + rows("{},{}")
    with pytest.raises(SemcomError, match=r"line 1: cannot tell .* --header yes or --header no"):
        read(text)
    assert named(read(text, header="yes")) == expected()
    assert named(read(text, header="no")) == expected([*LINKS, ("drug", "disease")])
    assert named(read(text, columns=("Drug", "disease"))) == expected()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no links"),
        ("source,target\n", "holds no link"),
        ("a\nb\nc\n", "line 1: needs two terms"),
        ("a,b\nb,c\nc\n", "line 3: column 2 is empty"),
        ("a,a\n", "no link between two different terms"),
        ('a,b\nb,"c\nc,a\n', "line 2: a quoted cell"),
        ("a b\nb New York\nb c\n", "line 2: has 3 words"),
        ("a,likes,x\na,hates,y\n", r"--columns.*\[1\] a \[2\] likes \[3\] x"),
        ("source,target\nsource,a\n", "--header"),
        (b"a,b\nb,\xe9\n", "line 2: not utf-8"),
    ],
)
def test_bad_tables_name_the_file_and_the_cause(read, text, message):
    with pytest.raises(SemcomError, match=f"links.txt.*{message}"):
        read(text)


def test_repeats_are_counted(read):
    graph = read("a,b\na,b\nb,a\nb,c\nd,d\n")
    assert (len(graph), len(graph.links)) == (4, 2)
    assert (graph.duplicates, graph.reversed_pairs, graph.self_loops) == (1, 1, 1)


NAMES = st.text(st.sampled_from('ab0 ,;"é猫=-'), min_size=1, max_size=5).map(lambda name: f"x{name}y")


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(NAMES, NAMES).filter(lambda pair: pair[0] != pair[1]), min_size=1), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, links, separator):
    path = tmp_path_factory.mktemp("csv") / "links.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("source", "target"), *links])
    assert named(load_graph(path)) == expected(links)


@pytest.mark.parametrize("name", ["g.graphml", "g.graphml.gz", "g.gml", "g.GML.gz"])
def test_markup_formats(tmp_path, name):
    write = networkx.write_graphml if "graphml" in name else networkx.write_gml
    write(networkx.MultiDiGraph([*LINKS, LINKS[0], LINKS[1][::-1]]), tmp_path / name)
    graph = load_graph(tmp_path / name)
    assert named(graph) == expected()
    assert (graph.duplicates, graph.reversed_pairs) == (1, 1)


def test_gml_from_an_editor_may_hold_accents_and_repeats(read):
    nodes = 'node [ id 0 label "é" ] node [ id 1 label "b" ]'
    graph = read(f"\ufeffgraph\n[\n{nodes}\n{'edge [ source 0 target 1 ] ' * 2}]", "g.gml")
    assert named(graph) == expected([("é", "b")])


@pytest.mark.parametrize("name", ["g.graphml", "g.gml", "g.npz", "g.csv.gz", "g.xlsx"])
def test_damaged_files_are_named(read, name):
    with pytest.raises(SemcomError, match=name):
        read("<graph [ nonsense", name)


def test_gzip(read):
    assert named(read(gzip.compress(rows("{}\t{}").encode()), "links.txt.gz")) == expected()


class Trap:
    def __reduce__(self):
        return pytest.fail, ("an array was unpickled",)


@pytest.mark.parametrize("infix", ["_matrix.", "_"])
def test_both_npz_layouts_without_unpickling(tmp_path, infix):
    matrices = {"adj": sparse.csr_array(np.eye(3, k=1)), "attr": sparse.csr_array(np.arange(6.0).reshape(3, 2))}
    parts = ("data", "indices", "indptr", "shape")
    arrays = {f"{stem}{infix}{part}": getattr(matrix, part) for stem, matrix in matrices.items() for part in parts}
    np.savez(tmp_path / "g.npz", node_names=np.array([Trap()] * 3), **arrays)
    graph = load_graph(tmp_path / "g.npz")
    assert named(graph) == expected([("0", "1"), ("1", "2")])
    assert graph.features.toarray().tolist() == [[0, 1], [2, 3], [4, 5]]

    np.savez(tmp_path / "g.npz", node_names=["a\n", "b\n", "c\n"], **arrays)
    terms = load_graph(tmp_path / "g.npz").terms
    assert terms.find("c") == terms.find("2") == 2

    np.savez(tmp_path / "g.npz", **arrays | {f"adj{infix}indices": np.array([1, 9])})
    with pytest.raises(SemcomError, match="not a readable npz graph"):
        load_graph(tmp_path / "g.npz")


def test_networkx_nodes_keep_their_features_and_need_distinct_names():
    graph = networkx.Graph([("b", "a")])
    networkx.set_node_attributes(graph, {"a": [1, 0], "b": [0, 2]}, "features")
    assert load_graph(graph).features.toarray().tolist() == [[1, 0], [0, 2]]
    with pytest.raises(SemcomError, match="2 nodes are named '1'"):
        load_graph(networkx.Graph([(1, "1")]))


def test_a_graph_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(graph_module, "MAX_TERMS", 3)
    with pytest.raises(SemcomError, match="over 3 terms"):
        read(rows("{},{}"))


def test_downloads_are_checked(tmp_path, monkeypatch):
    content = gzip.compress(rows("{}\t{}").encode())
    (tmp_path / "g.txt.gz").write_bytes(content)
    monkeypatch.setenv("SEMCOM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        good = load.Public(f"http://127.0.0.1:{server.server_port}/g.txt.gz", hashlib.sha256(content).hexdigest(), 4, 4)
        try:
            for public, message in [(good._replace(sha256="0" * 64), "SHA-256"), (good._replace(links=5), "delete it")]:
                monkeypatch.setitem(load.PUBLIC, "ca-grqc", public)
                with pytest.raises(SemcomError, match=message):
                    load_graph("ca-grqc")
        finally:
            server.shutdown()
    monkeypatch.setitem(load.PUBLIC, "ca-grqc", good)
    assert named(load_graph("ca-grqc")) == expected()


@pytest.mark.parametrize(
    ("name", "terms", "links"),
    [("CA-GrQc.txt", 5242, 14_484), ("cora_ml.npz", 2995, 8158), ("CA-HepPh.txt.gz", 12_008, 118_489)],
)
def test_public_graphs_have_their_published_sizes(shared_data, name, terms, links):
    graph = load_graph(shared_data / "graphs" / name)
    assert (len(graph), len(graph.links)) == (terms, links)


def test_relations_of_real_triples_are_not_terms(shared_data):
    graph = load_graph(shared_data / "graphs/umls/train.txt")
    assert (len(graph), len(graph.relations), len(graph.facts), graph.duplicates) == (135, 46, 5216, 0)
    graph = load_graph(shared_data / "graphs/wn18rr/valid.txt.xz")
    assert (len(graph.relations), len(graph.facts) + graph.self_loops) == (11, 3034)

"""A file is read as what it is, or refused by cause."""

from pathlib import Path

import networkx
import numpy as np
import pytest
import scipy.io
from scipy import sparse

from semcom.errors import SemcomError
from semcom.graph.options import GraphOptions
from semcom.graph.reading.load import load_graph

CASES = Path(__file__).parents[1] / "cases"
CLUB = networkx.karate_club_graph()
FACTS = [("oak", "is_a", "tree"), ("tree", "part_of", "forest"), ("owl", "lives_in", "oak"), ("owl", "likes", "oak")]


def links(graph):
    return {frozenset(graph.terms.names[end] for end in link) for link in graph.links}


def pairs(edges, offset=0):
    return {frozenset(str(end + offset) for end in edge) for edge in edges}


def facts(graph):
    return {(graph.terms.names[h], graph.relations.names[r], graph.terms.names[t]) for h, r, t in graph.facts}


@pytest.fixture
def read(tmp_path):
    def read(text, name="links.txt", **options):
        (tmp_path / name).write_text(text)
        return load_graph(tmp_path / name, GraphOptions(**options))

    return read


def test_the_cases_that_can_be_read():
    club, triples, mail = (load_graph(CASES / name) for name in ("club.adjlist", "triples.txt", "mail.csv"))
    assert (len(club), len(club.links)) == (6, 9)
    assert (len(triples), len(triples.links), len(triples.relations)) == (5, 5, 3)
    assert ("00000101", "_kind_of", "00000202") in facts(triples)
    assert {"user36", "user4"} in links(mail) and all(name.startswith("user") for name in mail.terms.names)


def test_the_cases_that_are_asked_about():
    with pytest.raises(SemcomError, match="like a matrix; pass --format matrix"):
        load_graph(CASES / "survey.csv")
    assert links(load_graph(CASES / "survey.csv", GraphOptions(format="matrix"))) == pairs(
        networkx.cycle_graph(5).edges
    )
    with pytest.raises(SemcomError, match=r"with --columns, .* \[3\] /c/en/oak \[4\] /c/en/tree"):
        load_graph(CASES / "edges.csv")
    graph = load_graph(CASES / "edges.csv", GraphOptions(columns=("3", "4"), relation="2"))
    assert len(graph.facts) == 6 and ("/c/en/oak", "/r/IsA", "/c/en/tree") in facts(graph)


@pytest.mark.parametrize("own_ending", [True, False])
@pytest.mark.parametrize(
    ("ending", "write"),
    [
        ("adjlist", networkx.write_adjlist),
        ("adjlist", networkx.write_multiline_adjlist),
        ("net", networkx.write_pajek),
        ("gexf", networkx.write_gexf),
        ("graphml", networkx.write_graphml),
        ("gml", networkx.write_gml),
        ("edgelist", networkx.write_edgelist),
        ("edgelist", networkx.write_weighted_edgelist),
    ],
)
def test_what_networkx_writes_is_read_by_its_name_or_its_content(tmp_path, ending, write, own_ending):
    write(CLUB, path := tmp_path / f"club.{ending if own_ending else 'txt'}")
    assert links(load_graph(path)) == pairs(CLUB.edges)


def test_what_scipy_writes(tmp_path):
    matrix = networkx.to_scipy_sparse_array(CLUB)
    scipy.io.mmwrite(tmp_path / "g.mtx", matrix)
    sparse.save_npz(tmp_path / "g.npz", matrix)
    np.savetxt(tmp_path / "g.txt", matrix.toarray())
    assert links(load_graph(tmp_path / "g.mtx")) == pairs(CLUB.edges, offset=1)
    assert links(load_graph(tmp_path / "g.npz")) == pairs(CLUB.edges)
    assert links(load_graph(tmp_path / "g.txt", GraphOptions(format="matrix"))) == pairs(CLUB.edges)


@pytest.mark.parametrize("text", [",a,b,c\na,0,2,0\nb,2,0,1\nc,0,1,0\n", "a,b,c\n0,2,0\n2,0,1\n0,1,0\n"])
def test_a_matrix_with_names(read, text):
    with pytest.raises(SemcomError, match="like a matrix"):
        read(text)
    assert links(read(text, format="matrix")) == {frozenset("ab"), frozenset("bc")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 3 4\n2 1\n3 1 4\n4 1 3\n5 1\n", "like an adjacency list"),
        ("1 2 5\n2 1 3\n3 2 4\n4 3 5\n5 4 1\n", "which two columns"),
        ("0 0 1\n1 1 2\n2 0 3\n3 1 4\n4 0 5\n", "which two columns"),
        ("# Adjacency list\na b\nb c\n", "a comment says"),
        ("% bip unweighted\n1 1\n1 2\n2 1\n", "bipartite"),
        ("4 3\n1 2\n2 3\n3 4\n", "counts the terms and links"),
        ("name,age\nAl,30\nBo,41\nCy,25\n", "pairs names with numbers"),
        ("n,day,x,y\n1,2020-01-05,al,bo\n2,2020-01-06,bo,cy\n", "which two columns"),
        ("drug,disease\n" + "".join(f"{a},{b}\n" for a in "abcdef" for b in "uvwxyz"), "a header or a link"),
        ("digraph G {\na -> b;\nb -> c;\n}\n", "Graphviz"),
        ('{"nodes": [], "links": []}\n', "JSON"),
        ("c A graph\np edge 3 2\ne 1 2\ne 2 3\n", "DIMACS"),
        ('*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n*Arcslist\n1 2 3\n', "Arcslist"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 3\n", "2 by 3"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 3\n", "not valid Matrix Market"),
    ],
)
def test_a_file_that_may_be_no_edge_list_is_not_read_as_one(read, text, message):
    with pytest.raises(SemcomError, match=f"links.txt.*{message}"):
        read(text)


def test_whole_numbers_are_one_term_however_they_are_written(read):
    graph = read("1,2.0\n2,3.0\n3,1.000e+00\n")
    assert graph.terms.names == ["1", "2", "3"] and graph.terms.find("2.0") == 1
    assert read("2,2.0\n2.0,2.1\n").terms.names == ["2", "2.0", "2.1"]


@pytest.mark.parametrize("gap", [" ", "\xa0"])
def test_a_huge_cell_of_spaces_is_one_name(read, gap):
    """Patterns that backtrack would take minutes on this."""
    assert len(read(f"x{' ' * 120_000}y{gap}z,b\nb,c\n")) == 3


@pytest.mark.parametrize(
    ("header", "form", "options"),
    [
        ("", "{0}\t{1}\t{2}", {}),
        ("", "{0} {1} {2} 0.9", {}),
        ("Subject;Verb;Object\n", "{0};{1};{2}", {}),
        ("source,target,weight,Relation\n", "{0},{2},1,{1}", {}),
        ("", "{0},{2},{1}", {"relation": "3"}),
        ("x,y,how\n", "{0},{2},{1}", {"columns": ("x", "y"), "relation": "how"}),
    ],
)
def test_tables_keep_their_relations(read, header, form, options):
    graph = read(header + "".join(form.format(*fact) + "\n" for fact in FACTS), **options)
    assert facts(graph) == set(FACTS)
    assert (len(graph.links), graph.duplicates) == (3, 0)


def test_edges_keep_their_relations(tmp_path):
    graph = networkx.MultiDiGraph([(head, tail, {"relation": relation}) for head, relation, tail in FACTS])
    graph.add_edge("owl", "forest")
    networkx.write_graphml(graph, tmp_path / "g.graphml")
    for found in (load_graph(graph), load_graph(tmp_path / "g.graphml")):
        assert facts(found) == set(FACTS) and len(found.links) == 4
    married = load_graph(networkx.Graph([("a", "b", {"how": "wed"})]), GraphOptions(relation="how"))
    assert facts(married) == {("a", "wed", "b"), ("b", "wed", "a")}


def test_holding_out_a_link_takes_its_facts_too(read):
    graph = read("".join("\t".join(fact) + "\n" for fact in FACTS))
    kept = graph.keeping(graph.links[(graph.links != graph.terms.find("owl")).all(1)])
    assert facts(kept) == set(FACTS[:2])


def test_a_setting_that_does_not_apply_is_refused():
    with pytest.raises(SemcomError, match="--columns does not apply"):
        load_graph(CASES / "club.adjlist", GraphOptions(columns=("1", "2")))

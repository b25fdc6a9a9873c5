import re
from itertools import pairwise

import networkx
from playwright.sync_api import expect

import semcom
from semcom.web.graph_view import GraphCrossing, graph_view


def test_a_message_is_a_chain_of_the_graphs_facts(tab, address):
    graph = semcom.load_graph("wildlife")
    facts = {(graph.terms.names[h], graph.relations.names[r], graph.terms.names[t]) for h, r, t in graph.facts}
    tab.open(address, "graph", snr=24)
    messages = set()
    for _ in range(3):
        terms, relations = (tab.find(f".sent {part} bdi").all_inner_texts() for part in (".term", ".relation"))
        for (first, second), (relation, arrow) in zip(pairwise(terms), map(str.split, relations), strict=True):
            assert ((first, relation, second) if arrow == "↓" else (second, relation, first)) in facts
        expect(tab.find(".decoded .step.linked")).to_have_count(len(terms) - 1)
        for item in tab.find(".inferred li").all():
            head, relation, tail = item.locator(".fact").inner_text().split()
            assert (head in terms) != (tail in terms)
            assert ((head, relation, tail) in facts) == (item.locator(".chance").inner_text() == "known")
        expect(tab.find(".inferred .why").first).to_contain_text("since")
        expect(tab.press("New fade").find(".sent .term")).to_have_text(terms)
        messages.add(tuple(terms))
        tab.press("New message")
    assert len(messages) > 1


def test_a_term_may_have_spaces_around_it_or_be_half_typed(tab, address):
    tab.open(address, "graph", term="heron ", snr=24)
    expect(tab.find(".summary")).to_contain_text("0 wrong bit by bit, and 0 wrong after")
    expect(tab.set("term", "kingf").alert).to_contain_text("did you mean 'kingfisher'")
    expect(tab.find(".stale .sent .term").first).to_have_text("heron")
    expect(tab.set("term", "kingfisher").find(".stale")).to_have_count(0)


def test_every_name_can_be_found_and_read(tab, serving, universities, bpsk):
    graph, trained = universities
    last = trained.terms.names[-1]
    with serving([bpsk]) as address:
        tab.page.set_viewport_size({"width": 360, "height": 640})
        expect(tab.open(address, "graph", term="vallée").find(".matches")).to_have_text(re.compile("2,100.*50 are"))
        tab.set("term", last[-11:].upper())
        assert last in tab.find("datalist option").evaluate_all("options => options.map(option => option.value)")
        tab.set("term", last).set("snr", -6)
        terms = tab.find(".arrived .term bdi").all_inner_texts()
        assert tab.find(".sent .term").first.inner_text() == last and tab.find(".arrived .wrong").count()
        drawn = tab.find(".arrived .step").evaluate_all("steps => steps.map(step => step.matches('.linked'))")
        assert drawn == [graph.has_edge(*pair) for pair in pairwise(terms)]
        assert tab.find(".term").evaluate_all("terms => terms.every(term => term.scrollWidth <= term.clientWidth)")


def test_only_links_that_exist_are_walked_and_no_sent_term_is_inferred(universities):
    graph, trained = universities
    for seed, term in enumerate(trained.terms.names[:30]):
        shown = graph_view(trained, GraphCrossing(term=term, message=seed, channel="awgn", snr=0, fade=seed))
        sent = [each["text"] for each in shown["sent"]["terms"]]
        assert len(sent) > 1 and networkx.is_simple_path(graph, sent)
        assert all(step["linked"] for step in shown["sent"]["steps"])
        assert not {fact["names"][0] for fact in shown["meaning"]["facts"]} & set(sent)


def test_a_system_that_keeps_no_graph_claims_no_link():
    trained = semcom.train_graph(
        networkx.karate_club_graph(), config=semcom.IsacConfig(), run=semcom.RunOptions(steps=2)
    )
    shown = graph_view(trained, GraphCrossing(term="0", message=0, channel="awgn", snr=20, fade=0))
    assert [step["linked"] for step in shown["sent"]["steps"]] == [None] * 3

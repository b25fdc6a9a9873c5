"""Inference from received lines, its commands, and its scores."""

import json

import networkx
import pytest

from semcom.errors import SemcomError
from semcom.evaluation.results import read_results
from semcom.graph.implicit_scores import ImplicitTask
from semcom.graph.trained import load_trained_graph
from semcom.link.system import Decoded
from semcom.text.scores import TextScores

LINE = "Otters met a badger"


@pytest.fixture(scope="module")
def trained(wildlife):
    return load_trained_graph(wildlife)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("answer", "terms"),
    [
        (LINE, ("otter", "badger")),
        (Decoded(LINE, 0.4, (0.99, 0.99, 0.99, 0.4)), ("otter",)),
        (Decoded(LINE, 0.99, (0.5, 1, 1, 1), verified=True), ("otter", "badger")),
        (Decoded(LINE, 0.4), ()),
        (Decoded(LINE, 0.99, (1, 1, 1, 1), verified=False), ()),
        (Decoded.lost(), ()),
        ("Nothing of note", ()),
    ],
)
def test_nothing_is_inferred_from_what_is_doubted(trained, answer, terms):
    meaning = trained.interpret(answer, top=4)
    assert meaning.terms == terms
    assert len(meaning.implicit) == 4 * bool(terms)
    assert all({each.fact[0], each.fact[2]} & set(terms) for each in meaning.implicit)


def test_the_relation_between_two_named_terms_comes_first_unless_it_was_stated(trained):
    assert str(trained.interpret("The owl saw mice").implicit[0]) == "owl eats mouse"
    meaning = trained.interpret("owl\teats\tmouse", top=100, carries="terms")
    assert meaning.terms == ("owl", "mouse") and "owl eats mouse" not in map(str, meaning.implicit)


def test_infer_gives_relations_and_reasons(cli, wildlife):
    rows = [line.split("\t") for line in cli("graph", "infer", str(wildlife), "otter", "--top", "6").out.splitlines()]
    assert [row[4] == "known" for row in rows] == [True] * 5 + [False]
    assert len({row[2] for row in rows}) == 6
    asked = ("graph", "infer", str(wildlife), "otter", "--relation", "lives_in", "--json")
    best = json.loads(cli(*asked).out)["implicit"][0]
    assert (best["fact"], best["known"]) == (["otter", "lives_in", "river"], False)
    known = cli("graph", "read", "wildlife", "--facts").out.splitlines()
    assert best["why"] and all("\t".join(fact) in known for fact in best["why"])
    assert "did you mean 'eats'" in cli("graph", "infer", str(wildlife), "otter", "--relation", "eat").err


def test_score_takes_triples_in_their_direction(cli, wildlife, folders, tmp_path):
    rows = [
        "Head\tRelation\tTail",
        "owl\teats\tmouse",
        "pike\thas\tgill",
        "gill\thas\tpike",
        "pike\teats\tgill",
        "x\thas\tfur",
    ]
    (tmp_path / "facts").write_text("\r\n".join(rows), newline="")
    result = cli("graph", "score", str(wildlife), "facts")
    known, missing, *false = map(float, result.out.splitlines())
    assert known > missing > max(false) and "1 of 6 terms were never seen" in result.err
    assert "has no relations" in cli("graph", "score", str(folders["isac"]), "facts").err
    (tmp_path / "facts").write_text("owl\teats\tmouse\nowl\thunts\tmouse\n")
    assert "line 2: holds 'hunts', which is not a relation" in cli("graph", "score", str(wildlife), "facts").err


def test_implicit_scores_count_terms_and_their_symbols(trained):
    held_out = [
        ("otter", "river", "lives_in"),
        ("otter", "clover", "eats"),
        ("otter", "eel", "eats"),
    ]  # The last is known.
    task = ImplicitTask(trained, networkx.DiGraph([(h, t, {"relation": r}) for h, t, r in held_out]), top=1)
    scores = task.scores(TextScores)()
    scores.add_answers(
        ["An otter"] * 4, [Decoded("An otter"), Decoded("A pike"), Decoded("An otter", 0.2), Decoded.lost()]
    )
    found = {name: estimate.value for name, estimate in scores.estimates().items()}
    assert (found["implicit_precision"], found["implicit_recall"]) == pytest.approx((1 / 2, 1 / 8))
    assert (found["implicit_symbols"], found["saved_symbols"], found["exact"]) == pytest.approx((2 * 5, 5 / 4, 1 / 2))
    with pytest.raises(SemcomError, match="holds no fact"):
        ImplicitTask(trained, "wildlife")


def test_text_crosses_a_recording_and_is_scored_with_what_it_implies(cli, wildlife, tmp_path):
    (tmp_path / "lines").write_text("We saw two otters.\nWe saw nothing.\n")
    graph = ("--graph", str(wildlife), "--infer", "1")
    cli("send", "lines", "-o", "sent")
    shown = cli("receive", "sent", *graph, "--new").out
    assert shown == "We saw two otters.\t\totter\t\totter lives_in river\nWe saw nothing.\n"
    first, second = map(json.loads, cli("receive", "sent", *graph, "--json").out.splitlines())
    assert (first["terms"], first["implicit"][0]["known"], second["implicit"]) == (["otter"], True, [])
    assert "--infer needs --graph" in cli("receive", "sent", "--infer", "1").err

    (tmp_path / "true.csv").write_text("head,relation,tail\notter,lives_in,river\n")
    sweep = ("--data", "lines", "--channel", "awgn", "--snr", "-20", "20", "--held-out", "true.csv", "-o", "r.json")
    cli("eval", *sweep, *graph)
    assert [row.scores["implicit_recall"].value for row in read_results("r.json")] == [0, 1]

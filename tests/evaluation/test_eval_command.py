"""`semcom eval` and `semcom plot`."""

import csv
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import semcom
from semcom.systems import trained_folder

TESTS = Path(__file__).parents[1]
QUICK = ("eval", "--data", "in.txt", "--channel", "awgn", "--snr", 30)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch, sentences):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(TESTS.parent / "examples")])
    Path("in.txt").write_text("\n".join(["=ships at noon", *sentences[:5]]))


def test_no_output_replaces_an_input(refused):
    shutil.copy(TESTS / "stored" / "v1" / "results.json", "old.json")
    shutil.copytree(trained_folder("deepsc"), "model")
    Path("split").mkdir()
    for name in ("split/train.csv", "split/test.csv", "examples.csv"):
        Path(name).write_text("body\nships at noon")
    os.link("in.txt", "link.csv")
    os.link("old.json", "link.png")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for arguments in [
        (*QUICK, "-o", "link.csv"),
        (*QUICK, "--per-message", "link.csv"),
        (*QUICK, "--system", "model", "-o", "model/../model/config.json"),
        (*QUICK, "--figure", "f.png", "--beside", "old.json", "-o", "old.json"),
        (*QUICK, "--examples", "examples.csv", "--differences", "examples.csv"),
        ("eval", "--data", "split", "--column", "body", "-o", "split/test.csv"),
        ("plot", "old.json", "-o", "link"),
    ]:
        assert "would overwrite an input" in refused(*arguments)
    assert "same name" in refused(*QUICK, "-o", "r.csv", "--per-message", "./r.csv")
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--walks", 5], "--walks is for graph systems"),
        (["--columns", "a", "b"], "--columns is for graph systems"),
        (["--rician-k", 4], "--rician-k is not a setting of awgn"),
        (["--effort", 2], "no setting effort"),
        (["--symbols-per-word", 6], "no setting symbols_per_word"),
        (["--split-seed", 3], "needs the split valid or test"),
        (["--energy", 9], "either --snr or --energy"),
        (["--rounds", 2], "sends no check"),
        (["--pool"], "several seeds"),
        (["--differences", "d.csv"], "two systems"),
        (["--score", "bleu2"], "module:function"),
        (["--language", "English"], "ISO 639"),
    ],
)
def test_an_option_that_would_not_be_obeyed_is_refused(refused, arguments, cause):
    assert cause in refused(*QUICK, "--system", "own_system:system", *arguments)


def test_messages_differences_seeds_and_an_own_score(cli):
    Path("my_scores.py").write_text("def length(sent, received):\n    return len(received)\n")
    systems = ("--system", "own_system:system", "own_system:system", "--score", "my_scores:length")
    files = ("-o", "r.json", "--per-message", "each.csv", "--differences", "d.json")
    assert cli(*QUICK, *systems, *files, "--seed", 0, 1).code == 0
    rows = semcom.read_results("r.json")
    assert [(row.system, row.seed) for row in rows] == [(f"bpsk #{n}", seed) for seed in (0, 1) for n in (1, 2)]
    each = list(csv.DictReader(Path("each.csv").read_text().splitlines()))
    assert len(each) == 24 and (each[0]["sent"], each[0]["length"]) == ("'=ships at noon", "14.0")
    assert [row.scores["length"].value for row in semcom.read_results("d.json")] == [0, 0]
    assert cli(*QUICK, "--system", "own_system:system", "--seed", 0, 1, 2, "--pool").out.count("18 (3 runs)") == 1


def test_rounds_over_rates_with_a_verified_system(cli):
    options = ("--system", "lm-exact", "--symbols-per-word", 8, 16, "--rounds", 2, "--figure", "f.svg")
    assert cli(*QUICK, *options, "-o", "r.csv").code == 0
    low, high = semcom.read_results("r.csv")
    assert (low.system, low.max_rounds, low.scores["delivered"].value, low.scores["rounds"].value) == (
        "lm-exact @8",
        2,
        1,
        1,
    )
    assert low.scores["throughput"].value == pytest.approx(1 / low.symbols_per_word, rel=1e-4)
    assert high.symbols_per_word > 1.5 * low.symbols_per_word and "Symbols a word" in Path("f.svg").read_text()


def test_the_benchmark_says_that_it_has_no_checksum(cli):
    assert "without the checksum" in cli(*QUICK, "--limit", 1).err
    assert "checksum" not in cli(*QUICK, "--limit", 1, "--rounds", 2).err


def test_equal_energy_with_its_outage_limit(cli):
    cli("eval", "--data", "in.txt", "--system", "own_system:system", "--energy", 20, "--outage", 6, "-o", "r.json")
    assert [row["energy_db"] for row in json.loads(Path("r.json").read_text())["rows"]] == [20, 20]


def test_chinese_is_scored_by_characters(cli):
    cli("eval", "--data", TESTS / "cases" / "chinese.txt", *QUICK[3:], "--system", "own_system:system", "-o", "r.json")
    (row,) = semcom.read_results("r.json")
    assert row.scores["bleu4"].value == 1
    assert row.symbols_per_word == pytest.approx(24 + 4 / 56, abs=0.01)  # Three bytes a character, and a pilot a line.


def test_stored_results_with_every_column_open():
    (row,) = semcom.read_results(TESTS / "stored" / "evaluation-1" / "results.csv")
    assert [row] == semcom.read_results(TESTS / "stored" / "evaluation-1" / "results.json")
    assert (row.max_rounds, row.runs, row.training_lines, row.codebook, row.papr_db) == (3, 2, 0, "007", 1.5)


def test_implicit_terms_are_scored_on_held_out_links(cli, refused):
    Path("in.txt").write_text("News of the Pazzi arrived")
    Path("held.csv").write_text("source,target\nPazzi,Medici\n")
    graph = ("--system", "own_system:system", "--graph", TESTS / "stored" / "v1" / "graph-map", "--infer", 13)
    assert cli(*QUICK, *graph, "--held-out", "held.csv", "-o", "r.json").code == 0
    scores = semcom.read_results("r.json")[0].scores  # Pazzi lacks a link to 13 families, so all of them are inferred.
    assert (scores["implicit_recall"].value, scores["implicit_precision"].value) == pytest.approx((1, 1 / 13), abs=1e-6)
    assert "would overwrite" in refused(*QUICK, *graph, "--held-out", "held.csv", "-o", "held.csv")
    assert "needed together" in refused(*QUICK, *graph)

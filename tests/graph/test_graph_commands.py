import json
import subprocess
import sys

import networkx
import pytest

from semcom.evaluation.results import read_results

MESSAGES = ["Valjean\tJavert\tFantine\tValjean\tCosette", "Marius\tEponine"]


@pytest.fixture
def system(folders):
    return str(folders["graph-map"])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_train_counts_what_it_drops_and_keeps_a_trained_folder(cli, tmp_path):
    (tmp_path / "g.csv").write_text("from,to\na,b\nb,a\nb,c\nc,c\n")
    command = ("train", "isac", "--data", "g.csv", "-o", "out", "--minutes", "1", "--steps", "2", "--seed", "3")
    first = cli(*command)
    assert "3 terms, 2 links; dropped 0 duplicates, 1 reversed pairs and 1 self-loops" in first.err
    assert "traffic: 4,096 symbols" in first.err
    assert "--overwrite" in cli(*command).err
    assert cli("graph", "read", "g.csv").out == "a\tb\nb\tc\n"


def test_bad_data_leaves_no_folder(cli, tmp_path):
    (tmp_path / "g.csv").write_text("a,b\nb\nb,c\n")
    result = cli("train", "graph-map", "--data", "g.csv", "-o", "out")
    assert result.code and "g.csv, line 2" in result.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("kind", ["graph-map", "isac", "gae", "vgae"])
def test_score_prints_a_number_a_pair_and_counts_unseen_terms(cli, folders, tmp_path, kind):
    pairs = '\ufeffEnjolras\t"Bossuet"\r\n\r\nEnjolras\tNapoleon\r\nHamlet\tJavert\r\n'
    (tmp_path / "pairs").write_text(pairs, encoding="utf-8", newline="")
    result = cli("graph", "score", str(folders[kind]), "pairs")
    linked, unlinked, _ = map(float, result.out.splitlines())
    assert linked > unlinked
    assert "1 of 5 terms were never seen" in result.err


def test_score_skips_a_header(cli, system, tmp_path):
    (tmp_path / "clean").write_text("Marius\tCosette\n")
    (tmp_path / "headed").write_text("Source\tTarget\nMarius\tCosette\n")
    assert cli("graph", "score", system, "headed").out == cli("graph", "score", system, "clean").out != ""


def test_score_prints_nothing_for_a_bad_file(cli, system, tmp_path):
    (tmp_path / "pairs").write_text("Marius\tCosette\nMarius,Cosette\n")
    result = cli("graph", "score", system, "pairs")
    assert (result.code, result.out) == (1, "")
    assert "pairs, line 2: needs two terms" in result.err


def test_infer_ranks_neighbours_first_and_can_leave_them_out(cli, system):
    neighbours = set(networkx.les_miserables_graph()["Myriel"])
    rows = [line.split("\t") for line in cli("graph", "infer", system, "Myriel").out.splitlines()]
    assert {name for _, name, _ in rows} == neighbours
    new = json.loads(cli("graph", "infer", system, "Myriel", "--new", "--json").out)["implicit"]
    chances = [each["probability"] for each in new]
    assert chances == sorted(chances, reverse=True)
    assert len(new) == 10 and not neighbours & {each["term"] for each in new}
    result = cli("graph", "infer", system, "Myriel", "javer")
    assert (result.code, result.out) == (1, "")
    assert "did you mean 'Javert'" in result.err


def test_terms_cross_a_recording_with_what_they_imply(cli, folders, system, tmp_path):
    (tmp_path / "terms").write_text("\n\n".join(MESSAGES))
    cli("send", "terms", "-o", "sent", "--system", system)
    cli("channel", "sent", "-o", "got", "--channel", "awgn", "--snr", "10", "--seed", "0")
    assert cli("receive", "got", "--system", system).out.splitlines() == MESSAGES
    rows = map(json.loads, cli("receive", "got", "--system", system, "--infer", "2", "--json").out.splitlines())
    for row, message in zip(rows, MESSAGES, strict=True):
        assert row["text"] == message and row["confidence"] > 0.9
        assert len({each["term"] for each in row["implicit"]} - set(message.split("\t"))) == 2
    assert cli("receive", "got", "--system", system, "--infer", "2").out.startswith(MESSAGES[0] + "\t\t")
    assert "codebook" in cli("receive", "got", "--system", str(folders["isac"])).err


def test_send_finds_terms_in_text_and_suggests_near_names(cli, system, tmp_path):
    (tmp_path / "text").write_text("Then valjean fled from Javert.\n")
    assert cli("send", "text", "-o", "sent", "--system", system).code == 1
    assert not list(tmp_path.glob("sent*"))
    cli("send", "text", "-o", "sent", "--system", system, "--recognise")
    assert cli("receive", "sent", "--system", system).out == "Valjean\tJavert\n"
    (tmp_path / "text").write_text("Marius\n\nMarius\tCossette\n")
    assert "line 3 holds 'Cossette'" in (error := cli("send", "text", "-o", "x", "--system", system).err)
    assert "did you mean 'Cosette'" in error
    (tmp_path / "text").write_text("Nobody here.\n")
    assert "line 1 names no term" in cli("send", "text", "-o", "x", "--system", system, "--recognise").err


def test_eval_takes_a_graph_or_messages_and_plots(cli, system, tmp_path):
    networkx.write_edgelist(networkx.les_miserables_graph(), "graph.tsv", delimiter="\t", data=False)
    (tmp_path / "terms").write_text("\n".join(MESSAGES))
    common = ("eval", "--system", system, f"{system}+bits", "--channel", "awgn", "--snr", "2")
    cli(*common, "--data", "graph.tsv", "--limit", "100", "-o", "r.json")
    rule, bits = read_results("r.json")
    assert rule.scores["ter"].high < bits.scores["ter"].low
    assert (rule.messages, rule.symbols_per_word) == (100, 7 + 1)  # And 8 pilots for 8 terms.
    assert cli("plot", "r.json", "-o", "r.svg").code == 0
    assert "Term error rate" in (tmp_path / "r.svg").read_text()
    cli(*common, "--data", "terms", "-o", "r.json")
    assert read_results("r.json")[0].messages == 2


def test_check_and_demo_need_no_files(cli, system):
    assert "passes" in cli("check", "--system", system).out
    shown = cli("demo", "--only", "graph", "--snr", "30").out
    assert "30 dB  heron eats trout eats minnow lives_in river" in shown
    assert "(terms: otter, badger)" in shown and "implies otter lives_in river" in shown


def test_graph_commands_do_not_import_torch_for_help():
    modules = ", ".join(f"semcom.cli.{name}" for name in ("graph", "train_graph", "reproduce", "evaluate"))
    code = f"import sys, {modules}; print('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"

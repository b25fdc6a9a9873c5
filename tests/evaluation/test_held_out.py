"""Training lines stay out of the scores."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import semcom
from semcom.systems import trained_folder
from semcom.text.training_lines import HashSet, Record, read_training_lines, recorded_hashes, training_lines_file
from semcom.training.folder import TRAINING_LINES

STORED = Path(__file__).parents[1] / "stored" / "evaluation-1"
QUICK = ("--channel", "awgn", "--snr", 30)


@pytest.fixture(scope="module")
def trained(corpus_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a") / "model"
    semcom.train_lmmap(semcom.load_corpus(corpus_file), folder, run=semcom.RunOptions(steps=1))
    return folder


@pytest.fixture
def grown(corpus_file, tmp_path):
    (path := tmp_path / "grown.txt").write_text(f"one more line for the corpus\n{corpus_file.read_text()}")
    return path


def scored(cli, tmp_path, *arguments):
    result = cli("eval", *arguments, *QUICK, "--per-message", tmp_path / "each.json")
    assert result.code == 0, result.err
    return [row["sent"] for row in json.loads((tmp_path / "each.json").read_text())["rows"]], result.err


@given(st.lists(st.text(min_size=1), max_size=30))
def test_no_training_line_is_missed_in_either_form(lines):
    stored = HashSet.of(lines)
    record = Record((HashSet.unpacked(stored.packed(), len(stored.values), stored.buckets, stored.bits),))
    assert record.holds([*lines, *filter(None, map(semcom.plain, lines))]).all()


def test_other_lines_match_as_seldom_as_stated():
    short = HashSet.reduced(recorded_hashes(f"№ {i}" for i in range(2000)), 2000, 6)
    assert Record((short,)).holds([f"{i}" for i in range(2000, 22_000)]).mean() == pytest.approx(1 / 64, rel=0.2)
    others = ["Сбор в 7, OK", "gate 8 in 2 minutes", "明天上午"]
    assert not Record((HashSet.of(["Сбор в 8, OK", "gate 7 in 2 minutes", "明天下午"]),)).holds(others).any()


@pytest.mark.parametrize("form", ["verbatim", "plain"])
def test_a_corpus_that_gained_a_line_scores_no_training_text(cli, trained, corpus_file, grown, tmp_path, form):
    learned = set(semcom.load_corpus(corpus_file).train)
    drawn = semcom.load_corpus(grown).test
    sent, said = scored(cli, tmp_path, "--system", trained, "--data", grown, "--split", "test", "--form", form)
    assert sent == [line for line in drawn if line not in learned] != drawn
    assert f"left out {len(drawn) - len(sent)} of 30 messages" in said


def test_training_text_alone_is_refused_unless_asked_for(cli, refused, trained, corpus_file, tmp_path):
    (path := tmp_path / "seen.txt").write_text("\n".join(semcom.load_corpus(corpus_file).train[:5]).upper())
    assert "--training-lines score" in refused("eval", "--system", trained, "--data", path, *QUICK)
    assert (
        "5 (5 trained on)" in cli("eval", "--system", trained, "--data", path, *QUICK, "--training-lines", "score").out
    )


def test_all_systems_meet_the_same_lines_in_unchanged_fades(bpsk, sentences, capsys):
    placed = [(f"line {i}", line) for i, line in enumerate(sentences[:20], 1)]
    taught = replace(bpsk, name="taught", example_lines=tuple(sentences[:15:2]))
    (alone,) = semcom.evaluate([bpsk], placed, ["rayleigh"], [3], per_message=True)
    beside, _ = semcom.evaluate([bpsk, taught], placed, ["rayleigh"], [3], per_message=True, limit=10)
    assert beside.each["message"] == [2, 4, 6, 8, 10, 12, 14, 16, 17, 18]
    assert beside.each["received"] == [alone.each["received"][i - 1] for i in beside.each["message"]]
    assert "training text of taught, the first at line 1" in capsys.readouterr().err


def test_bare_strings_are_scored_and_counted(bpsk, sentences):
    taught = replace(bpsk, example_lines=(sentences[0],))
    (row,) = semcom.evaluate([taught], sentences[:3], ["awgn"], [30])
    assert (row.messages, row.training_lines) == (3, 1)
    assert semcom.plot([row]).axes[0].get_lines()[0].get_label().endswith("on training text")
    assert semcom.evaluate([taught], sentences[:3], ["awgn"], [30], training_lines="skip")[0].messages == 2


def test_a_folder_with_only_a_hash(cli, refused, trained, corpus_file, grown, tmp_path):
    (shutil.copytree(trained, old := tmp_path / "old") / TRAINING_LINES).unlink()
    corpus = semcom.load_corpus(corpus_file)
    sent, said = scored(cli, tmp_path, "--system", old, "--data", corpus_file, "--split", "test")
    assert sent == corpus.test and "record" not in said
    assert set(scored(cli, tmp_path, "--system", old, "--data", corpus_file)[0]) == {*corpus.valid, *corpus.test}
    assert "does not split as its training" in refused("eval", "--system", old, "--data", grown, "--split", "test")
    assert "has no full record" in scored(cli, tmp_path, "--system", old, "--data", grown, "--limit", 2)[1]


def test_a_run_inherits_the_lines_of_the_system_that_it_starts_from(tmp_path):
    (tmp_path / TRAINING_LINES).write_bytes(training_lines_file(["ships at noon"], trained_folder("lm-map")))
    record = read_training_lines(tmp_path)
    assert record.holds(["Ships at noon!", "the debate is closed", "ships at one"]).tolist() == [True, True, False]


def test_namesakes_stay_apart_in_a_sweep(cli, trained, corpus_file, tmp_path):
    other = shutil.copytree(trained, tmp_path / "b" / "model")
    cli("eval", "--system", trained, other, "--data", corpus_file, "--limit", 2, *QUICK, "-o", tmp_path / "r.json")
    names = [f"lm-map ({trained.parent.name}/model)", "lm-map (b/model)"]
    assert [row.system for row in semcom.read_results(tmp_path / "r.json")] == names


@pytest.mark.parametrize("name", ["lm-map", "ti-gsc", "deepsc"])
def test_the_shipped_systems_know_europarl(name):
    assert read_training_lines(trained_folder(name)).holds(["The debate is closed."]).all()


def test_the_benchmark_stays_whole(shared_data):
    records = [read_training_lines(folder) for folder in semcom.load_system("lm-exact").trained_folders]
    for form in ("plain", "verbatim"):
        lines = [line for _, line in semcom.read_messages(shared_data / "europarl" / "test.txt", form)]
        assert len(lines) == 10_000 and not np.any([record.holds(lines) for record in records])


def test_a_stored_record_opens_and_a_damaged_one_is_refused(tmp_path):
    lines = ["gate 233 in 2 minutes", "gate in minutes", "Η ΣΥΖΉΤΗΣΗ ΈΛΗΞΕ", "明天上午十点", "gate 234 in 2 minutes"]
    assert read_training_lines(STORED).holds(lines).tolist() == [True] * 4 + [False]
    content = (STORED / TRAINING_LINES).read_bytes()
    (tmp_path / TRAINING_LINES).write_bytes(content[:-9] + bytes(9))
    with pytest.raises(semcom.SemcomError, match="damaged"):
        read_training_lines(tmp_path)

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import semcom
from semcom.systems import trained_folder

EXAMPLES = Path(__file__).parents[2] / "examples"
LINES = ["The debate is closed.", "the vote will take place tomorrow"]


def process(*arguments, **settings):
    command = [sys.executable, "-m", "semcom", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True, **settings)


@pytest.fixture
def messages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text("\r\n\r\n".join(LINES), "utf-8-sig")
    return "in.txt"


def strip_metadata(name):
    path = Path(f"{name}.sigmf-meta")
    annotations = json.loads(path.read_text())["annotations"]
    path.write_text(json.dumps({"global": {"core:datatype": "cf32_le"}, "annotations": annotations}))


@pytest.mark.parametrize("system", [[], ["--system", "ti-gsc"]], ids=["default", "ti-gsc"])
def test_the_two_ends_in_separate_processes(messages, cli, system):
    process("send", "-", "-o", "tx", *system, input="\n\n".join(LINES))
    assert "debate" not in Path("tx.sigmf-meta").read_text()
    assert cli("channel", "tx", "-o", "rx", "--channel", "awgn", "--snr", 18, "--seed", 1).code == 0
    strip_metadata("rx")
    assert process("receive", "rx.sigmf-meta", *system).stdout.splitlines() == LINES


def test_receive_takes_the_built_in_system_that_the_recording_names(messages, cli):
    cli("send", messages, "-o", "tx", "--system", "ti-gsc", "--form", "plain")
    first = json.loads(cli("receive", "tx", "--json").out.splitlines()[0])
    assert first == {"text": "the debate is closed", "confidence": None}


def test_a_recording_by_another_system_is_refused(messages, cli, refused):
    cli("send", messages, "-o", "tx")
    cli("channel", "tx", "-o", "rx", "--channel", "rician", "--snr", -3)
    assert "made by lm-map + checksum (codebook" in refused("receive", "rx", "--system", "ti-gsc")
    strip_metadata("rx")
    assert "a length that ti-gsc never sends" in refused("receive", "rx", "--system", "ti-gsc")


def test_lines_that_cannot_be_carried_are_named(messages, refused):
    Path("bad.txt").write_text("fine\n\nsnow ☃\n" + "word " * 500, "utf-8")
    error = refused("send", "bad.txt", "-o", "tx", "--system", "ti-gsc")
    assert "line 3 holds '☃' (U+2603)" in error and "line 4 is too long" in error
    assert sorted(path.name for path in Path().iterdir()) == ["bad.txt", "in.txt"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["send", "nothing.txt", "-o", "x"], "nothing.txt: No such file"),
        (["send", os.devnull, "-o", "x"], "holds no messages"),
        (["send", "in.txt", "-o", "x", "--system", "nope"], "not a built-in system"),
        (["send", "in.txt", "-o", "x", "--system", "."], "has no config.json"),
        (["send", "in.txt", "-o", "x", "--system", "no_module:x"], "No module named"),
        (["send", "in.txt", "-o", "x", "--system", "ti-gsc", "--checksum"], "has no setting checksum"),
        (["send", "in.txt", "-o", "x", "--system", "ti-gsc", "--device", "abacus"], "cannot use device"),
        (["channel", "tx", "-o", "tx.sigmf-data", "--channel", "awgn", "--snr", 0], "would overwrite an input"),
        (["channel", "tx", "-o", "x", "--channel", "fog", "--snr", 0], "unknown channel"),
        (["receive", "nothing"], "nothing.sigmf-meta: No such file"),
        (["receive", "tx", "--system", "lm-map+csi"], "needs side information"),
        (["eval", "--data", "in.txt", "-o", "r.txt"], ".json or .csv"),
        (["fly"], "takes one of"),
    ],
)
def test_mistakes_get_one_error(messages, cli, refused, arguments, cause):
    cli("send", messages, "-o", "tx")
    assert cause in refused(*arguments)


@pytest.mark.parametrize("system", ["ti-gsc", "lm-map"])
@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "weights.safetensors"])
def test_a_damaged_folder_gets_one_error(messages, refused, system, name):
    path = Path(shutil.copytree(trained_folder(system), "copy")) / name
    path.write_bytes(path.read_bytes()[:-40])
    assert name in refused("send", messages, "-o", "x", "--system", "copy")


def test_channel_repeats_only_with_a_seed(messages, cli):
    cli("send", messages, "-o", "tx")
    for name, seed in [("a", ["--seed", 4]), ("b", ["--seed", 4]), ("c", []), ("d", [])]:
        cli("channel", "tx", "-o", name, "--channel", "rayleigh", "--snr", 3, *seed)
    a, b, c, d = (Path(f"{name}.sigmf-data").read_bytes() for name in "abcd")
    assert a == b and c != d


def test_eval_with_a_system_and_a_channel_of_ones_own(messages, cli, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    own = ["--system", "own_system:system", "ti-gsc", "--channel", "awgn", "own_system:Impulsive"]
    result = cli("eval", *own, "--data", messages, "--snr", -3, 30, "-o", "r.csv", "--training-lines", "score")
    rows = semcom.read_results("r.csv")
    assert len(rows) == 8 == result.out.count("\n") - 1
    assert (rows[1].system, rows[1].snr_db, rows[1].scores["exact"].value) == ("bpsk", 30, 1)
    assert rows[2].channel == "impulsive"


def test_demo(cli):
    result = cli("demo")
    assert result.code == 0 and "18 dB  The Commission must explain how this money will be spent." in result.out


def test_the_python_example(messages):
    runpy.run_path(str(EXAMPLES / "sweep.py"))
    assert len(semcom.read_results("sweep.json")) == 8 and Path("sweep.png").exists()


@pytest.mark.parametrize("command", [[], ["send"], ["receive"], ["eval"], ["train", "ti-gsc"], ["train", "lm-map"]])
def test_help_does_not_import_torch(command):
    result = process(*command, "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "usage" in result.stdout and " torch\n" not in result.stderr

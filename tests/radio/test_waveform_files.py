import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sigmf
import soundfile
from scipy import signal

import semcom

EXAMPLES = Path(__file__).parents[2] / "examples"
LINES = ["The debate is closed.", "Any line: 你好, 3.14 €.", "the vote will take place tomorrow"]
LM_MAP = ("--system", "lm-map")
FOUR = ("--samples-per-symbol", 4)


@pytest.fixture(autouse=True)
def messages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text("\n".join(LINES), "utf-8")


def test_what_send_states_is_what_the_samples_show(cli, sentences):
    Path("in.txt").write_text("\n".join(sentences[:60]))
    said = cli("send", "in.txt", "-o", "tx", "--samples-per-symbol", 5, "--symbol-rate", 20_000).err
    theirs = sigmf.sigmffile.fromfile("tx")
    theirs.validate()
    samples, symbols = theirs.read_samples(), int(re.search(r"sent ([\d,]+)", said)[1].replace(",", ""))
    assert theirs.get_global_field("core:sample_rate") == 100_000 and "100,000 Hz" in said and "27,000 Hz" in said
    assert np.abs(samples).max() == pytest.approx(0.9)
    f, power = signal.welch(samples, 100_000, return_onesided=False, detrend=False)
    assert power[np.abs(f) > 13_500].sum() < 1e-3 * power.sum()
    ratio = 10 * np.log10(0.81 * 5 * symbols / np.sum(np.abs(samples) ** 2))
    assert f"{ratio:.1f} dB" in said


@pytest.mark.parametrize("name", ["tx", "tx.cf32", "my take.WAV"])
def test_round_trip(cli, name):
    cli("send", "in.txt", "-o", name, *FOUR)
    assert cli("receive", name, *FOUR).out.splitlines() == LINES


@pytest.mark.parametrize(
    ("name", "part", "middle"), [("ci16_le", "<i2", 0), ("ci16_be", ">i2", 0), ("cu8", "u1", 127.5)]
)
def test_integer_samples_without_annotations(cli, name, part, middle):
    cli("send", "in.txt", "-o", "tx.cf32")
    np.rint(100 * np.fromfile("tx.cf32", "<f4") + middle).astype(part).tofile("rx.sigmf-data")
    assert cli("receive", "rx.sigmf-data", "--format", name, *FOUR).out.splitlines() == LINES
    Path("rx.sigmf-meta").write_text(json.dumps({"global": {"core:datatype": name}}))
    assert cli("receive", "rx", *FOUR).out.splitlines() == LINES


@pytest.mark.parametrize(
    ("rate", "subtype", "mix"),
    [
        (8000, "ULAW", [1]),
        (11_025, "PCM_U8", [1, 1]),
        (44_100, "PCM_24", [0, 1]),
        (22_050, "PCM_16", [1, -1]),
        (96_000, "FLOAT", [1, 0]),
    ],
)
def test_audio_at_any_rate_and_in_any_channel(cli, rate, subtype, mix):
    cli("send", "in.txt", "-o", "tx.wav", *LM_MAP)
    sound = np.outer(signal.resample_poly(soundfile.read("tx.wav")[0], rate, 48_000), mix) / 2
    sound += np.random.default_rng(0).normal(size=sound.shape) * np.where(mix, 0.001, 0.2)
    soundfile.write("rx.wav", sound, rate, subtype)
    assert cli("receive", "rx.wav").out.splitlines() == LINES


def test_only_an_output_that_would_replace_the_input_is_refused(cli, refused):
    assert cli("send", "in.txt", "-o", "in.txt").code == 0 and cli("receive", "in.txt").out.splitlines() == LINES
    assert "would overwrite an input" in refused("send", shutil.copy("in.txt", "in.wav"), "-o", "in.wav")


def test_audio_stays_in_the_voice_band(cli):
    cli("send", "in.txt", "-o", "tx.wav", *LM_MAP)
    f, power = signal.welch(*soundfile.read("tx.wav"), nperseg=4096)
    assert power[(f < 300) | (f > 3000)].sum() < 1e-4 * power.sum()


def test_channel_keeps_a_waveform_s_es_n0(cli, sentences):
    Path("in.txt").write_text("\n".join(sentences[:60]))
    cli("send", "in.txt", "-o", "tx", *FOUR)
    cli("channel", "tx", "-o", "rx", "--channel", "awgn", "--snr", 9, "--seed", 0)
    rows = [json.loads(line) for line in cli("receive", "rx", "--json").out.splitlines()]
    assert len(rows) == 60 and np.mean([row["snr_db"] for row in rows]) == pytest.approx(9, abs=0.4)


def test_a_capture_that_stops_inside_a_burst(cli):
    cli("send", "in.txt", "-o", "tx.cf32")
    os.truncate("tx.cf32", Path("tx.cf32").stat().st_size - 1003)
    result = cli("receive", "tx.cf32", *FOUR)
    assert result.out.splitlines() == [*LINES[:2], ""] and "line 3 is empty" in result.err
    assert "end inside" in json.loads(cli("receive", "tx.cf32", *FOUR, "--json").out.splitlines()[2])["error"]


@pytest.mark.parametrize(("name", "options"), [("tx.cf32", ["--samples-per-symbol", "4"]), ("tx.wav", [])])
def test_a_live_pipe_is_answered_while_it_stays_open(cli, name, options):
    cli("send", "in.txt", "-o", name)
    command = ["timeout", "200", sys.executable, "-m", "semcom", "receive", "-", *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(Path(name).read_bytes()[:-5])
        process.stdin.flush()
        assert [process.stdout.readline().decode().strip() for _ in LINES[:2]] == LINES[:2]
        assert process.communicate(Path(name).read_bytes()[-5:]) and process.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["receive", "tx.cf32"], "pass --samples-per-symbol"),
        (["receive", "tx.cf32", "--samples-per-symbol", 1.5], "from 2 to"),
        (["receive", "tx.cf32", "--format", "c99", *FOUR], "'c99', not one such as"),
        (["receive", "tx.cf32", "--format", "wav"], "not WAV audio"),
        (["receive", "tx.wav", "--format", "cf32", *FOUR], "is WAV audio"),
        (["receive", "nan.cf32", *FOUR], "sample 3,000 is NaN"),
        (["receive", "none.wav"], "none.wav: No such file"),
        (["receive", "none.cf32", *FOUR], "none.cf32: No such file"),
        (["send", "in.txt", "-o", "x", "--samples-per-symbol", 0], "from 2 to 1,024"),
        (["send", "in.txt", "-o", "x.wav", "--symbol-rate", 300], "does not apply to audio"),
        (["send", "in.txt", "-o", "x.cu8"], "only as floats"),
        (["channel", "tx.wav", "-o", "x", "--channel", "awgn", "--snr", 3], "name an output that ends in .wav"),
        (["channel", "tx", "-o", "x", "--channel", "tdl-a", "--snr", 3], "one sample a symbol"),
    ],
)
def test_mistakes_get_one_error(cli, refused, arguments, cause):
    for name in ("tx", "tx.cf32", "tx.wav"):
        cli("send", "in.txt", "-o", name, *FOUR, *LM_MAP)
    np.append(np.resize(np.fromfile("tx.cf32", "<c8"), 3000), np.nan).astype("<c8").tofile("nan.cf32")
    assert cause in refused(*arguments) and not list(Path().glob("x*"))


@pytest.mark.parametrize(
    ("program", "example", "ending"),
    [("gnuradio-config-info", "gnuradio_channel.py", "cf32"), ("sox", "sox_channel.sh", "wav")],
)
def test_through_a_channel_that_others_wrote(cli, sentences, program, example, ending):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    Path("in.txt").write_text("\n".join(sentences[:200]))
    cli("send", "in.txt", "-o", f"sent.{ending}", *FOUR, *LM_MAP, "--no-checksum")
    subprocess.run([EXAMPLES / example, f"sent.{ending}", f"got.{ending}"], check=True)
    rows = [json.loads(line) for line in cli("receive", f"got.{ending}", *FOUR, "--json").out.splitlines()]
    assert np.mean([semcom.bleu1(a, b["text"]) for a, b in zip(sentences[:200], rows, strict=True)]) >= 0.96
    assert np.median([row["snr_db"] for row in rows]) == pytest.approx(6, abs=1)

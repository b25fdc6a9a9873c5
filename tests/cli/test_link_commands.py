"""`send`, `channel` and `receive` never pass a wrong line as right, and take each other's files."""

import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

import semcom

LINES = ["We need water.", "The road is open."]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text("\n".join(LINES))


def rows(result):
    return [json.loads(line) for line in result.out.splitlines()]


@pytest.mark.parametrize(("option", "verified"), [([], True), (["--checksum"], True), (["--no-checksum"], None)])
def test_the_checksum_is_sent_unless_it_is_declined(cli, option, verified):
    cli("send", "in.txt", "-o", "tx", *option)
    result = cli("receive", "tx", "--json")
    assert result.code == 0 and [row.get("verified") for row in rows(result)] == [verified] * 2


def test_a_lost_line_takes_its_line_and_gives_status_3(cli):
    cli("send", "in.txt", "-o", "tx", "--system", "lm-exact")
    samples = np.fromfile("tx.sigmf-data", "<c8")
    samples[: semcom.read_recording("tx").spans[0][1]] = 0
    samples.tofile("tx.sigmf-data")
    result = cli("receive", "tx")
    assert (result.code, result.out) == (3, f"\n{LINES[1]}\n") and "line 1 is empty" in result.err


def test_a_system_without_a_check_says_so_once(cli):
    cli("send", "in.txt", "-o", "tx", "--system", "huffman-cc")
    result = cli("receive", "tx")
    assert result.code == 0 and result.err.count("cannot tell a right line from a wrong one") == 1


def test_when_nothing_is_found_the_search_is_described(cli):
    soundfile.write("x.wav", np.random.default_rng(0).normal(0, 0.1, 8000), 8000)
    result = cli("receive", "x.wav")
    assert (result.code, result.out) == (3, "")
    assert all(words in result.err for words in ("no burst", "lm-ldpc", "within 400 Hz", "tone"))


@pytest.mark.parametrize("system", ["lm-map", "lm-exact"])
def test_recordings_of_different_messages_are_not_combined(cli, system):
    loaded = semcom.load_system(system)
    lines = [f"meet at gate {n}" for n in range(2, 10)]
    by_length = sorted(semcom.transmit(loaded, lines), key=len)
    pair = next(pair for pair in zip(by_length, by_length[1:], strict=False) if len(pair[0]) == len(pair[1]))  # noqa: RUF007
    for name, burst in zip("ab", pair, strict=True):
        semcom.write_recording(name, [burst], semcom.describe(loaded))
    result = cli("receive", "a", "b")
    assert result.code == 3 and "different messages" in result.err


def test_a_recording_names_what_it_needs(cli, refused):
    cli("send", "in.txt", "-o", "tx", "--system", "lm-exact", "--symbols-per-word", 12)
    assert cli("receive", "tx").out.splitlines() == LINES
    assert "sent with --symbols-per-word (12.0), but here it is 16.0" in refused(
        "receive", "tx", "--symbols-per-word", 16
    )
    system = replace(semcom.load_system("lm-exact"), codebook="another", needs={"pretrained": "some/model 3f2a"})
    semcom.write_recording("tx", semcom.transmit(system, LINES), semcom.describe(system))
    assert "sent with --pretrained (some/model 3f2a), but here it is not given" in refused("receive", "tx")


@pytest.mark.parametrize(
    ("ending", "sending", "channel", "rate", "found"),
    [
        (".wav", [], ["room", "--mistune", 150, "--clock-ppm", 100], [], ("tones", "lm-exact")),
        (".wav", ["--system", "huffman-cc"], ["awgn", "--mistune", 150], [], ("linear", "huffman-cc")),
        (".wav", ["--modem", "linear"], ["rician", "--mistune", 150], [], ("linear", "lm-exact")),
        ("", ["--bandwidth", 500], ["poor-hf", "--mistune", 150], [], ("tones", "lm-exact")),
        (".cf32", ["--modem", "tones"], ["rayleigh", "--mistune", 150], ["--sample-rate", 8000], ("tones", "lm-exact")),
        (".cf32", [], ["awgn", "--mistune", 150], ["--sample-rate", 40_000], ("linear", "lm-map")),
    ],
)
def test_every_kind_of_file_crosses_a_channel(cli, ending, sending, channel, rate, found):
    assert cli("send", "in.txt", "-o", f"tx{ending}", *sending).code == 0
    crossed = cli("channel", f"tx{ending}", "-o", f"rx{ending}", "--snr", 25, "--seed", 1, *rate, "--channel", *channel)
    assert crossed.err.startswith("2 bursts crossed")
    heard = rows(cli("receive", f"rx{ending}", "--json", *rate))
    assert [(row["text"], row["modem"], row["system"]) for row in heard] == [(line, *found) for line in LINES]
    assert [row["offset_hz"] for row in heard] == pytest.approx([150, 150], abs=15)


def test_the_snr_of_sound_is_stated_in_3_khz(cli):
    cli("send", "in.txt", "-o", "tx.wav")
    cli("channel", "tx.wav", "-o", "rx.wav", "--channel", "awgn", "--snr", 3, "--seed", 0)
    sent, got = soundfile.read("tx.wav")[0], soundfile.read("rx.wav")[0]
    noise = got * (sent @ sent) / (sent @ got) - sent
    assert 10 * np.log10(0.9**2 / 2 / (noise.var() * 3000 / 24_000)) == pytest.approx(3, abs=0.15)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["send", "in.txt", "-o", "x.wav", "--bandwidth", 123], "must be 2400 or 500"),
        (["send", "in.txt", "-o", "x.wav", "--bandwidth", 500, "--system", "lm-map"], "needs the linear modem"),
        (["send", "in.txt", "-o", "x.wav", "--bandwidth", 500, "--modem", "linear"], "for the tone modem"),
        (["send", "in.txt", "-o", "x.wav", "--no-checksum"], "always sends its check"),
        (["send", "in.txt", "-o", "x.wav", "--symbols-per-word", 9], "needs --modem linear"),
        (["send", "in.txt", "-o", "x.wav", "--sample-rate", 4000], "at least"),
        (["send", "in.txt", "-o", "x", "--checksum", "--no-checksum"], "contradict"),
        (["send", "in.txt", "-o", "x.wav", "--examples", "in.txt"], "pretrained"),
        (["send", "in.txt", "-o", "x.wav", "--examples", os.devnull], "no example lines"),
        (["send", "in.txt", "-o", "link.wav"], "would overwrite an input"),
        (["channel", "tx", "-o", "x", "--channel", "room", "--snr", 3], "need a waveform"),
        (["channel", "tx", "-o", "x", "--channel", "awgn", "--snr", 3, "--rician-k", 4], "not a setting of awgn"),
        (["channel", "tx", "-o", "x.wav", "--channel", "awgn", "--snr", 3], "does not end in .wav"),
    ],
)
def test_a_setting_is_obeyed_or_refused(cli, refused, arguments, cause):
    cli("send", "in.txt", "-o", "tx", "--system", "huffman-cc")
    Path("link.wav").symlink_to("in.txt")
    assert cause in refused(*arguments) and not list(Path().glob("x*"))


@pytest.mark.parametrize("name", ["rate", "tones"])
def test_stored_recordings_with_the_keys_of_extension_1_1(cli, name):
    result = cli("receive", Path(__file__).parents[1] / "stored" / "sigmf-1.1" / name)
    assert (result.code, result.out) == (0, "We need water.\n")

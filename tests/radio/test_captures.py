"""A file of samples is read as what it is, or refused by its cause."""

import hashlib
import io
import json
import os
import shutil
import struct
import tarfile
import threading
import zlib
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal

import semcom
from semcom.radio.capture import is_waveform

CASES = Path(__file__).parents[1] / "cases"
LINES = ["one", "and two", "three"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def iq(bpsk):
    """At 40,000 samples a second, and 10,000 symbols."""
    return np.pad(np.concatenate(list(semcom.modulate(bpsk, semcom.transmit(bpsk, LINES)))), 200) / 4


@pytest.fixture
def sound(bpsk):
    semcom.write_waveform("sent.wav", bpsk, semcom.transmit(bpsk, LINES))
    return soundfile.read("sent.wav")[0]


@pytest.fixture
def read(bpsk):
    return lambda *how, **more: [each.answer.text for each in semcom.listen(bpsk, semcom.read_capture(*how, **more))]


def write_meta(name, header=(), **rest):
    header = {"core:datatype": "cf32_le", "core:sample_rate": 40_000, "core:version": "1.0.0", **dict(header)}
    Path(f"{name}.sigmf-meta").write_text(json.dumps({"global": header, "captures": [], "annotations": [], **rest}))


@pytest.mark.parametrize(
    "arguments",
    [
        ["iq.wav", "--samples-per-symbol", 4],
        ["archive.sigmf", "--symbol-rate", 2000],
        ["unclosed.wav"],
        ["mistuned.wav"],
    ],
)
def test_cases(cli, arguments):
    result = cli("receive", CASES / arguments[0], *arguments[1:])
    assert (result.code, result.out) == (0, (CASES / "expected.txt").read_text())


@pytest.mark.parametrize("name", ["take", "take.wav", "take.cf32"])
@pytest.mark.parametrize("kind", ["FLAC", "OGG", "MP3", "AIFF", "RF64", "WAVEX"])
def test_sound_is_known_by_its_content(sound, read, kind, name):
    soundfile.write(name, sound, 48_000, format=kind)
    assert read(name) == LINES


def test_a_flac_file_that_is_cut_short_is_refused_and_one_of_unknown_length_is_read(sound, read):
    soundfile.write("x.flac", sound, 48_000)
    data = bytearray(Path("x.flac").read_bytes())
    Path("cut.flac").write_bytes(data[: len(data) // 2])
    with pytest.raises(semcom.SemcomError, match=r"cut\.flac: .*cut short"):
        semcom.read_capture("cut.flac")
    data[22:26] = bytes(4)  # The count of samples in STREAMINFO, as an encoder leaves it on a pipe.
    Path("x.flac").write_bytes(data)
    assert read("x.flac") == LINES


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("length", [0, 4000, 0x7FFFF000, 0xFFFFFFFF - 36])
def test_a_wav_is_read_past_a_length_that_was_only_a_placeholder(sound, read, length, piped):
    data = bytearray(Path("sent.wav").read_bytes())
    data[4:8], data[40:44] = struct.pack("<I", length + 36), struct.pack("<I", length)
    if piped:
        os.mkfifo("live")
        threading.Thread(target=Path("live").write_bytes, args=[data], daemon=True).start()
    else:
        Path("live").write_bytes(data)
    assert read("live") == LINES


def test_a_chunk_after_the_samples_is_not_taken_for_samples(sound):
    soundfile.write("x.wav", sound, 48_000, "FLOAT")
    data = bytearray(Path("x.wav").read_bytes() + b"LIST\x08\0\0\0" + b"\xff" * 8)
    data[4:8] = struct.pack("<I", len(data) - 8)
    Path("x.wav").write_bytes(data)
    assert np.array_equal(np.hstack(list(semcom.read_capture("x.wav").blocks))[0], sound.astype(np.float32))


def test_a_wav_that_is_cut_short_says_so(sound):
    os.truncate("sent.wav", Path("sent.wav").stat().st_size - 19_200)
    assert "last 0.2 s are missing" in semcom.read_capture("sent.wav").damage


def test_libsndfile_is_never_handed_a_descriptor(sound, read, monkeypatch):
    opened, original = [], soundfile.SoundFile.__init__
    monkeypatch.setattr(
        soundfile.SoundFile, "__init__", lambda s, f, *a, **k: opened.append(f) or original(s, f, *a, **k)
    )
    os.mkfifo("live")
    soundfile.write(flac := io.BytesIO(), sound, 48_000, format="FLAC")
    threading.Thread(target=Path("live").write_bytes, args=[flac.getvalue()], daemon=True).start()
    assert read("live") == LINES and not any(isinstance(each, int) for each in opened)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "FLOAT"])
@pytest.mark.parametrize("order", [1, -1], ids=["IQ", "QI"])
def test_iq_in_a_stereo_wav_needs_no_option(iq, read, subtype, order):
    wide = signal.resample_poly(iq, 6, 1) * np.exp(2j * np.pi * 50 / 240 * np.arange(6 * len(iq)))
    soundfile.write("x.wav", np.column_stack([wide.real, wide.imag])[:, ::order], 240_000, subtype)
    assert read("x.wav") == LINES


@pytest.mark.parametrize(
    ("name", "part", "scale", "middle"),
    [
        ("g001_433.92M_40k.cu8", "u1", 127, 127.5),
        ("gqrx_20240101_120000_433920000_40000_fc.raw", "<f4", 1, 0),
        ("HackRF-20240101_120000-433_92MHz-40KSps-1MHz.complex16s", "i1", 127, 0),
        ("2024-01-01_12-00-00_40000SPS_433920000Hz.cs16", "<i2", 2047, 0),
    ],
)
def test_the_rate_and_the_type_in_a_file_s_name(iq, read, name, part, scale, middle):
    (scale * iq.view(np.float32) + middle).astype(part).tofile(name)
    assert read(name) == LINES


def test_types_as_sdr_programs_spell_them(iq, sound, read):
    (100 * iq.view(np.float32)).astype("i1").tofile("x")
    assert read("x", 4, "cs8") == read("x", format="CS8", sample_rate=40_000) == LINES
    (30_000 * sound).astype("<i2").tofile("x")
    assert read("x", format="ri16", sample_rate=48_000) == LINES
    header = struct.pack("<IQQII", 40_000, 433_920_000, 0, 24, 0)
    samples = (2**22 * iq.view(np.float32)).astype("<i4").tobytes()
    Path("x.sdriq").write_bytes(header + struct.pack("<I", zlib.crc32(header)) + samples)
    assert read("x.sdriq") == LINES


@pytest.mark.parametrize(
    ("content", "cause"), [(b"\0\0\0 ftypM4A ", "M4A"), (b"\x1f\x8b\x08\0", "compressed"), (b"", "is empty")]
)
def test_other_files_are_named(content, cause):
    Path("x").write_bytes(content)
    with pytest.raises(semcom.SemcomError, match=cause):
        semcom.read_capture("x", 4)


@pytest.mark.parametrize("name", ["x", "x.dat"])
def test_a_dataset_of_another_name_with_headers_inside_it(iq, read, name):
    Path("x.dat").write_bytes(b"\xff" * 5 + iq[:700].tobytes() + b"\xff" * 9 + iq[700:].tobytes() + b"\xff" * 16)
    captures = [{"core:sample_start": 0, "core:header_bytes": 5}, {"core:sample_start": 700, "core:header_bytes": 9}]
    write_meta("x", {"core:dataset": "x.dat", "core:trailing_bytes": 16}, captures=captures)
    assert np.array_equal(np.concatenate(list(semcom.read_capture(name).blocks)), iq) and read(name) == LINES


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ({"core:dataset": "../x.sigmf-data"}, "not the name of a file beside it"),
        ({"core:dataset": "y.dat"}, "y.dat: missing"),
        ({"core:extensions": [{"name": "scrambled", "version": "1.0.0", "optional": False}]}, "extension 'scrambled'"),
        ({"core:sha512": "0" * 128}, "does not match its core:sha512"),
        ({"core:sample_rate": "fast"}, "core:sample_rate"),
    ],
)
@pytest.mark.parametrize("reader", [semcom.read_capture, semcom.read_recording])
def test_sigmf_that_cannot_be_trusted(iq, header, cause, reader):
    iq.tofile("x.sigmf-data")
    write_meta("x", header, annotations=[{"core:sample_start": 0, "core:sample_count": 9}])
    with pytest.raises(semcom.SemcomError, match=cause):
        reader("x")


def test_another_recorder_s_labels_are_not_bursts(iq, cli, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    iq.tofile("x.sigmf-data")
    header = {
        "core:sha512": hashlib.sha512(iq.tobytes()).hexdigest().upper(),
        "core:extensions": [{"name": "antenna", "version": "1.0.0", "optional": True}],
    }
    labels = [{"core:sample_start": 100, "core:sample_count": 17, "core:label": "signal?"}]
    write_meta("x", header, captures=[{"core:sample_start": 0, "core:frequency": 433.92e6}], annotations=labels)
    assert cli("receive", "x", "--system", "own_system:system").out.splitlines() == LINES


def test_an_annotation_without_a_count_lasts_to_the_next_or_to_the_end():
    np.arange(10).astype("<c8").tofile("x.sigmf-data")
    note, first = {"core:sample_start": 0, "core:comment": "a test"}, {"core:sample_start": 0, "core:sample_count": 3}
    write_meta("x", annotations=[note, first, {"core:sample_start": 4}, {"core:sample_start": 6}])
    assert semcom.read_recording("x").spans == [(0, 3), (4, 2), (6, 4)]


@pytest.mark.parametrize(("name", "mode"), [("all.sigmf", "w"), ("all.sigmf.gz", "w:gz"), ("all.tar", "w")])
def test_an_archive_is_read_in_place(bpsk, name, mode):
    bursts = semcom.transmit(bpsk, LINES)
    semcom.write_recording("take/take", bursts, semcom.describe(bpsk))
    with tarfile.open(name, mode) as archive:
        archive.add("take")
    shutil.rmtree("take")
    assert [each.tolist() for each in semcom.read_recording(name).bursts()] == [each.tolist() for each in bursts]
    os.truncate(name, Path(name).stat().st_size // 5)
    with pytest.raises(semcom.SemcomError, match=name):
        semcom.read_recording(name)
    assert list(Path().iterdir()) == [Path(name)]


def test_bursts_that_are_annotated_but_missing_are_lost_lines(bpsk, read):
    semcom.write_waveform("x", bpsk, semcom.transmit(bpsk, LINES))
    os.truncate("x.sigmf-data", 8 * semcom.read_recording("x").spans[1][0])
    assert read("x") == ["one", "", ""]


def test_a_delay_that_moves_a_burst_onto_the_next_one_s_mark_loses_nothing(bpsk, read):
    semcom.write_waveform("x", bpsk, semcom.transmit(bpsk, LINES))
    np.pad(np.fromfile("x.sigmf-data", "<c8"), (semcom.read_recording("x").spans[1][0], 0)).tofile("x.sigmf-data")
    assert read("x") == LINES


def test_raw_samples_cross_a_channel_into_sigmf(iq, cli, read):
    iq.tofile("x.cf32")
    assert cli("channel", "x.cf32", "-o", "y", "--channel", "awgn", "--snr", 30).code == 0
    assert is_waveform("y") and read("y") == LINES

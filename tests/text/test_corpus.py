import gzip
import hashlib
import lzma
import tarfile
import textwrap
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import semcom
from semcom.text import europarl


def everything(corpus):
    return sorted(corpus.train + corpus.valid + corpus.test)


@pytest.fixture
def prose(sentences):
    return [f"{line.capitalize()}, said Mr. Désir." for line in sentences[:60]]


def paragraphs(lines):
    return [" ".join(lines[i : i + 6]) for i in range(0, len(lines), 6)]


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("bom.txt", lambda lines: "\r\n\r\n".join(lines).encode("utf-8-sig")),
        ("a.txt.gz", lambda lines: gzip.compress("\n".join(lines).encode())),
        ("a.TXT.XZ", lambda lines: lzma.compress("\r".join(lines).encode())),
        ("tags.txt", lambda lines: ('<SPEAKER ID=1 NAME="A">\n' + "\n<P>\n".join(paragraphs(lines))).encode()),
        ("book.txt", lambda lines: "\n\n".join(textwrap.fill(p, 72) for p in paragraphs(lines)).encode()),
        ("narrow.txt", lambda lines: textwrap.fill(" ".join(lines), 45).encode()),
    ],
)
def test_every_layout_gives_the_same_corpus(tmp_path, prose, name, save):
    (tmp_path / "clean.txt").write_text("\n".join(prose), "utf-8")
    (tmp_path / name).write_bytes(save(prose))
    clean, other = semcom.load_corpus(tmp_path / "clean.txt"), semcom.load_corpus(tmp_path / name)
    assert everything(clean) == sorted(prose)
    assert (other.train, other.valid, other.test) == (clean.train, clean.valid, clean.test)


def test_drops_are_counted_by_cause(tmp_path, prose):
    (tmp_path / "a.txt").write_text("\n".join([*prose, *prose[:3], "Too short.", "", "no " * 31, "ok " * 30]), "utf-8")
    corpus = semcom.load_corpus(tmp_path / "a.txt")
    assert corpus.dropped == {"duplicates": 3, "under 4 words": 1, "over 30 words": 1}
    assert len(everything(corpus)) == 61


def test_the_split_is_seeded_and_eval_finds_it_again(corpus_file):
    first, other = semcom.load_corpus(corpus_file), semcom.load_corpus(corpus_file, semcom.CorpusOptions(split_seed=1))
    assert (len(first.train), len(first.valid), len(first.test)) == (540, 30, 30)
    assert first.test != other.test and everything(first) == everything(other)
    assert [text for _, text in semcom.read_messages(corpus_file, split="test")] == first.test


def test_a_folder_is_read_whole_unless_it_is_already_split(tmp_path, sentences):
    (tmp_path / "deep").mkdir()
    (tmp_path / ".DS_Store").write_bytes(b"\xff\x00")
    (tmp_path / "deep" / "more.txt").write_text("\n".join(sentences[50:60]))
    (tmp_path / "test.txt").write_text("\n".join(sentences[:10]))
    assert len(everything(semcom.load_corpus(tmp_path))) == 20
    (tmp_path / "train.txt").write_text("\n".join(sentences[5:50]))
    corpus = semcom.load_corpus(tmp_path)
    assert corpus.test == sentences[:10] and sorted(corpus.train + corpus.valid) == sorted(sentences[10:50])


def test_scripts_without_spaces_pass_the_filter(tmp_path):
    lines = [f"委员会将在第{n}次会议上讨论这份报告。" for n in "一二三四五六"]
    (tmp_path / "zh.txt").write_text("\n".join(lines), "utf-8")
    assert everything(semcom.load_corpus(tmp_path / "zh.txt")) == sorted(lines)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"", "0 usable sentences"),
        ("a.txt", b"one\ntwo\n", "2 under 4 words"),
        ("a.txt", "fine\nDésir".encode("cp1252"), "line 2: not utf-8 text"),
        ("a.txt", "some words".encode("utf-16"), "line 1: not utf-8 text"),
        ("a.txt", "some words".encode("utf-16-le"), "line 1: not utf-8 text"),
        ("a.gz", gzip.compress(b"some words here today\n" * 99)[:-9], "ended before"),
        ("a.xz", b"not compressed at all", "not supported"),
    ],
)
def test_bad_corpora_get_one_error(tmp_path, refused, name, content, cause):
    (tmp_path / name).write_bytes(content)
    error = refused("train", "ti-gsc", "--data", tmp_path / name, "-o", tmp_path / "out")
    assert cause in error and name in error and not (tmp_path / "out").exists()


def test_a_named_encoding_is_used(tmp_path, prose):
    (tmp_path / "a.txt").write_text("\n".join(prose), "cp1252")
    assert everything(semcom.load_corpus(tmp_path / "a.txt", semcom.CorpusOptions(encoding="cp1252"))) == sorted(prose)


def test_europarl_is_downloaded_checked_and_kept(tmp_path, monkeypatch, corpus_file):
    with tarfile.open(tmp_path / "fr-en.tgz", "w:gz") as archive:
        archive.add(corpus_file, europarl.MEMBER)
    monkeypatch.setenv("SEMCOM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(europarl, "URL", f"http://127.0.0.1:{server.server_port}/fr-en.tgz")
        with pytest.raises(semcom.SemcomError, match="SHA-256"):
            semcom.load_corpus("europarl")
        assert not list((tmp_path / "cache").iterdir())
        monkeypatch.setattr(europarl, "SHA256", hashlib.sha256((tmp_path / "fr-en.tgz").read_bytes()).hexdigest())
        downloaded = semcom.load_corpus("europarl")
        server.shutdown()
    assert downloaded.train == semcom.load_corpus("europarl").train == semcom.load_corpus(corpus_file).train


@pytest.mark.parametrize(
    ("name", "layout", "least"),
    [
        ("raw", "paragraphs", 3500),
        ("german.txt", "lines", 2500),
        ("greek.txt", "lines", 400),
        ("test.txt", "lines", 10_000),
    ],
)
def test_real_files(shared_data, name, layout, least):
    corpus = semcom.load_corpus(shared_data / "europarl" / name)
    assert f"read as {layout})" in corpus.source
    assert len(everything(corpus)) >= least and not any("<SPEAKER" in line for line in corpus.train)

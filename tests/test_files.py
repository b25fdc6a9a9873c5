"""Outputs: what they may not replace, and what they keep."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from semcom import SemcomError
from semcom.files import protect_inputs, replacing

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and modes")


def write(path, text):
    with replacing(path) as draft:
        draft.write_text(text)


@posix
def test_an_input_is_protected_under_every_name(tmp_path):
    data, elsewhere = tmp_path / "data", tmp_path / "elsewhere.txt"
    (data / "deep").mkdir(parents=True)
    file = data / "deep" / "test.txt"
    file.write_text("input")
    elsewhere.write_text("input")
    (data / "linked.txt").symlink_to(elsewhere)
    (data / "circle").symlink_to(data)
    (tmp_path / "soft").symlink_to(file)
    (tmp_path / "hard").hardlink_to(file)
    for output in (file, tmp_path / "soft", tmp_path / "hard", data / "absent" / ".." / "deep" / "test.txt"):
        for source in (file, data, tmp_path / "soft"):
            with pytest.raises(SemcomError, match="would overwrite an input"):
                protect_inputs([None, output], ["europarl", None, source])
    with pytest.raises(SemcomError, match=r"linked\.txt"):
        protect_inputs([elsewhere], [data])
    (tmp_path / "old.json").write_text("an earlier result")
    protect_inputs([data / "new.json", tmp_path / "old.json", os.devnull, "-"], [data, os.devnull, "-"])


@posix
def test_a_link_and_a_mode_are_kept(tmp_path):
    target, link = tmp_path / "private", tmp_path / "link"
    link.symlink_to(target)
    write(link, "first")
    target.chmod(0o640)
    write(link, "second")
    assert link.is_symlink() and target.read_text() == "second" and stat.S_IMODE(target.stat().st_mode) == 0o640


@posix
def test_a_named_pipe_is_written_through(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool:
        read = pool.submit(pipe.read_text)
        write(pipe, "through")
    assert read.result() == "through" and pipe.is_fifo()


@posix
def test_redirected_standard_output_is_added_to(capfd):
    os.write(1, b"before, ")
    write(Path("/dev/stdout"), "after")
    assert capfd.readouterr().out == "before, after"


def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / ("n" * 250)
    write(path, "old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]

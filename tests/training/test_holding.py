"""A run's folder: who may hold it, and what survives a failure."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch

from semcom import RunOptions, SemcomError
from semcom.training import loop
from semcom.training.folder import CONFIG, LOG, RESUME, TOKENIZER, WEIGHTS, load_tensors, read_config
from semcom.training.holding import check_output, holding


@pytest.fixture(autouse=True)
def checkpoint_at_every_step(monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "_FIRST_CHECKPOINT_SECONDS", 0)


def counting_job(taken, stop_at=None):
    """Four steps, of which the second is the best. It exports the step's number."""

    def step(number, generator):
        if number == stop_at:
            raise KeyboardInterrupt
        taken.append(number)
        return {}

    losses = [3.0, 1.0, 2.0, 4.0]
    return loop.Job(
        torch.nn.Identity(), [], step, lambda: {"loss": losses[taken[-1]]}, lambda: {"n": torch.tensor(taken[-1])}, 4
    )


def train(folder, name, overwrite=False, stop_at=None, finish=None):
    taken = []
    with holding(folder, {"system": name}, overwrite, {TOKENIZER: name}) as place:
        loop.fit(replace(counting_job(taken, stop_at), finish=finish), place, RunOptions())
    return taken


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*") if path.is_file()}


@pytest.mark.parametrize("overwrite", [False, True])
def test_two_runs_cannot_share_a_folder(tmp_path, overwrite):
    with holding(tmp_path, {"system": "first"}, False):
        with pytest.raises(SemcomError, match="another training is using it"):
            check_output(tmp_path, overwrite)
        with pytest.raises(SemcomError, match="another training is using it"):
            train(tmp_path, "second", overwrite)
    assert read_config(tmp_path)["system"] == "first"


@pytest.mark.parametrize("stop_at", [0, 3])
def test_the_old_system_stays_whole_until_the_new_one_is(tmp_path, stop_at):
    train(tmp_path, "old")
    (tmp_path / "unfinished").mkdir()
    (tmp_path / "unfinished" / "thesis.txt").write_text("mine")
    (tmp_path / WEIGHTS).chmod(0o600)
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, "new", True, stop_at)
    assert contents(tmp_path) == before
    assert train(tmp_path, "new", True) == list(range(stop_at, 4))
    assert read_config(tmp_path)["system"] == (tmp_path / TOKENIZER).read_text() == "new"
    assert len((tmp_path / LOG).read_text().splitlines()) == 4
    assert (tmp_path / WEIGHTS).stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "unfinished" / "thesis.txt").read_text() == "mine"
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["unfinished"]


def test_a_stopped_replacement_gives_way_to_another(tmp_path):
    train(tmp_path, "old")
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, "new", True, 3)
    assert train(tmp_path, "newer", True) == [0, 1, 2, 3]


def test_a_kill_between_two_files_never_passes_for_a_system(tmp_path, monkeypatch):
    train(tmp_path, "old")
    rename = Path.replace

    def killed(source, target):
        if target == tmp_path / TOKENIZER:
            raise KeyboardInterrupt
        return rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", killed)
        train(tmp_path, "new", True)
    with pytest.raises(SemcomError, match="repeat its command"):
        read_config(tmp_path)
    with pytest.raises(SemcomError, match="holds a trained system"):
        train(tmp_path, "new")
    assert read_config(tmp_path)["system"] == (tmp_path / TOKENIZER).read_text() == "new"


@pytest.mark.parametrize("name", [CONFIG, TOKENIZER, LOG])
def test_overwrite_spares_another_program_s_files(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(SemcomError, match=f"would replace its {name}"):
        train(tmp_path, "new", True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def test_the_finishing_step_runs_once_on_the_best_export_even_after_a_stop(tmp_path):
    given = []

    def finish(best):
        given.append(int(best["n"]))
        return {"n": 10 * best["n"]}

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, "a", stop_at=3, finish=finish)
    assert not (tmp_path / WEIGHTS).exists()
    train(tmp_path, "a", finish=finish)
    tensors, notes = load_tensors(tmp_path / WEIGHTS)
    assert (given, tensors["n"], notes["step"]) == ([1], 10, 2) and not (tmp_path / RESUME).exists()


def test_a_run_needs_no_folder():
    assert loop.fit(counting_job([]), None, RunOptions())["n"] == 1

"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import semcom
from semcom.cli.main import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def run_shell(cli, script):
    """Commands that start with `semcom` run in this process, which saves importing torch for each."""
    printed, python = "", shlex.quote(sys.executable)
    for command in re.findall(r"cat .*?^END$|\S[^\n]*", script.replace("\\\n", ""), re.S | re.M):
        if command.startswith("semcom"):
            result = cli(*shlex.split(command)[1:])
            assert result.code == 0, result.err
            printed += result.out
        else:
            command = re.sub("^python", python, command).replace("| semcom", f"| {python} -m semcom")
            subprocess.run(command, shell=True, check=True)
    return printed


def test_first_steps(cli):
    printed = run_shell(cli, "".join(blocks(ROOT / "docs" / "first-steps.md", "sh")))
    assert printed.count("We must protect our rivers.") == 2 and Path("figure.png").exists()
    score = {row.system: row.scores["bleu1"].value for row in semcom.read_results("results.json") if not row.snr_db}
    assert min(score["lm-map (mine)"], score["lm-map"]) > score["bpsk"]


def test_the_first_run_with_a_graph(cli):
    assert "Javert\tValjean\tCosette\t\t" in run_shell(cli, blocks(ROOT / "docs" / "graphs.md", "sh")[0])


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples(page, capsys):
    exec("".join(blocks(page, "python")), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_every_command_is_in_the_reference():
    text = (ROOT / "docs" / "commands.md").read_text("utf-8")
    assert all(f"`semcom {name}" in text for name in COMMANDS)


def test_every_public_name_is_on_a_page_and_has_a_docstring():
    words = set(re.findall(r"\w+", "".join(page.read_text("utf-8") for page in PAGES)))
    assert set(semcom.__all__) <= words and all(getattr(semcom, name).__doc__ for name in semcom.__all__)


def test_the_whole_story_with_relations(cli):
    assert "otter\tbadger\t\t" in run_shell(cli, blocks(ROOT / "docs" / "relations.md", "sh")[0])


def test_the_example_of_lm_exact(cli):
    assert "for 40 people" in run_shell(cli, blocks(ROOT / "docs" / "lm-exact.md", "sh")[0])

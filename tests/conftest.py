import random
import runpy
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import semcom
from semcom.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared_data():
    """Real corpora and graphs, where a copy lies beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data is not here")
    return folder


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_reaches_children():
    """A shell's background job ignores Ctrl-C, and child processes would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        try:
            main([str(argument) for argument in arguments])
            code = 0
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture
def refused(cli):
    """Run a command that must fail with one line and no output. Returns that line."""

    def run(*arguments):
        result = cli(*arguments)
        assert (result.code, result.out, result.err.count("\n")) == (1, "", 1), result
        return result.err

    return run


@pytest.fixture(scope="session")
def bpsk():
    """The example system: uncoded BPSK with one pilot."""
    return runpy.run_path(str(ROOT / "examples" / "own_system.py"))["system"]


@pytest.fixture(scope="session")
def lm_map():
    return semcom.load_system("lm-map")


@pytest.fixture(scope="session")
def lm_exact():
    return semcom.load_system("lm-exact")


@pytest.fixture(scope="session")
def sentences():
    """Distinct sentences from a small grammar."""
    who = ["the council", "this house", "my group", "the committee", "every member", "our neighbour", "the court"]
    does = ["supports", "rejects", "has read", "will amend", "must debate", "welcomes", "cannot accept"]
    what = ["the report", "this budget", "your proposal", "the treaty", "that motion", "a new directive"]
    when = ["", " today", " again", " in full", " without delay", " at noon"]
    lines = [f"{a} {b} {c}{d}" for a in who for b in does for c in what for d in when]
    random.Random(0).shuffle(lines)
    return lines


@pytest.fixture(scope="session")
def corpus_file(sentences, tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "corpus.txt"
    path.write_text("\n".join(sentences[:600]))
    return path

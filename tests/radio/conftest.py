import runpy
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def impair():
    return runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "impairments.py"))["impair"]

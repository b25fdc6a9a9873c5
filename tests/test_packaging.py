import tomllib
from pathlib import Path

from semcom.web.studies import STUDIES

ROOT = Path(__file__).parents[1]


def test_a_wheel_holds_every_result_that_the_page_shows():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["hatch"]["build"]["targets"]["wheel"]
    held = [ROOT / source for source, place in wheel["force-include"].items() if place == f"semcom/web/{source}"]
    for study in STUDIES:
        paths = list((ROOT / "results").glob(study.files))
        assert paths and all(any(path.is_relative_to(each) for each in held) for path in paths), study.files


def test_the_shipped_weights_stay_within_35_mb():
    assert sum(path.stat().st_size for path in (ROOT / "src" / "semcom" / "weights").rglob("*.*")) <= 35e6

import networkx
import numpy as np
import pytest
from scipy import stats

from semcom.experiments.isac.channel import Errors
from semcom.experiments.points import Key, SeedMeans, curve, read_points

FIGURES = {"accuracy.png", "convergence.png", "symbols.png", "term-errors.png", "theorem.png"}


def test_seed_means_have_students_interval():
    means, values = SeedMeans(), [3.0, 4.5, 4.0, 5.5, 2.0]
    for value in values:
        means.add(Key("m", "s"), value, 10)
    ((_, estimate, samples, seeds),) = means.points()
    assert estimate == pytest.approx([3.8, *stats.ttest_1samp(values, 0).confidence_interval()])
    assert (samples, seeds) == (50, 5)


def test_gain_is_a_ratio_of_error_rates():
    errors = Errors()
    errors.add(Key("gain", "s"), np.arange(1000) < 30, np.full(1000, 3), 8)
    ((_, gain, _, _),) = errors.points(1)
    assert gain.value == pytest.approx(20)
    assert 18 < gain.low < gain.value < gain.high < 22


def test_reproduce_measures_once_and_draws_from_its_files(cli, tmp_path):
    networkx.write_edgelist(networkx.karate_club_graph(), tmp_path / "Karate_Club.txt", data=False)
    out = tmp_path / "out"
    command = ["reproduce", "isac", "--data", str(tmp_path / "Karate_Club.txt"), "-o", str(out)]
    first = cli(*command, "--seeds", "2", "--messages", "2", "--steps", "3")
    assert {path.name for path in out.iterdir()} == FIGURES | {"karate-club.json", "theorem.json"}
    points = read_points(out / "karate-club.json")
    assert all(estimate.low <= estimate.value <= estimate.high and samples for _, estimate, samples, _ in points)
    assert curve(points, "symbols", "no inference", "whole graph")[0][1].value == 6  # One of 34 terms.
    assert curve(points, "symbols", "gae", "whole graph")[0][1].value == 25

    (out / "karate-club.json").write_text('{"format": "semcom-points", "version": 1, "points": [{}]}')
    assert "karate-club.json, point 1" in cli(*command).err
    assert "common neighbours" in first.out

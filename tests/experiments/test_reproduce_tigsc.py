import numpy as np
import pytest
import torch
from scipy import stats

import semcom
from semcom.experiments.points import curve, read_points
from semcom.experiments.tigsc import claims, fair, figures, study
from semcom.experiments.tigsc.gradients import gradient_shares
from semcom.experiments.tigsc.models import learned
from semcom.training.folder import WEIGHTS, load_tensors, read_config


@pytest.fixture
def reproduce(cli, corpus_file, tmp_path, monkeypatch):
    monkeypatch.setitem(study.SCALES, "quick", study.Scale(100, 2, 2, 500, 2, 4))
    monkeypatch.setattr(study, "sentence_similarity", lambda references, outputs: [0.5] * len(outputs))
    command = ["reproduce", "ti-gsc", "--scale", "quick", "-o", tmp_path]
    return lambda *options, data=corpus_file: cli(*command, "--data", data, *options)


def test_one_figure_trains_only_what_it_lacks(reproduce, tmp_path, monkeypatch, sentences):
    assert "3 models to train and 4 curves" in reproduce("--figure", 8, "--estimate").err
    assert not list(tmp_path.iterdir())

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(study.Study, "measure", interrupt)
        assert reproduce("--figure", 8).code == 130
    assert "0 models to train and 4 curves" in reproduce("--figure", 8).err
    assert {path.name for path in (tmp_path / "models").iterdir()} == {"base", "awgn-jot", "awgn-blind"}
    rows = semcom.read_results(tmp_path / "figure-8.json")
    assert {row.snr_db for row in rows} == set(range(0, 25, 3)) and len(rows) == 4 * 9
    assert rows[-1].system == "fixed-cc" and rows[-1].scores["exact"].value == 1

    (tmp_path / "figure-8.pdf").unlink()
    assert "to train" not in reproduce("--figure", 8).err and (tmp_path / "figure-8.pdf").exists()
    (tmp_path / "other.txt").write_text("\n".join(sentences[600:900]))
    assert "other data or another scale" in reproduce("--figure", 6, data=tmp_path / "other.txt").err


def test_nmse_and_tsne(reproduce, tmp_path):
    assert reproduce("--figure", 7, 12).code == 0
    ((step, nmse),) = curve(read_points(tmp_path / "figure-7.json"), "nmse", "ti-gsc, AOT", "rayleigh")
    assert step == 2 and nmse.low < 2 < nmse.high + 0.5  # A random phase that is not undone: E|1 - exp(jφ)|² = 2.
    assert (tmp_path / "figure-12.png").exists()


def test_a_paired_difference_has_the_paired_interval():
    first, second = learned("aot", "awgn"), learned("jot", "awgn")
    shared = torch.rand(9, 500, generator=torch.Generator().manual_seed(0))
    scores = {first: shared + 0.01 * shared.flip(1), second: shared}

    class Measured:
        each = staticmethod(lambda which, score: scores[which])

    point = next(claims.compare(Measured, claims.Comparison("difference", first, second)))
    wanted = stats.ttest_rel(scores[first][0], scores[second][0]).confidence_interval()
    unpaired = stats.ttest_ind(scores[first][0], scores[second][0]).confidence_interval()
    # It is wider than Student's, since it allows for rare large differences that the sample missed.
    assert point.estimate.value == pytest.approx(np.mean(wanted), abs=1e-5)
    assert unpaired.low / 4 < point.estimate.low < wanted.low < wanted.high < point.estimate.high < unpaired.high / 3


def test_curves_that_share_a_file_are_the_same_measurement():
    by_name = {}
    for figure in figures.FIGURES.values():
        for each in figure.curves:
            assert by_name.setdefault(each.name, each[1:]) == each[1:]


def test_the_frozen_experiment_changes_only_the_suppressor(reproduce, tmp_path):
    assert "7 models to train and 8 curves" in reproduce("--figure", "frozen").err
    before, after = (load_tensors(tmp_path / "models" / f"rayleigh-{name}" / WEIGHTS)[0] for name in ("csi", "frozen"))
    assert all(torch.equal(before[name], after[name]) for name in before) and len(after) > len(before)
    (row, *_) = semcom.read_results(tmp_path / "measured" / "rayleigh-csi-withheld-in-rayleigh.json")
    assert row.side_information == "none"
    compared = "frozen deepsc with a suppressor against deepsc, its CSI taken away"
    assert len(curve(read_points(tmp_path / "frozen.json"), "bleu1 gain", compared, "rayleigh")) == 9
    assert (tmp_path / "frozen.png").exists()


def test_the_cold_start_has_neither_help_and_the_ablations_drop_one_term(reproduce, tmp_path, monkeypatch):
    assert "10 models to train" in reproduce("--figure", "cold", "--estimate").err
    assert "11 models to train" in reproduce("--figure", "ablations", "--estimate").err
    monkeypatch.setitem(study.SCALES, "quick", study.Scale(100, 1, 1, 500, 1, 4))
    for name in ("cold", "ablations"):  # The first comparison of each stands for the rest.
        first = fair.Experiment(fair.EXPERIMENTS[name].comparisons[:1], fair.EXPERIMENTS[name].weighed[:1])
        monkeypatch.setitem(figures.FIGURES, name, figures.Figure(first.curves, first.write, None))
    assert reproduce("--figure", "cold", "ablations").code == 0
    configs = {path.name.removeprefix("rician-"): read_config(path) for path in (tmp_path / "models").iterdir()}
    for name in ("cold-jot", "cold-blind"):
        assert (configs[name]["start"], configs[name]["autoencoder"]["aligned"]) == (None, False)
    assert configs["strong-no-adversarial"]["gan"] == configs["strong"]["gan"] | {"adversarial_weight": 0}
    assert curve(read_points(tmp_path / "cold.json"), "validation loss", "deepsc, cold", "rician")[-1][0] == 3
    weighed = {key.measure for key, share, *_ in read_points(tmp_path / "ablations.json") if share.value > 0}
    assert {"adversarial gradient", "syntactic gradient", "semantic gradient"} <= weighed


def test_a_share_of_the_gradient_follows_its_own_weight_and_the_cross_entropys(sentences):
    def shares(**weights):
        folder, lines = semcom.trained_folder("ti-gsc"), sentences[:20]
        found = gradient_shares(folder, semcom.GanConfig(**weights), semcom.Rayleigh(), lines, batches=2)
        return np.array([found[term].value for term in ("adversarial", "syntactic", "semantic")])

    usual = shares()
    changed = shares(cross_entropy_weight=2.0, adversarial_weight=0.0, syntactic_weight=0.6)
    assert usual.all() and changed == pytest.approx(usual * [0, 6 / 2, 1 / 2])


@pytest.mark.parametrize("paper", ["ti-gsc", "isac"])
def test_no_input_is_overwritten(refused, corpus_file, tmp_path, paper):
    (tmp_path / "figure-6.png").symlink_to(corpus_file)
    assert "would overwrite an input" in refused("reproduce", paper, "--data", corpus_file, "-o", tmp_path)

import csv
import math
from dataclasses import replace

import pytest
import torch
from scipy import special

import semcom
from semcom.evaluation.outage import share_delivered
from semcom.link.simulation import seeded


@pytest.fixture(scope="module")
def rows(bpsk, sentences):
    return semcom.evaluate([bpsk], sentences[:20], [semcom.AWGN(), semcom.Rician(4)], [-3, 7.5])


def test_exact_delivery_and_rate_follow_theory(bpsk):
    class Coherent:
        def receive(self, observations):
            for seen in observations:
                seen.samples[0] = seen.h
            return bpsk.receiver.receive(observations)

    system = replace(bpsk, receiver=Coherent(), side_information=semcom.SideInformation(csi=True))
    (row,) = semcom.evaluate([system], ["a b"] * 3000, [semcom.AWGN()], [3])
    assert row.scores["exact"].low < (1 - special.erfc(math.sqrt(10**0.3)) / 2) ** 24 < row.scores["exact"].high
    assert (row.symbols_per_word, row.side_information, row.messages) == (12.5, "true CSI", 3000)


def test_chunks_do_not_change_the_result(bpsk, sentences, rows, monkeypatch):
    monkeypatch.setattr("semcom.evaluation.sweep._CHUNK", 7)
    (row,) = semcom.evaluate([bpsk], iter(sentences[:20]), [semcom.Rician(4)], [7.5])
    assert replace(row, scores={}) == replace(rows[3], scores={})
    for name, estimate in row.scores.items():
        assert tuple(estimate) == pytest.approx(tuple(rows[3].scores[name]), rel=1e-4)


def test_a_refused_line_is_named_and_scores_zero(capsys):
    (row,) = semcom.evaluate([semcom.load_system("ti-gsc")], ["the debate is closed", "会议"], [semcom.AWGN()], [24])
    assert (row.refused, row.scores["bleu1"].value, row.symbols_per_word) == (1, 0.5, 8)
    assert "message 2 holds '会'" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["r.json", "r.csv"])
def test_results_round_trip_and_names_stay_text(rows, tmp_path, name):
    rows = [replace(row, system='=SUM(1,2) "x"', data="'@007") for row in rows]
    semcom.write_results(rows, tmp_path / name)
    assert [row.flat() for row in semcom.read_results(tmp_path / name)] == [row.flat() for row in rows]
    assert name == "r.json" or "\"'=SUM" in (tmp_path / name).read_text()


def test_a_csv_saved_by_a_european_spreadsheet(rows, tmp_path):
    semcom.write_results(rows, tmp_path / "a.csv")
    header, *body = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    lines = ["My results", "", ";".join(header).upper(), *(";".join(row).replace(".", ",") for row in body), ";;;"]
    (tmp_path / "b.csv").write_text("\r\n".join(lines), "utf-8-sig")
    assert semcom.read_results(tmp_path / "b.csv") == semcom.read_results(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 9', "version 9"),
        ("7.5", '"high"', "row 2: snr_db is 'high'"),
        ("rows", "x", "not a result"),
    ],
)
def test_damaged_results(rows, tmp_path, refused, old, new, cause):
    semcom.write_results(rows, path := tmp_path / "r.json")
    path.write_text(path.read_text().replace(old, new))
    assert cause in refused("plot", path, "-o", tmp_path / "f.png")


def test_figures_in_three_formats(rows, tmp_path, cli):
    semcom.write_results([replace(row, system=r"_$\bad$ <b>") for row in rows], tmp_path / "r.json")
    assert cli("plot", tmp_path / "r.json", "-o", tmp_path / "f", "--score", "wer").code == 0
    assert (tmp_path / "f.png").read_bytes()[1:4] == b"PNG" and (tmp_path / "f.pdf").read_bytes()[:4] == b"%PDF"
    svg = (tmp_path / "f.svg").read_text()
    assert "no side information" in svg and "symbols a word" in svg and "<b>" not in svg


@pytest.mark.parametrize("channel", [semcom.Rayleigh(), semcom.Rician(1), semcom.Rician(5)])
def test_the_outage_limit_is_the_share_of_fades_that_carry_the_rate(channel):
    h = channel(torch.ones(200_000, 1), 0.0, seeded(0)).h
    counted = (torch.log2(1 + h.abs().square() * 10**0.3) >= 0.9).float().mean()
    assert share_delivered(channel, 3, 0.9) == pytest.approx(float(counted), abs=0.004)


def test_one_command_draws_a_system_beside_published_curves(rows, cli, corpus_file, tmp_path):
    semcom.write_results([replace(row, system="published") for row in rows], tmp_path / "theirs.json")
    options = ["--channel", "awgn", "--snr", -3, 3, "--limit", 5, "--outage", 8, "--beside", tmp_path / "theirs.json"]
    result = cli("eval", "--system", "fixed-cc", "--data", corpus_file, *options, "--figure", tmp_path / "f.svg")
    limits = [line.split()[-4] for line in result.out.splitlines() if line.startswith("outage limit")]
    assert limits == ["0.000", "1.000"]  # One bit a symbol needs 0 dB.
    assert all(name in (tmp_path / "f.svg").read_text() for name in ("published", "fixed-cc", "outage limit"))

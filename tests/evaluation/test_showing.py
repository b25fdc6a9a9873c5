"""Figures, tables and notebooks."""

import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from matplotlib.figure import Figure

import semcom
from semcom.evaluation.curves import curves, named_apart
from semcom.intervals import Estimate


@pytest.fixture(scope="module")
def rows(one_bit):
    return semcom.evaluate([one_bit("first"), one_bit("second", symbols=2)], ["yes sir"] * 200, ["awgn"], [-6, -3])


def styles(figure):
    return {line.get_label(): (line.get_color(), line.get_marker()) for line in figure.axes[0].get_lines()}


def test_a_system_keeps_its_style_across_figures(rows):
    both, alone = (styles(semcom.plot(some, labels="short")) for some in (rows, rows[2:]))
    assert alone == {"second": both["second"]} and both["first"] != both["second"]


def test_drawing_errors_in_ones_own_axes(rows):
    axes = Figure().subplots()
    assert semcom.plot(rows, score="exact", ax=axes, log=True, labels={"first": "Ours"}) is axes.figure
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["Ours", "second"]
    assert axes.get_yscale() == "log"
    assert list(axes.get_lines()[0].get_ydata()) == [1 - row.scores["exact"].value for row in rows[:2]]
    with pytest.raises(semcom.SemcomError, match="one axes for each channel"):
        semcom.plot([*rows, replace(rows[0], channel="other")], ax=axes)


def test_a_short_label_still_names_side_information(rows):
    assert list(curves([replace(rows[0], side_information="true CSI")], labels="short")) == ["first; given true CSI"]


def test_the_rates_of_one_system_make_one_curve_for_each_snr(rows):
    rates = [replace(row, system=f"mine @{row.symbols_per_word:g}") for row in rows]
    lines = semcom.plot(rates, x="rate", labels="short").axes[0].get_lines()
    assert {line.get_label(): list(line.get_xdata()) for line in lines} == {
        "mine; -6 dB": [0.5, 1],
        "mine; -3 dB": [0.5, 1],
    }


def test_namesakes_never_share_a_curve(rows, tmp_path):
    other = [replace(row, scores={"bleu1": Estimate(0.1, 0, 0.2)}) for row in rows[:2]]
    assert len(curves(rows[:2] + other)) == 2 and len(curves(rows[:2] * 2)) == 1
    a, b = replace(rows[0], codebook="a"), replace(rows[1], codebook="b")
    assert len(curves([a, b])) == 2 and len(curves([a, rows[1]])) == 1
    assert len(curves([a, replace(b, channel="rayleigh")])) == 1
    named = named_apart({tmp_path / "a.json": rows[:2], tmp_path / "b.json": other})
    assert {row.system for row in named} == {"first [a]", "first [b]"}
    assert named_apart({tmp_path / "a.json": rows[:1], tmp_path / "b.json": rows[1:]}) == rows


def test_a_latex_table_spells_out_names(rows, tmp_path):
    semcom.write_results([replace(rows[0], system=r"[a_b] & 5% \input{x} λΦ")], tmp_path / "t.tex", ["exact"])
    _, _, begin, _, header, _, line, *_ = (tmp_path / "t.tex").read_text("utf-8").splitlines()
    name, side_information, snr_db, exact = line.split(" & ")
    assert name == r"{[}a\_b] \& 5\% \textbackslash{}input\{x\} $\lambda$$\Phi$"
    assert (begin, header) == (r"\begin{tabular}{llrr}", r"system & side information & SNR dB & exact \\")
    assert (side_information, snr_db) == ("none", "$-$6")
    assert exact.startswith(f"{rows[0].scores['exact'].value:.3f} $\\pm$")


def test_a_latex_table_states_shared_conditions_once(rows, tmp_path):
    semcom.write_results(rows, tmp_path / "t.tex", ["exact"])
    _, _, _, _, header, *_, note = (tmp_path / "t.tex").read_text("utf-8").splitlines()
    assert "symbols/word" in header and "channel" not in header and "channel: awgn; messages: 200;" in note


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_latex_table_with_every_score_fits_the_page(rows, tmp_path):
    semcom.write_results(
        [replace(rows[0], system="*[my_own] ~^<é> αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"), *rows], tmp_path / "t.tex"
    )
    paper = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{t}\end{document}"
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", paper], cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True
    )
    assert run.returncode == 0 and b"Overfull" not in run.stdout


def test_results_go_into_a_data_frame(rows):
    frame = pytest.importorskip("pandas").DataFrame(rows.flat())
    assert (
        frame.pivot(index="snr_db", columns="system", values="exact").loc[-3, "first"] == rows[1].scores["exact"].value
    )


def test_a_notebook_shows_short_text_and_a_picture(rows, corpus_file):
    formatter = pytest.importorskip("IPython.core.formatters").DisplayFormatter()
    many = type(rows)([replace(rows[0], system="<b>")] * 500)
    shown = formatter.format(many)[0]
    assert "&lt;b&gt;" in shown["text/html"] and len(shown["text/plain"]) < 5000 and "480 more" in shown["text/plain"]
    assert formatter.format(semcom.plot(rows))[0]["image/png"][1:4] == b"PNG"
    assert len(repr(semcom.load_corpus(corpus_file))) < 300 and len(repr(rows[0])) < 300


def test_a_notebook_shows_progress(one_bit, monkeypatch):
    shown = []
    handle = SimpleNamespace(update=lambda bundle, raw: shown.append(bundle["text/plain"]))
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None)))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=lambda *_, **__: handle))
    semcom.evaluate([one_bit()], ["yes sir"], ["awgn"], [0, 3])
    assert shown == ["0% one-bit, messages 1 to 1", "50% one-bit, messages 1 to 1", ""]

import pytest

import semcom

SMALL = ["--steps", 30, "--vocabulary", 500]


@pytest.mark.parametrize("rate", [4, 16])
def test_from_scratch_at_a_given_rate(cli, corpus_file, sentences, tmp_path, rate):
    assert cli("train", "lm-map", "--data", corpus_file, "-o", tmp_path, *SMALL, "--symbols-per-word", rate).code == 0
    (row,) = semcom.evaluate([semcom.load_system(tmp_path)], sentences[-100:], [semcom.AWGN()], [3])
    assert row.symbols_per_word == pytest.approx(rate, rel=0.03) and row.scores["bleu1"].value > 0.93


def test_going_on_from_a_trained_system_learns_new_text_and_keeps_the_old(cli, corpus_file, sentences, tmp_path):
    cipher = str.maketrans("abcdefghijklmnopqrstuvwxyz", "αβγδεζηθικλμνξοπρστυφχψωϝϙ")
    greek = [line.translate(cipher) for line in sentences]
    (tmp_path / "greek.txt").write_text("\n".join(greek[:600]), "utf-8")
    cli("train", "lm-map", "--data", corpus_file, "-o", tmp_path / "old", *SMALL)
    cli(
        "train",
        "lm-map",
        "--data",
        tmp_path / "greek.txt",
        "-o",
        tmp_path / "new",
        *SMALL,
        "--start-from",
        tmp_path / "old",
    )
    old, new = (semcom.load_system(tmp_path / name) for name in ("old", "new"))
    before, after = semcom.evaluate([old, new], greek[-40:], [semcom.AWGN()], [0])
    assert after.symbols_per_word < before.symbols_per_word / 4 and after.scores["bleu1"].value > 0.9
    assert semcom.evaluate([new], sentences[-40:], [semcom.AWGN()], [0])[0].scores["bleu1"].value > 0.85
    line = "Any line: 你好, 12 ½!"
    assert semcom.simulate(new, [line], semcom.AWGN(), 15)[0].text == line
    assert old.codebook != new.codebook


def test_an_impossible_rate_is_refused(cli, corpus_file, tmp_path):
    result = cli("train", "lm-map", "--data", corpus_file, "-o", tmp_path / "m", "--symbols-per-word", 1)
    assert result.code == 1 and "too few for this corpus" in result.err and not (tmp_path / "m").exists()

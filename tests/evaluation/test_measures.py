"""What a sweep measures besides the text scores, against the theory of one BPSK symbol."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

import semcom
from semcom.evaluation.comparing import differences, pool
from semcom.intervals import Estimate

YES = ["yes sir"] * 1000
SIGMA = math.sqrt(0.5)  # Of the noise's real part at 0 dB.


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_only_wrong_lines_that_are_not_doubted_count_as_unflagged(one_bit):
    unchecked, checked = semcom.evaluate([one_bit(), one_bit("checked", sure=-0.3)], YES, ["awgn"], [0])
    assert holds(unchecked.scores["unflagged"], norm.cdf(0, 1, SIGMA))
    assert holds(checked.scores["unflagged"], norm.cdf(0, 1, SIGMA) - norm.cdf(-0.3, 1, SIGMA))
    assert checked.scores["unflagged"].value < unchecked.scores["unflagged"].value


def test_repeating_a_symbol_gains_nothing_at_equal_energy_a_word(one_bit):
    once, often = semcom.evaluate([one_bit(), one_bit("often", symbols=8)], YES, ["awgn"], energies_db=[-3])
    assert once.energy_db == often.energy_db == -3
    assert once.snr_db - often.snr_db == pytest.approx(10 * math.log10(8))
    truth = norm.cdf(math.sqrt(2 * 2 * 10**-0.3))  # Two words make one bit.
    assert holds(once.scores["exact"], truth) and holds(often.scores["exact"], truth)


def test_rounds_follow_the_geometric_distribution_and_combining_shortens_them(one_bit):
    systems = [one_bit(sure=1), one_bit("combining", sure=1, combines=True)]
    plain, combining = semcom.evaluate(systems, YES, ["awgn"], [0], rounds=3)
    assert holds(plain.scores["delivered"], 7 / 8) and holds(plain.scores["rounds"], 1.75)
    assert holds(plain.scores["throughput"], 2 * 7 / 8 / 1.75)
    assert plain.scores["symbols"].value == pytest.approx(2 * plain.symbols_per_word)
    assert combining.scores["delivered"].low > plain.scores["delivered"].high
    (same,) = differences(semcom.evaluate([one_bit(sure=0)] * 2, YES[:50], ["awgn"], [30], rounds=3, per_message=True))
    assert all(low < 0 < high for _, low, high in (same.scores[name] for name in ("symbols", "rounds", "throughput")))
    with pytest.raises(semcom.SemcomError, match="sends no check"):
        semcom.evaluate([one_bit()], YES[:2], ["awgn"], [0], rounds=3)


def test_a_transmitter_that_is_told_the_snr_is_asked_at_each_and_makes_one_curve(one_bit):
    class Adaptive:
        def transmit(self, messages, snr_db):
            return [np.ones(8 if snr_db < 5 else 2) for _ in messages]

    told = replace(one_bit(), transmitter=Adaptive(), side_information=semcom.SideInformation(transmitter_snr=True))
    rows = semcom.evaluate([told], YES[:5], ["awgn"], [0, 10])
    assert [row.symbols_per_word for row in rows] == [4, 1]
    (line,) = semcom.plot(rows).axes[0].get_lines()
    assert line.get_label() == "one-bit; given SNR at the transmitter; 1.00 to 4.00 symbols a word"


def test_peak_to_average_ratio(one_bit):
    class Pulse:
        def transmit(self, messages):
            return [np.array([2.0, 0, 0, 0]) for _ in messages]

    flat, pulse = semcom.evaluate([one_bit(), replace(one_bit("pulse"), transmitter=Pulse())], YES[:3], ["awgn"], [9])
    assert (flat.papr_db, pulse.papr_db) == pytest.approx((0, 10 * math.log10(4)))


def test_paired_differences_are_the_differences_and_are_narrow(bpsk, sentences):
    class Careless:
        def receive(self, observations):
            answers = bpsk.receiver.receive(observations)
            return [semcom.Decoded(each.text[:-1] if i % 20 == 0 else each.text) for i, each in enumerate(answers)]

    systems = [bpsk, replace(bpsk, name="careless", receiver=Careless())]
    first, second = rows = semcom.evaluate(systems, sentences[:400], ["rayleigh"], [12], per_message=True)
    (row,) = differences(rows)
    assert row.system == "careless minus bpsk" and set(row.scores) == set(first.scores)
    for name, estimate in row.scores.items():
        assert estimate.value == pytest.approx(second.scores[name].value - first.scores[name].value)
    assert row.scores["exact"].high < 0 and second.scores["exact"].high > first.scores["exact"].low
    assert np.mean(first.each["bleu1"]) == pytest.approx(first.scores["bleu1"].value)
    with pytest.raises(semcom.SemcomError, match="same messages, channel, seed"):
        differences([first, replace(second, seed=1)])


def test_paired_differences_of_rare_events_are_covered(one_bit):
    (row,) = semcom.evaluate([one_bit()], YES[:100], ["awgn"], [30], per_message=True)
    rng, found = np.random.default_rng(0), []
    for _ in range(200):
        outcomes = rng.choice([[1, 1], [0, 0], [1, 0], [0, 1]], 100, p=[0.7, 0.278, 0.002, 0.02]).T.tolist()
        scores = {"exact": row.scores["exact"]}
        pair = [
            replace(row, system=n, scores=scores, each=row.each | {"exact": o})
            for n, o in zip("ab", outcomes, strict=True)
        ]
        found.append(holds(differences(pair)[0].scores["exact"], 0.018))
    assert np.mean(found) >= 0.91


def test_seeds_and_folders_pool_into_students_band(one_bit):
    (row,) = semcom.evaluate([one_bit()], YES[:3], ["awgn"], [30])
    runs = [
        replace(row, system=f"mine (run-{i})", seed=i, scores={"bleu1": Estimate(value, value - 0.01, value + 0.01)})
        for i, value in enumerate([0.5, 0.6, 0.7])
    ]
    (mean,) = pool(runs)
    assert (mean.system, mean.runs, mean.messages) == ("mine", 3, 9)
    assert mean.scores["bleu1"] == pytest.approx((0.6, 0.6 - 0.24841, 0.6 + 0.24841), abs=1e-5)  # t is 4.3027.
    (alike,) = pool([replace(runs[0], seed=seed) for seed in range(3)])
    assert alike.scores["bleu1"] == pytest.approx((0.5, 0.49, 0.51))
    with pytest.raises(semcom.SemcomError, match="given twice"):
        pool([runs[0], runs[0]])


def test_an_own_score_reaches_files_and_plots(one_bit, tmp_path):
    own = {"chrF": lambda sent, received: len(received) / len(sent)}
    (row,) = rows = semcom.evaluate([one_bit()], YES, ["awgn"], [0], own_scores=own)
    assert holds(row.scores["chrF"], 1 - norm.cdf(0, 1, SIGMA) / 7)
    semcom.write_results(rows, tmp_path / "r.csv")
    assert semcom.plot(semcom.read_results(tmp_path / "r.csv"), score="chrF").axes[0].get_ylabel() == "chrF"


def test_a_scores_object_with_only_add_and_estimates_works(one_bit):
    class Lines:
        count = 0

        def add(self, references, outputs):
            self.count += len(outputs)

        def estimates(self):
            return {"lines": Estimate(self.count, self.count, self.count)}

    (row,) = semcom.evaluate([one_bit()], YES[:7], [semcom.AWGN()], np.array([30]), scores=Lines, per_message=True)
    assert (row.scores["lines"].value, list(row.scores)) == (7, ["lines", "unflagged"])


def test_a_graph_system_gets_term_scores_however_its_terms_are_spelt():
    system = semcom.load_system(f"{__file__.rpartition('evaluation')[0]}stored/v1/graph-map")
    (row,) = semcom.evaluate([system], ['"Medici"\t\tSalviati\t'], ["awgn"], [30], per_message=True)
    assert (row.scores["ter"].value, row.scores["unflagged"].value, row.each["words"]) == (0, 0, [2])
    assert "bleu1" not in row.scores


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"snrs_db": []}, "either SNRs or energies"),
        ({"energies_db": [9]}, "either SNRs or energies"),
        ({"snrs_db": 3}, "list of numbers"),
        ({"snrs_db": [math.nan]}, "must be a number"),
        ({"seed": 0.5}, "seed must be a whole number"),
        ({"rounds": 0}, "rounds must be from 1"),
        ({"limit": 0}, "above 0"),
        ({"training_lines": "Skip"}, "training_lines must be"),
        ({"channels": "awgn"}, "channels must be a list"),
        ({"messages": [7]}, "message 1"),
        ({"own_scores": {"exact": min}}, "built-in"),
        ({"own_scores": {"a_low": min}}, "not end in _low"),
        ({"own_scores": {"mine": min}}, "message 1: the score mine is 'yes sir', not a finite number"),
    ],
)
def test_a_setting_is_obeyed_or_refused(one_bit, settings, cause):
    with pytest.raises(semcom.SemcomError, match=cause):
        semcom.evaluate(
            **{"systems": [one_bit()], "messages": YES[:1], "channels": ["awgn"], "snrs_db": [30]} | settings
        )

from hypothesis import given
from hypothesis import strategies as st

from semcom import Decoded
from semcom.radio.combining import Sighting, align, reconcile


@given(st.lists(st.tuples(st.integers(1, 3), st.booleans(), st.booleans()), max_size=12))
def test_alignment_keeps_every_burst_once_and_pairs_those_that_both_have_read(bursts):
    sides = [[n for n, burst in enumerate(bursts) if burst[side]] for side in (1, 2)]
    first, second = (
        [Sighting(10 * n + lag, bursts[n][0], str(n)) for n in own] for own, lag in zip(sides, (0, 7), strict=True)
    )
    rows = align(first, second)
    assert [i for i, _ in rows if i is not None] == list(range(len(first)))
    assert [j for _, j in rows if j is not None] == list(range(len(second)))
    assert [sides[0][i] for i, j in rows if None not in (i, j)] == sorted(set(sides[0]) & set(sides[1]))
    if set(sides[0]) & set(sides[1]):
        assert [sides[1][j] if i is None else sides[0][i] for i, j in rows] == sorted({*sides[0], *sides[1]})


def test_timing_tells_bursts_of_one_shape_apart():
    first = [Sighting(time, 40, None) for time in (0, 5, 12, 21)]
    assert align(first, [Sighting(105, 40, None), Sighting(112, 40, None)]) == [(0, None), (1, 0), (2, 1), (3, None)]


def test_a_verified_line_outranks_a_combination_and_two_of_them_conflict():
    right, other, third = Decoded("a", 1.0, verified=True), Decoded("b", 1.0, verified=True), Decoded("c", 1.0)
    assert reconcile([right, Decoded.lost()], third) == right
    assert reconcile([right, other], right).doubted and reconcile([Decoded("a", 1.0), Decoded("b", 0.2)], third).doubted
    assert reconcile([Decoded("a", 0.4), Decoded("b", 0.2)], third) == third

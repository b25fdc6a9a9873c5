import math
from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from semcom.text.priors.range_coder import TOTAL, consume, encode, peek, start_decoding

edges = st.one_of(st.integers(0, TOTAL), st.sampled_from([0, 1, TOTAL // 4, TOTAL // 2, TOTAL - 1, TOTAL]))
lines = st.lists(st.tuples(edges, edges).filter(lambda pair: pair[0] != pair[1]).map(sorted), min_size=1, max_size=30)


@given(lines, st.integers(0, 70))
def test_any_intervals_decode_whatever_zeros_follow(intervals, zeros):
    code = encode(np.array(intervals))
    decoder = start_decoding(padded := np.pad(code, (0, zeros)))
    for start, stop in intervals:
        assert start <= peek(decoder) < stop and consume(decoder, padded, start, stop)
    assert code[-1] == 1


@given(lines)
def test_a_code_is_within_a_few_bits_of_the_information(intervals):
    probability = math.prod(Fraction(stop - start, TOTAL) for start, stop in intervals)
    information = math.log2(probability.denominator) - math.log2(probability.numerator)
    assert information - 7 <= len(encode(np.array(intervals))) <= information + 3

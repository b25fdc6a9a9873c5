"""Forward-backward (Bahl, Cocke, Jelinek and Raviv 1974) over the prior's n-grams, for one estimate of the channel.

A state s is a node of the prior's trie. From it the model either emits a token v, with the probability w(s, v), and
moves to the child sv, or backs off with the probability b(s) to the suffix of s and tries again. With L_t(v) the
channel's likelihood in slot t:

    back off   a_t(s) += Σ b(r) a_t(r)          over the states r whose suffix is s, longest first
    emit       a_t+1(sv) += a_t(s) w(s, v) L_t(v) / Z_t,    where Z_t makes a_t+1 sum to 1
    backward   β_t(s) = Σ_v w(s, v) L_t(v) β_t+1(sv) / Z_t + b(s) β_t(suffix of s)
    posterior  P_t(v) = Σ_s a_t(s) w(s, v) L_t(v) β_t+1(sv) / Z_t,    and the evidence is Π Z_t.

A transition is followed only if it holds more than `cut` of Z_t, so the lattice is one path where the signal is clear,
and wide where it is in doubt. The others keep their probability, but all lead to one state, the pool, which remembers
nothing and emits by the tokens' frequencies.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.text.lmmap.decoding.states import POOL, ROOT, Index, States, new_states, state_of
from semcom.text.lmmap.decoding.wide_nodes import WideNodes
from semcom.text.lmmap.tuning import TAIL_CUT
from semcom.text.priors.ngram import NgramPrior

_STATES_PER_TRANSITION = 7  # A transition adds at most an n-gram and its suffixes.
_BLOCK = 256  # Tokens that are tested against the cut at once.


class _Transitions(NamedTuple):
    """The transitions that are followed, by slot and number."""

    used: NDArray[np.int64]
    source: NDArray[np.int32]
    target: NDArray[np.int32]
    metric: NDArray[np.float32]
    """w(s, v) L_t(v)."""
    total: NDArray[np.float32]
    """Z_t, by slot."""


def forward_backward(
    prior: NgramPrior, wide: WideNodes, table: NDArray[np.float32], cut: float, starts: bool, ends: bool
) -> float:
    """Overwrite likelihoods with posteriors, and return the log of the evidence.

    Args:
        prior, wide: The language model, and its `wide_nodes`.
        table: L, (slots, vocabulary).
        cut: The share of a slot's probability below which a transition goes to the pool.
        starts, ends: Whether the line starts and ends with these slots.
    """
    most = int(1 / cut) + 4  # No more transitions than this can each hold more than `cut`.
    states, shape = new_states(len(table) + 1, _STATES_PER_TRANSITION * most), (len(table), 2 * most)
    count, total = np.zeros(len(table), np.int64), np.empty(len(table), np.float32)
    followed = _Transitions(count, np.empty(shape, np.int32), np.empty(shape, np.int32), np.empty(shape, "f"), total)
    evidence = _forward(prior, wide, table, states, followed, cut, cut * TAIL_CUT, starts)
    return evidence + _backward(prior, table, states, followed, ends)


@compiled(fastmath=True, error_model="numpy")
def _forward(
    prior: NgramPrior,
    wide: WideNodes,
    table: NDArray[np.float32],
    states: States,
    followed: _Transitions,
    cut: float,
    tail_cut: float,
    starts: bool,
) -> float:
    """Build the lattice, and return log Π Z_t. Leaves in `table` what each token took to the pool."""
    length, vocabulary = table.shape
    unigram, frequency = prior.weight[1 : 1 + vocabulary], prior.frequency[:vocabulary]
    count, _, _, alpha, _, to_pool, _ = states
    flow = np.zeros(vocabulary, np.float32)  # Σ_s a(s) w(s, v) L(v) over the states longer than the root.
    found = np.empty((16 * followed.source.shape[1], 2), np.int32)  # The state and the child of likely transitions.
    found_metric = np.empty(len(found), np.float32)
    spans = np.empty((alpha.shape[1], 3), np.int64)
    line_start = state_of(states, Index(0), Index(1 + vocabulary), prior.suffix)
    alpha[0, line_start if starts else ROOT] = 1
    evidence = 0.0
    for t in range(length + 1):
        # The last states are asked only for the line's end, which `wide` does not hold, so they keep every child.
        _back_off(prior, wide, states, Index(t), tail_cut if t < length else 0.0, spans)
        if t == length:
            break
        row, at_root, at_pool = table[t], alpha[t, ROOT], alpha[t, POOL]

        # Emit: sum Z_t. The sum so far is at most the final one, so `found` gets every transition to be followed.
        from_root, from_pool = np.float32(0), np.float32(0)
        for v in range(vocabulary):
            from_root += unigram[v] * row[v]
            from_pool += frequency[v] * row[v]
        to_pool[t, ROOT], to_pool[t, POOL] = from_root, from_pool
        total, listed = at_root * from_root + at_pool * from_pool, 0
        for s in range(ROOT + 1, count[t]):
            is_wide = spans[s, 2]
            token, weight = (wide.token, wide.weight) if is_wide else (prior.token, prior.weight)
            here, emitted, bar = alpha[t, s], np.float32(0), np.float32(cut * total)
            for i in range(np.uint32(spans[s, 0]), np.uint32(spans[s, 1])):
                metric = weight[i] * row[token[i]]
                emitted += metric
                flow[token[i]] += here * metric
                if here * metric > bar and listed < len(found):
                    found[listed, 0], found[listed, 1] = s, wide.child[i] if is_wide else i
                    found_metric[listed] = metric
                    listed += 1
            to_pool[t, s] = emitted
            total += here * emitted

        # Follow the transitions above the cut, and take them out of what goes to the pool.
        states.lookup[:] = -1
        bar, scale = np.float32(cut * total), np.float32(1 / total)
        for i in range(listed):
            s, child = found[i, 0], found[i, 1]
            if alpha[t, s] * found_metric[i] > bar:
                _follow(prior, states, followed, Index(t), Index(s), Index(child), found_metric[i], scale)
                flow[prior.token[child]] -= alpha[t, s] * found_metric[i]
        for start in range(0, vocabulary, _BLOCK):
            stop, above = start + _BLOCK, np.int32(0)
            like, u, f, longer = row[start:stop], unigram[start:stop], frequency[start:stop], flow[start:stop]
            for v in range(len(like)):
                above |= (at_root * u[v] + at_pool * f[v]) * like[v] > bar
            for v in range(len(like) if above else 0):
                if (at_root * u[v] + at_pool * f[v]) * like[v] > bar:
                    child = Index(1 + start + v)
                    _follow(prior, states, followed, Index(t), Index(ROOT), child, u[v] * like[v], scale)
                    _follow(prior, states, followed, Index(t), Index(POOL), child, f[v] * like[v], scale)
                    like[v] = 0
            for v in range(len(like)):
                like[v] = max((at_root * u[v] + at_pool * f[v]) * like[v] + longer[v], np.float32(0)) * scale
                longer[v] = 0
        for s in range(count[t]):
            to_pool[t, s] = max(to_pool[t, s], np.float32(0))  # Rounding can leave it just below.
            alpha[t + 1, POOL] += alpha[t, s] * to_pool[t, s] * scale
        followed.total[t] = total
        evidence += np.log(total)
    return evidence


@compiled(fastmath=True, error_model="numpy", _nrt=False)
def _back_off(
    prior: NgramPrior, wide: WideNodes, states: States, t: Index, tail_cut: float, spans: NDArray[np.int64]
) -> None:
    """Pass probability to the suffixes, and set the children that each state will emit: start, stop, if wide."""
    states.backoff[t, POOL] = states.backoff[t, ROOT] = 0
    for s in range(states.used[t] - 1, ROOT, -1):
        node, here = states.node[t, s], states.alpha[t, s]
        start, stop, backoff = Index(prior.children[node]), Index(prior.children[node + 1]), prior.backoff[node]
        is_wide = stop - start > wide.more_than
        if is_wide:
            i = np.searchsorted(wide.nodes, node)
            start, stop, low = wide.first[i], wide.first[i + 1], wide.first[i]
            while low < stop:  # Find the first child below the cut.
                middle = (low + stop) // 2
                low, stop = (middle + 1, stop) if here * wide.weight[middle] >= tail_cut else (low, middle)
            if stop < wide.first[i + 1]:
                backoff += wide.rest[stop]
        elif stop > start and prior.token[stop - 1] == len(prior.frequency) - 1:
            stop -= 1  # The line's end is not sent.
        spans[s, 0], spans[s, 1], spans[s, 2], states.backoff[t, s] = start, stop, is_wide, backoff
        states.alpha[t, states.suffix[t, s]] += here * backoff


# This runs hundreds of times a slot. As a call it would count references to each of its twenty arrays, which takes
# longer than its work, so numba's reference counting is turned off. It must therefore allocate nothing.
@compiled(fastmath=True, error_model="numpy", _nrt=False)
def _follow(
    prior: NgramPrior,
    states: States,
    followed: _Transitions,
    t: Index,
    source: Index,
    child: Index,
    metric: np.float32,
    scale: np.float32,
) -> None:
    """Add the transition from the state `source` to the node `child`, if there is room."""
    i = followed.used[t]
    if i < followed.source.shape[1]:
        target = state_of(states, t + 1, child, prior.suffix)
        followed.source[t, i], followed.target[t, i], followed.metric[t, i] = source, target, metric
        followed.used[t] += 1
        states.alpha[t + 1, target] += states.alpha[t, source] * metric * scale
        states.to_pool[t, source] -= metric


@compiled(fastmath=True, error_model="numpy")
def _backward(
    prior: NgramPrior, table: NDArray[np.float32], states: States, followed: _Transitions, ends: bool
) -> float:
    """Turn what `_forward` left in `table` into posteriors. Returns the log-probability of the ending."""
    count, node, suffix, alpha, backoff, to_pool, _ = states
    length, vocabulary = table.shape
    beta, later = np.empty(node.shape[1], np.float32), np.empty(node.shape[1], np.float32)
    ending = np.float32(0)
    for s in range(count[length]):
        first, last = prior.children[node[length, s]], prior.children[node[length, s] + 1] - 1
        if not ends:
            beta[s] = 1 - backoff[length, s]
        elif s == POOL:
            beta[s] = prior.frequency[vocabulary]
        else:  # The line's end is the last child, if it is one.
            beta[s] = prior.weight[last] if last >= first and prior.token[last] == vocabulary else 0
        ending += alpha[length, s] * beta[s]
    for s in range(count[length]):
        beta[s] /= ending
    for t in range(length - 1, -1, -1):
        for s in range(ROOT + 1, count[t + 1]):
            beta[s] += backoff[t + 1, s] * beta[suffix[t + 1, s]]
        beta, later = later, beta
        row, of_pool, total = table[t], later[POOL], followed.total[t]
        for v in range(vocabulary):
            row[v] *= of_pool
        for s in range(count[t]):
            beta[s] = to_pool[t, s] * of_pool / total
        for i in range(followed.used[t]):
            source, target = followed.source[t, i], followed.target[t, i]
            onward = followed.metric[t, i] * later[target] / total
            beta[source] += onward
            row[prior.token[node[t + 1, target]]] += alpha[t, source] * onward
    return np.log(ending)

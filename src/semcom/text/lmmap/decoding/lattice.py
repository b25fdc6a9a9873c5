"""Forward-backward over the prior's states, for one guess at the channel.

Paths that reach the same n-gram are merged. A move is followed only if it holds more than `cut` of its position's
probability, so the lattice is a single path where the signal is clear, and wide where it is in doubt. The moves that
are not followed keep their probability, pooled in one state that remembers no token.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.text.priors.ngram import NgramPrior

_Index = np.int64  # Passed as one type throughout, so that each helper is compiled once.
_POOL, _ROOT = 0, 1  # The first two slots at each position.
_SLOTS_PER_MOVE = 7  # A move adds at most an n-gram and its suffixes.


class _Lattice(NamedTuple):
    # States, by position and slot. A state's suffix always has an earlier slot.
    states: NDArray[np.int64]
    node: NDArray[np.int32]
    parent: NDArray[np.int32]
    """The slot of its suffix."""
    mass: NDArray[np.float32]
    """Its forward probability, with what backs off into it."""
    pooled: NDArray[np.float32]
    """What it sends to the pool, for each unit of its mass."""
    # Moves, by position and number.
    moves: NDArray[np.int64]
    source: NDArray[np.int32]
    target: NDArray[np.int32]
    share: NDArray[np.float32]
    """NgramPrior × likelihood."""
    total: NDArray[np.float32]
    """By position: what the forward probabilities were divided by."""


def forward_backward(prior: NgramPrior, table: NDArray[np.float32], cut: float, starts: bool, ends: bool) -> float:
    """Overwrite likelihoods, (positions, vocabulary), with posteriors, and return the log of the evidence.

    `starts` and `ends` say whether a line starts and ends with these tokens.
    """
    most = int(1 / cut) + 4
    states, moves = (len(table) + 1, _SLOTS_PER_MOVE * most), (len(table), 2 * most)
    whole, real = np.int32, np.float32
    lattice = _Lattice(
        np.empty(len(table) + 1, np.int64),
        np.empty(states, whole),
        np.empty(states, whole),
        np.empty(states, real),
        np.empty(states, real),
        np.empty(len(table), np.int64),
        np.empty(moves, whole),
        np.empty(moves, whole),
        np.empty(moves, real),
        np.empty(len(table), real),
    )
    return _forward(prior, table, lattice, cut, starts) + _backward(prior, table, lattice, ends)


@compiled(fastmath=True, error_model="numpy")
def _forward(prior: NgramPrior, table: NDArray[np.float32], lattice: _Lattice, cut: float, starts: bool) -> float:
    """Build the lattice. Leaves in `table` the forward probability of each token that went to the pool."""
    token, weight, backoff, suffix, children, frequency = prior
    states, node, parent, mass, pooled, moves, source, target, share, totals = lattice
    length, vocabulary = table.shape
    like = np.zeros(vocabulary + 1, np.float32)  # The boundary cannot be sent.
    flow = np.zeros(vocabulary + 1, np.float32)
    found = np.empty((16 * source.shape[1], 2), np.int32)
    slots = np.full(1 << int(np.log2(4 * node.shape[1])), -1, np.int32)
    node[:, :2], parent[:, :2], mass[:, :2] = 0, _ROOT, 0
    first, states[0] = _arrive(_Index(1 + vocabulary), suffix, slots, node[0], parent[0], mass[0], _Index(2))
    mass[0, first if starts else _ROOT] = 1
    evidence = 0.0
    for t in range(length + 1):
        for slot in range(states[t] - 1, _ROOT, -1):
            mass[t, parent[t, slot]] += mass[t, slot] * backoff[node[t, slot]]
        if t == length:
            break
        row, at_root, at_pool = table[t], mass[t, _ROOT], mass[t, _POOL]
        from_root, from_pool = np.float32(0), np.float32(0)
        for v in range(vocabulary):
            like[v] = row[v]
            from_root += weight[1 + v] * row[v]
            from_pool += frequency[v] * row[v]
            flow[v] = 0
        pooled[t, _ROOT], pooled[t, _POOL] = from_root, from_pool
        # The total so far is at most the final one, so this finds every move that is to be followed.
        total, count = at_root * from_root + at_pool * from_pool, 0
        for slot in range(_ROOT + 1, states[t]):
            here, sent, bar = mass[t, slot], np.float32(0), np.float32(cut * total)
            for child in range(np.uint32(children[node[t, slot]]), np.uint32(children[node[t, slot] + 1])):
                move = weight[child] * like[token[child]]
                sent += move
                flow[token[child]] += here * move
                if here * move > bar and count < len(found):
                    found[count, 0], found[count, 1] = slot, child
                    count += 1
            pooled[t, slot] = sent
            total += here * sent

        slots[:] = -1
        reached, made, bar = _Index(2), 0, np.float32(cut * total)
        for v in range(vocabulary):
            row[v] = (at_root * weight[1 + v] + at_pool * frequency[v]) * like[v]
        for v in range(vocabulary):
            if row[v] > bar:
                to, reached = _arrive(_Index(1 + v), suffix, slots, node[t + 1], parent[t + 1], mass[t + 1], reached)
                source[t, made], target[t, made], share[t, made] = _ROOT, to, weight[1 + v] * like[v]
                source[t, made + 1], target[t, made + 1], share[t, made + 1] = _POOL, to, frequency[v] * like[v]
                made += 2
                row[v] = 0
        for i in range(count):
            slot, child = found[i, 0], found[i, 1]
            move = weight[child] * like[token[child]]
            if mass[t, slot] * move > bar:
                to, reached = _arrive(_Index(child), suffix, slots, node[t + 1], parent[t + 1], mass[t + 1], reached)
                source[t, made], target[t, made], share[t, made] = slot, to, move
                made += 1
                flow[token[child]] -= mass[t, slot] * move
        scale = np.float32(1 / total)
        for v in range(vocabulary):
            row[v] = max(row[v] + flow[v], np.float32(0)) * scale
        for i in range(made):
            mass[t + 1, target[t, i]] += mass[t, source[t, i]] * share[t, i] * scale
            pooled[t, source[t, i]] -= share[t, i]
        for slot in range(states[t]):
            pooled[t, slot] = max(pooled[t, slot], np.float32(0))
            mass[t + 1, _POOL] += mass[t, slot] * pooled[t, slot] * scale
        states[t + 1], moves[t], totals[t] = reached, made, total
        evidence += np.log(total)
    return evidence


@compiled(fastmath=True, error_model="numpy")
def _backward(prior: NgramPrior, table: NDArray[np.float32], lattice: _Lattice, ends: bool) -> float:
    """Turn what `_forward` left in `table` into posteriors. Returns the log-probability of the ending."""
    token, weight, backoff, _, children, frequency = prior
    states, node, parent, mass, pooled, moves, source, target, share, totals = lattice
    length, vocabulary = table.shape
    beta, later = np.empty(node.shape[1], np.float32), np.empty(node.shape[1], np.float32)
    ending = np.float32(0)
    for slot in range(states[length]):
        first, last = children[node[length, slot]], children[node[length, slot] + 1] - 1
        if not ends:
            beta[slot] = 1 - backoff[node[length, slot]]
        elif slot == _POOL:
            beta[slot] = frequency[vocabulary]
        else:
            beta[slot] = weight[last] if last >= first and token[last] == vocabulary else 0
        ending += mass[length, slot] * beta[slot]
    for slot in range(states[length]):
        beta[slot] /= ending
    for t in range(length - 1, -1, -1):
        for slot in range(_ROOT + 1, states[t + 1]):
            beta[slot] += backoff[node[t + 1, slot]] * beta[parent[t + 1, slot]]
        beta, later = later, beta
        row, of_pool = table[t], later[_POOL]
        for v in range(vocabulary):
            row[v] *= of_pool
        for slot in range(states[t]):
            beta[slot] = pooled[t, slot] * of_pool / totals[t]
        for i in range(moves[t]):
            onward = share[t, i] * later[target[t, i]] / totals[t]
            beta[source[t, i]] += onward
            row[token[node[t + 1, target[t, i]]]] += mass[t, source[t, i]] * onward
    return np.log(ending)


@compiled()
def _arrive(
    wanted: _Index,
    suffix: NDArray[np.int32],
    slots: NDArray[np.int32],
    node: NDArray[np.int32],
    parent: NDArray[np.int32],
    mass: NDArray[np.float32],
    count: _Index,
) -> tuple[np.int32, _Index]:
    """The slot of the node `wanted`, and the new number of slots. `slots` is a hash table from nodes to slots."""
    while True:
        # Find the node, or else the shortest of its suffixes that has no slot yet, and add that.
        missing, place, above = wanted, _place(wanted, slots, node), _ROOT
        if slots[place] >= 0:
            return slots[place], count
        while suffix[missing]:
            shorter = _place(_Index(suffix[missing]), slots, node)
            if slots[shorter] >= 0:
                above = slots[shorter]
                break
            missing, place = suffix[missing], shorter
        slots[place], node[count], parent[count], mass[count] = count, missing, above, 0
        count += 1


@compiled()
def _place(wanted: _Index, slots: NDArray[np.int32], node: NDArray[np.int32]) -> _Index:
    """Where a node is in the hash table, or the empty place where it belongs."""
    place = (wanted * 2654435761 >> 12) & (len(slots) - 1)
    while slots[place] >= 0 and node[slots[place]] != wanted:
        place = (place + 1) & (len(slots) - 1)
    return place

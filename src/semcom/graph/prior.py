"""An inference rule in the form that a receiver uses: how one term of a message follows another."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from semcom.graph.graph import Floats, Ints
from semcom.graph.stored import check_indices, check_rows


class Prior(NamedTuple):
    """After `v` comes `u` with the chance `known[v, u] + guessed[v, u] + jump[v] * landing[u]`.

    The first two matrices share one set of sparse rows. A step that is not `known` reveals a link, so the
    next step goes straight back along it with the chance `back[u]`, and otherwise follows the rule.
    """

    starts: NDArray[np.int32]
    targets: NDArray[np.int32]
    known: Floats
    guessed: Floats
    jump: Floats
    landing: Floats
    back: Floats
    first: Floats
    """The chance that a message starts at each term."""

    @classmethod
    def from_weights(
        cls, pairs: Ints, known: Floats, guessed: Floats, jump: Floats, landing: Floats, back: Floats, first: Floats
    ) -> Prior:
        """Scale to chances. `known` and `guessed` weigh each of `pairs`, and the rest each term."""
        order, count = np.argsort(pairs[:, 0], kind="stable"), len(jump)
        total = np.bincount(pairs[:, 0], known + guessed, count) + jump
        starts = np.concatenate([[0], np.bincount(pairs[:, 0], minlength=count).cumsum()])
        steps = ((weights / total[pairs[:, 0]])[order] for weights in (known, guessed))
        chances = (*steps, jump / total, landing / landing.sum(), back, first / first.sum())
        return cls(starts.astype(np.int32), pairs[order, 1].astype(np.int32), *(c.astype(np.float32) for c in chances))

    @classmethod
    def from_shortlists(cls, pairs: Ints, chances: Floats, count: int) -> Prior:
        """From the likeliest terms after each term. What they leave is spread over all terms."""
        jump = np.maximum(1 - np.bincount(pairs[:, 0], chances, count), 0.01)
        arrivals = np.bincount(pairs[:, 1], chances, count) + jump.mean()
        return cls.from_weights(pairs, chances, 0 * chances, jump, np.ones(count), np.zeros(count), arrivals)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray], count: int) -> Prior:
        """Raises ValueError unless the arrays fit together, for compiled code will trust them."""
        starts, targets = (arrays[name].astype(np.int32, casting="equiv") for name in cls._fields[:2])
        chances = [arrays[name].astype(np.float32, casting="equiv") for name in cls._fields[2:]]
        check_rows("prior", starts, count, targets, *chances[:2])
        check_indices("prior", targets[:, None], count)
        rows = np.arange(count).repeat(np.diff(starts))
        if (np.diff(np.sort(rows * count + targets)) == 0).any():
            raise ValueError("the prior lists a step twice")
        if any(each.shape != (count,) for each in chances[2:]):
            raise ValueError("the prior is for another number of terms")
        if not all(((each >= 0) & (each <= 1)).all() for each in chances):
            raise ValueError("the prior holds a chance outside 0 to 1")
        known, guessed, jump, landing, _, first = chances
        onward = np.bincount(rows, known + guessed, count) + jump
        if not np.allclose([*onward, landing.sum(dtype=float), first.sum(dtype=float)], 1, atol=1e-3):
            raise ValueError("the prior's chances do not add up to 1")
        return cls(starts, targets, *chances)

    def steps(self) -> sparse.csr_array:
        """`known + guessed`, as a matrix."""
        return sparse.csr_array((self.known + self.guessed, self.targets, self.starts), shape=(len(self.jump),) * 2)

    def after(self, term: int) -> Floats:
        """The chance of each other term after `term`."""
        chances, row = self.jump[term] * self.landing.astype(float), slice(*self.starts[term : term + 2])
        chances[self.targets[row]] += self.known[row] + self.guessed[row]
        chances[term] = 0
        return chances / chances.sum()

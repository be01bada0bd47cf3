"""The one way in which parts of the year get copulas of their own: each part becomes a row of the batch."""

import numpy as np

from dcopula._numerics.batches import Results


class Folding:
    """Turns rows of steps into a row for each cell and part, and results of those back.

    `part` numbers each step's part from 0. Shorter parts are padded with missing steps, which kernels skip.
    """

    def __init__(self, part: np.ndarray, count: int) -> None:
        self.part, self.count = part, count
        sizes, order = np.bincount(part, minlength=count), np.argsort(part, kind="stable")
        self._longest = max(int(sizes.max()), 1)
        starts = np.cumsum(sizes) - sizes
        self._place = np.empty(len(part), np.intp)
        self._place[order] = part[order] * self._longest + np.arange(len(part)) - starts[part[order]]
        self._source = np.full(count * self._longest, -1)
        self._source[self._place] = np.arange(len(part))
        self._padding = np.flatnonzero(self._source < 0)

    def take(self, steps: np.ndarray) -> "Folding":
        """That of some of the steps."""
        return Folding(self.part[steps], self.count)

    def fold(self, values: np.ndarray, missing: float = np.nan) -> np.ndarray:
        """A single column, which stands for every step, stays one."""
        if values.shape[1] != len(self.part):
            return np.repeat(values, self.count, axis=0)
        folded = values.take(self._source, axis=1)
        folded[:, self._padding] = missing
        return folded.reshape(-1, self._longest)

    def unfold(self, results: Results, per_step: tuple[str, ...] = ()) -> Results:
        """The results `per_step` in their steps' places, and the others with a new axis of parts."""
        found = {}
        for name, values in results.items():
            rows = len(values) // self.count
            if name in per_step:
                found[name] = values.reshape(rows, len(self._source), *values.shape[2:]).take(
                    self._place, axis=1
                )
            else:
                found[name] = values.reshape(rows, self.count, *values.shape[1:])
        return found

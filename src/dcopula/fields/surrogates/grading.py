"""Sorts a volume's cells into grades: ranks that are coarse, and so need no sort of the whole box.

The edges between grades are quantiles of a sample of the cells, and a tie at an edge is a grade of its own.
Grades depend on the order of the values alone, and the number of cells in each is exact.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from dcopula._engine.volumes import Volume
from dcopula._numerics.global_ranks import bucket_of
from dcopula.fields.surrogates.workspace import Workspace

_SAMPLE = 2**18
_CELLS_PER_EDGE, _FEWEST_EDGES, _MOST_EDGES = 128, 128, 1024


class Graded(NamedTuple):
    """Each cell's grade, which rises with its value, and how many cells have each."""

    grades: Volume
    counts: np.ndarray  # type: ignore[assignment]

    @classmethod
    def of(cls, slabs: Iterable[np.ndarray], size: int, space: Workspace) -> "Graded":
        """From slabs of grades below `size`."""
        grades, counts = space.volume(np.uint16), np.zeros(size, np.int64)
        for box, slab in zip(space.layout.planes, slabs, strict=True):
            grades.write(box, slab)
            counts += np.bincount(slab.ravel(), minlength=size)
        return cls(grades, counts)

    def middles(self) -> np.ndarray:
        """The quantile at the middle of each grade."""
        return (self.counts.cumsum() - 0.5 * self.counts) / self.counts.sum()

    def looked_up(self, table: np.ndarray, space: Workspace) -> Iterable[np.ndarray]:
        """Slabs with each cell's entry in a table by grade."""
        return map(table.take, space.slabs(self.grades))

    def means(self, values: Volume, space: Workspace) -> np.ndarray:
        """The mean of the `values` in each grade."""
        slabs = zip(space.slabs(self.grades), space.slabs(values), strict=True)
        sums = sum(np.bincount(grades.ravel(), own.ravel(), len(self.counts)) for grades, own in slabs)
        return sums / np.maximum(self.counts, 1)


def graded(values: Volume, space: Workspace) -> Graded:
    share = _SAMPLE / space.cells
    parts = [
        slab.ravel() if share >= 1 else slab.ravel()[_picks(slab.size, share)] for slab in space.slabs(values)
    ]
    sample = np.sort(np.concatenate(parts)).astype(float)
    places = _edge_places(len(sample))
    tied = sample[places][
        sample.searchsorted(sample[places], "right") - sample.searchsorted(sample[places]) > 1
    ]
    edges = np.union1d(sample[places], np.nextafter(tied, -np.inf))
    return Graded.of((bucket_of(slab, edges) for slab in space.slabs(values)), len(edges) + 1, space)


@lru_cache(maxsize=4)
def _picks(size: int, share: float) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(size, int(np.ceil(share * size)), replace=False))


def _edge_places(size: int) -> np.ndarray:
    """In a sorted sample. Half of them are even in normal scores, which resolves the tails."""
    count, deepest = np.clip(size // _CELLS_PER_EDGE, _FEWEST_EDGES, _MOST_EDGES), special.ndtri(0.5 / size)
    quantiles = np.append(np.linspace(0.0, 1.0, count), special.ndtr(np.linspace(deepest, -deepest, count)))
    return np.unique(np.rint(quantiles * (size - 1)).astype(int))

"""What counting needs to know of each cell of a field: a code for its quantile bin, its rank and its value.

Of the N ranks, a cell's value spans a stretch. Its *code* is k if that lies within bin k and stops short
of its upper edge, and `bins + k` if it starts in bin k and reaches that edge or beyond. At most one value
reaches each edge from below, so counts per code say exactly how to share it among the bins afterwards.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numba import from_dtype, types
from numpy.typing import DTypeLike

from dcopula._numerics.compiling import kernel
from dcopula._numerics.elementary import minimum, where
from dcopula._numerics.global_ranks import Standing
from dcopula._numerics.large_integers import above

#: For a statistic without bins of its own: ties that fill one of so many shape its Gaussian reference.
TIE_BINS = 50


class Cells(NamedTuple):
    """A box of them, always with three axes."""

    code: np.ndarray
    rank: np.ndarray  # twice the distance from the middle rank
    value: np.ndarray

    @classmethod
    def of(cls, records: np.ndarray) -> "Cells":
        # NumPy copies records field by field, and plain bytes many times faster.
        box = as_3d(np.ascontiguousarray(records.view((np.void, records.itemsize)))).view(records.dtype)
        cells = cls(*(np.empty(box.shape, dtype) for dtype in (np.uint16, np.float32, box["value"].dtype)))
        _separator(box.dtype)(box.ravel(), *(part.ravel() for part in cells))
        return cells


@cache
def _separator(dtype: np.dtype) -> Callable[..., None]:
    """NumPy would go over the records once for each field, and slowly."""
    fields = (types.uint16, types.float32, from_dtype(dtype["value"]))
    signature = (
        types.Array(from_dtype(dtype), 1, "C", readonly=True),
        *(field[::1] for field in fields),
    )

    @partial(kernel, variant=dtype["value"].name, signature=signature)
    def separate(records: np.ndarray, code: np.ndarray, rank: np.ndarray, value: np.ndarray) -> None:
        for k in range(len(records)):
            code[k], rank[k], value[k] = records[k]["code"], records[k]["rank"], records[k]["value"]

    return separate


def as_3d(array: np.ndarray) -> np.ndarray:
    """The same array with leading axes of length 1, so that one loop serves 1 to 3 dimensions."""
    return array.reshape((1,) * (3 - array.ndim) + array.shape)


def require_finite(values: np.ndarray) -> None:
    """A periodic box has no outside, so a missing value in it is a fault."""
    if not np.isfinite(values).all():
        raise ValueError(
            "The field holds NaN or infinite values, but a periodic box needs a value in every cell. "
            "Fill them; or if they mark cells outside a domain, give smooth and pair_copula periodic=False."
        )


def record_type(values: DTypeLike) -> np.dtype:
    value = np.float32 if np.can_cast(values, np.float32) else np.float64
    return np.dtype([("code", np.uint32), ("rank", np.float32), ("value", value)])


def describe(values: np.ndarray, standing: Standing, *, bins: int, periodic: bool = True) -> np.ndarray:
    """A record for each cell."""
    if periodic:
        require_finite(values)
    records = np.empty(values.shape, record_type(values.dtype))
    flat, below, size = records.reshape(-1), standing.below.ravel(), standing.size.ravel()
    # Only covariances are made of these, in which a large mean would cancel. Float32 leaves room enough.
    shift = standing.least if flat["value"].dtype == np.float64 and np.isfinite(standing.least) else None
    given = values.ravel()
    for start in range(0, len(flat), 2**15):
        part = slice(start, start + 2**15)
        flat["value"][part] = given[part] if shift is None else above(given[part], shift)
        flat["code"][part], flat["rank"][part] = code_and_rank(
            below[part].astype(float), size[part].astype(float), max(float(standing.total), 1.0), bins
        )
    return records


def of_grades(counts: np.ndarray, bins: int) -> np.ndarray:
    """A record for each of some rising grades that hold so many cells, which count as tied."""
    standing = Standing(counts.cumsum() - counts, counts, int(counts.sum()))
    return describe(np.zeros(len(counts), np.float32), standing, bins=bins)


@kernel
def code_and_rank(
    below: np.ndarray, size: np.ndarray, total: float, bins: int
) -> tuple[np.ndarray, np.ndarray]:
    code, rank = np.empty(len(below), np.uint16), np.empty(len(below), np.float32)
    for k in range(len(below)):
        # Both operands are exact and division rounds correctly, so this is the integer quotient.
        first = minimum(np.floor(below[k] * bins / total), bins - 1.0)
        code[k] = np.int32(where((below[k] + size[k]) * bins >= (first + 1.0) * total, first + bins, first))
        rank[k] = 2 * below[k] + size[k] - total
    return code, rank


def codes_by_rank(bins: int) -> np.ndarray:
    """The codes, from that of the lowest values up."""
    return np.arange(2 * bins).reshape(2, -1).T.ravel()


def in_rank_order(counts: np.ndarray) -> np.ndarray:
    """Counts by code along every axis, rearranged so that the codes run from the lowest values up."""
    order = codes_by_rank(len(counts) // 2)
    return counts[np.ix_(*[order] * counts.ndim)]

"""Gives each cell the value that has its rank, for values and cells that are spread over many blocks.

The ranks are cut into runs. Each block sends a run the values that belong in it, and the ranks it wants.
"""

from collections.abc import Iterable

import numpy as np

from dcopula._numerics.global_ranks import Standing


def whole_ranks(_: np.ndarray, standing: Standing) -> np.ndarray:
    """From 0."""
    return standing.below.astype(np.int64)


def ranked_type(values: np.dtype) -> np.dtype:
    return np.dtype([("below", np.int64), ("size", np.int64), ("value", values)])


def ranked_values(values: np.ndarray, standing: Standing) -> np.ndarray:
    records = np.empty(values.shape, ranked_type(values.dtype))
    records["below"], records["size"], records["value"] = standing.below, standing.size, values
    return records


def values_by_run(
    records: np.ndarray, *, cuts: np.ndarray
) -> tuple[list[tuple[np.ndarray, np.ndarray]], None]:
    """For each run, the lowest ranks and the values of those that reach into it. A tie may reach several."""
    below, first = np.unique(records["below"], return_index=True)
    stop, values = below + records["size"].ravel()[first], records["value"].ravel()[first]
    parts = map(slice, stop.searchsorted(cuts[:-1], "right"), below.searchsorted(cuts[1:]))
    return [(below[part], values[part]) for part in parts], None


def ranks_by_run(ranks: np.ndarray, *, cuts: np.ndarray) -> tuple[list[np.ndarray], None]:
    rising = np.sort(ranks, axis=None)
    return np.split(rising, rising.searchsorted(cuts[1:-1])), None


def values_of_ranks(
    known: Iterable[tuple[np.ndarray, np.ndarray]], wanted: Iterable[np.ndarray]
) -> tuple[list[np.ndarray], None]:
    """For one run, what each block has asked for."""
    below, values = map(np.concatenate, zip(*known, strict=True))
    order = np.argsort(below, kind="stable")
    below, values = below[order], values[order]
    return [values[below.searchsorted(ranks, "right") - 1] for ranks in wanted], None


def in_places(ranks: np.ndarray, by_run: Iterable[np.ndarray]) -> np.ndarray:
    """A block's values, from the answers of all runs."""
    rising = np.concatenate(list(by_run))
    values = np.empty_like(rising)
    values[np.argsort(ranks, axis=None)] = rising
    return values.reshape(ranks.shape)

"""Integers beyond ±2⁵³, of which several round to one float64, the type that kernels work in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

#: Float64 holds every integer up to this size.
EXACT_LIMIT = 2**53


@dataclass(frozen=True)
class OrderOnly:
    """Marks a kernel whose results depend only on the order within each series, so any integers suit it."""

    kernel: Callable[..., Mapping[str, np.ndarray]]

    def __call__(self, *series: np.ndarray) -> Mapping[str, np.ndarray]:
        return self.kernel(*series)


def may_be_large(dtype: np.dtype) -> bool:
    return dtype.kind in "iu" and dtype.itemsize == 8


def holds_large(values: np.ndarray) -> bool:
    if not may_be_large(values.dtype):
        return False
    return bool(values.max(initial=0) > EXACT_LIMIT or values.min(initial=0) < -EXACT_LIMIT)


def in_same_order(rows: np.ndarray) -> np.ndarray:
    """Small integers with the order and the ties of each row."""
    order = np.argsort(rows, axis=1)
    ordered, small = np.take_along_axis(rows, order, axis=1), np.zeros(rows.shape, np.int64)
    np.put_along_axis(small, order[:, 1:], np.cumsum(ordered[:, 1:] != ordered[:, :-1], axis=1), axis=1)
    return small


def require_distinct(rows: np.ndarray, name: str = "An input") -> None:
    """Refuse integers that differ within a row, but would not as floats."""
    if not holds_large(rows):
        return
    ordered = np.sort(rows, axis=-1)
    lower, upper = ordered[..., :-1], ordered[..., 1:]
    merged = (lower != upper) & (lower.astype(np.float64) == upper.astype(np.float64))
    if merged.any():
        raise merging_error(name, lower[merged][0], upper[merged][0])


def kept_distinct(values: np.ndarray) -> np.ndarray:
    """`values`, once it is sure that all of them stay distinct as floats."""
    if holds_large(values):
        require_distinct(values.ravel())
    return values


def above(values: np.ndarray, least: float | np.integer) -> np.ndarray:
    """`values - least` in float64. An integer is subtracted before anything is rounded."""
    if isinstance(least, np.integer):
        # Unsigned arithmetic wraps around, which makes even the widest difference exact.
        return (values.astype(np.uint64) - least.astype(np.uint64)).astype(np.float64)
    return values - np.float64(least)


def merging_error(name: str, one: object, other: object) -> ValueError:
    return ValueError(
        f"{name} holds {one} and {other}, which are the same number in float64, as this call needs them. "
        "Subtract an offset first, or convert to float if the difference does not matter."
    )

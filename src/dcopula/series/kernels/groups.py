"""Runs a kernel on each part of the year that has a copula of its own, and gathers the results."""

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from dcopula._numerics.batches import Results

#: The steps of each part of the year, or None if there is one copula.
Members = Sequence[np.ndarray] | None


def each_group(
    kernel: Callable[..., Results], members: Members, per_step: Collection[str], x: np.ndarray, y: np.ndarray
) -> Results:
    """A kernel of two series, on each part of the year as if it were all."""
    if members is None:
        return kernel(x, y)
    return gathered((kernel(x.take(steps, 1), y.take(steps, 1)) for steps in members), members, per_step)


def each_with_its_model(
    kernel: Callable[..., Results],
    members: Sequence[np.ndarray],
    per_step: Collection[str],
    width: int,
    *arrays: np.ndarray,
) -> Results:
    """A kernel of some arrays and a model, from those followed by each part's `width` model variables."""
    split = len(arrays) - width * len(members)
    given = np.broadcast_arrays(*arrays[:split])
    found = (
        kernel(*(array.take(steps, 1) for array in given), *arrays[start : start + width])
        for steps, start in zip(members, range(split, len(arrays), width), strict=True)
    )
    return gathered(found, members, per_step)


def gathered(parts: Iterable[Results], members: Sequence[np.ndarray], per_step: Collection[str]) -> Results:
    """The results `per_step` in their places, and the others along a new axis."""
    parts = list(parts)
    found = {name: np.stack([part[name] for part in parts], axis=1) for name in parts[0].keys() - per_step}
    for name in parts[0].keys() & per_step:
        rows, _, *own = parts[0][name].shape
        found[name] = np.empty((rows, sum(map(len, members)), *own))
        for part, chosen in zip(parts, members, strict=True):
            found[name][:, chosen] = part[name]
    return found

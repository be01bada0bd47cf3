"""Chooses the lattice offsets that stand for one separation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

#: The lowest and the highest offset along each axis.
Span = tuple[np.ndarray, np.ndarray]

_GOLDEN_ANGLE = np.pi * (3.0 - np.sqrt(5.0))
_CANDIDATES_PER_DIRECTION = 64
_LENGTH_TOLERANCE = 0.002


class Wedge(NamedTuple):
    """The directions in one of some equal bins of μ, the cosine to the line of sight along `axis`."""

    axis: int
    number: int
    bins: int

    def holds(self, offsets: np.ndarray, spacing: np.ndarray) -> np.ndarray:
        """A cosine on an edge, as 3/5 is, belongs to the upper bin however it is rounded."""
        found = (cosines(offsets, spacing, self.axis) * self.bins + 1e-9).astype(int)
        return np.minimum(found, self.bins - 1) == self.number

    def even_directions(self, count: int, ndim: int) -> np.ndarray:
        """Unit vectors that cover the wedge."""
        ends, place = np.array([self.number, self.number + 1]) / self.bins, (np.arange(count) + 0.5) / count
        if ndim == 2:
            angle = np.interp(place, [0, 1], np.arccos(ends)) * (-1) ** np.arange(count)
            units = np.column_stack([np.sin(angle), np.cos(angle)])
        else:
            units = _spiral(np.interp(place, [0, 1], ends))
        return np.roll(units, self.axis + 1, axis=1)  # the last column was the line of sight


def cosines(offsets: np.ndarray, spacing: np.ndarray, axis: int) -> np.ndarray:
    """Of the angle between each offset and an axis, without their sign."""
    return np.abs(offsets[:, axis]) * spacing[axis] / lengths(offsets, spacing)


def shell_lengths(shells: int, spacing: np.ndarray) -> np.ndarray:
    """The mean length of all offsets in each of the shells around 1 to `shells` cells."""
    cell = spacing.max()
    steps = [np.arange(int((shells + 0.5) * cell / step) + 1) * step / cell for step in spacing]
    *leading, last = [(along**2, 1.0 + (along > 0)) for along in steps]  # a step stands for its opposite too
    squares, times = last
    if len(leading) == 2:
        # A plane has far fewer lengths than offsets.
        other_squares, other_times = leading.pop()
        squares, which = np.unique(np.add.outer(other_squares, squares).ravel(), return_inverse=True)
        times = np.bincount(which, np.outer(other_times, times).ravel())
    sums = np.zeros((2, shells + 2))
    for square, often in zip(*(leading[0] if leading else ([0.0], [1.0])), strict=True):
        length = np.sqrt(square + squares)
        shell = np.minimum(length + 0.5, shells + 1).astype(int)
        sums += [np.bincount(shell, often * times * each, shells + 2) for each in (length, 1.0)]
    return cell * sums[0, 1:-1] / sums[1, 1:-1]


def lengths(offsets: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """The length of each offset."""
    return np.linalg.norm(offsets * spacing, axis=1)


def offsets_around(
    separation: float, spacing: np.ndarray, directions: int | None, shape: Sequence[int] | None = None
) -> np.ndarray:
    """Offsets within half a cell of `separation`, one of each pair d and −d; all if `directions` is None."""
    shell = _half_shell(separation, spacing)
    shell = shell if shape is None else shell[(np.abs(shell) < shape).all(axis=1)]  # in a box with edges
    return spread_among(shell, separation, spacing, directions)


def spread_among(
    shell: np.ndarray,
    separation: float,
    spacing: np.ndarray,
    directions: int | None,
    wedge: Wedge | None = None,
) -> np.ndarray:
    """So many of the offsets of a `shell`, or all, spread over the sphere or over one `wedge` of it."""
    shell = shell if wedge is None else shell[wedge.holds(shell, spacing)]
    if directions is None or directions >= len(shell):
        return shell
    wanted = min(len(shell), _CANDIDATES_PER_DIRECTION * directions)
    candidates = shell[np.argsort(np.arange(len(shell)) * _GOLDEN_ANGLE % 1.0, kind="stable")[:wanted]]
    length = lengths(candidates, spacing)
    unit, excess = candidates * spacing / length[:, None], length / separation - 1.0
    targets = (wedge.even_directions if wedge else _even_directions)(directions, len(spacing))

    chosen = np.empty(directions, int)
    for place, target in enumerate(targets):
        nearness = np.abs(unit @ target)
        nearness[chosen[:place]] = -1.0
        chosen[place] = nearness.argmax()
    _balance_lengths(chosen, unit, excess, targets)
    return candidates[chosen]


def triangles(sides: np.ndarray, spacing: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` rows of the offsets of two corners from the first, with all sides within half a cell."""
    shell, rng = _half_shell(sides[1], spacing), np.random.default_rng(0)
    thirds, seconds = np.concatenate([shell, -shell]), offsets_around(sides[0], spacing, count)
    chosen: dict[bytes, np.ndarray] = {}
    excess = np.zeros(2)
    for k in range(count if len(seconds) and len(thirds) else 0):
        second = seconds[k % len(seconds)] * (-1) ** (k + k // len(seconds))
        closing = lengths(thirds - second, spacing)
        fitting = np.flatnonzero(
            (np.abs(closing - sides[2]) <= 0.5 * spacing.max() * (1.0 + 1e-9)) & (closing > 0)
        )
        if len(fitting):
            # Of a few around the axis, the one that best keeps the mean lengths right.
            few = rng.permutation(fitting)[:8]
            excesses = excess + np.column_stack([lengths(thirds[few], spacing), closing[few]]) - sides[1:]
            best = np.linalg.norm(excesses, axis=1).argmin()
            corners = np.concatenate([second, thirds[few[best]]])
            if corners.tobytes() not in chosen:
                chosen[corners.tobytes()], excess = corners, excesses[best]
    return np.array(list(chosen.values()))


def _half_shell(separation: float, spacing: np.ndarray) -> np.ndarray:
    slack = 0.5 * spacing.max() * (1.0 + 1e-9)
    inner, outer = max(separation - slack, 0.0), separation + slack
    reach = (outer / spacing[:-1]).astype(int)
    leading = np.indices(2 * reach + 1).reshape(len(reach), np.prod(2 * reach + 1)).T - reach
    # Solving for the last component keeps the work to the shell's area, not the ball's volume.
    across = ((leading * spacing[:-1]) ** 2).sum(axis=1)
    first = np.ceil(np.sqrt(np.maximum(inner**2 - across, 0.0)) / spacing[-1]).astype(int)
    last = np.floor(np.sqrt(np.maximum(outer**2 - across, 0.0)) / spacing[-1]).astype(int)
    counts = np.where(across <= outer**2, np.maximum(last - first + 1, 0), 0)
    along = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts - first, counts)
    # The leading components are in lexical order, so the zero vector is in their middle.
    positive = np.repeat(np.arange(len(leading)) > len(leading) // 2, counts)
    return np.column_stack([np.repeat(leading, counts, axis=0), along])[(along > 0) | positive]


def _even_directions(count: int, ndim: int) -> np.ndarray:
    """Unit vectors that cover a half circle, or in a Fibonacci spiral a hemisphere."""
    place = (np.arange(count) + 0.5) / count
    if ndim < 3:
        return np.column_stack([np.sin(np.pi * place), np.cos(np.pi * place)])[:, :ndim]
    return _spiral(place)


def _spiral(heights: np.ndarray) -> np.ndarray:
    azimuth, ring = _GOLDEN_ANGLE * np.arange(len(heights)), np.sqrt(1.0 - heights**2)
    return np.column_stack([ring * np.cos(azimuth), ring * np.sin(azimuth), heights])


def _balance_lengths(chosen: np.ndarray, unit: np.ndarray, excess: np.ndarray, targets: np.ndarray) -> None:
    """Swap offsets for their neighbours until the mean length is right, turning as little as possible."""
    for place in np.tile(np.arange(len(chosen)), 3):
        total = excess[chosen].sum()
        if abs(total) < _LENGTH_TOLERANCE * len(chosen):
            return
        gain = abs(total) - np.abs(total - excess[chosen[place]] + excess)
        gain[chosen] = 0.0
        turn = 1.0 - np.abs(unit @ targets[place])
        # A direction may move about as far as the next one lies.
        merit = np.where(turn < 4.0 / len(chosen), gain / (turn + 0.5 / len(chosen)), 0.0)
        if merit.max() > 0.0:
            chosen[place] = merit.argmax()

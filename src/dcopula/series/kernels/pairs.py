"""Pseudo-observations: points in the unit square, or rectangles where values are tied."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dcopula._numerics import correlation
from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.elementary import where
from dcopula._numerics.ranks import Ranking, drop_unpaired, rank_pairs
from dcopula.families.base import probabilities
from dcopula.series.kernels.folding import Folding

# The widths that mark why a step has no u and v.
CONSTANT_SEASON = 1.0  # its value says nothing of its rank
OUTSIDE_SUPPORT = np.inf  # of the margin that was asked for; then the whole row has none
UNDECLARED_MISSING = 2.0  # the row holds a value such as −999, and so has none either


class Known(NamedTuple):
    """One variable's probability is `centre`, or where it is tied lies in an interval around that.

    Where all steps are points, the width may be one column of 0.
    """

    centre: np.ndarray
    width: np.ndarray

    @classmethod
    def point(cls, centre: np.ndarray) -> "Known":
        return cls(centre, np.zeros((len(centre), 1)))


def with_like_widths(variables: Sequence[Known]) -> list[Known]:
    """If any of them has a width at every step, all have."""
    if all(each.width.shape[1] == 1 for each in variables):
        return list(variables)
    return [Known(c, width if width.shape == c.shape else np.zeros(c.shape)) for c, width in variables]


def drop_unshared(series: Sequence[np.ndarray]) -> None:
    """Set all to NaN wherever any is missing. The first collects the gaps, and then hands them out."""
    for other in (*series[1:], *series[1:-1]):
        drop_unpaired(series[0], other)


class Pairs(NamedTuple):
    """Each step lies in the rectangle u ± u_width / 2, v ± v_width / 2, which is mostly a point.

    A missing step has NaN for both u and v. Where all steps are points, both widths may be one column of 0.
    """

    u: np.ndarray
    v: np.ndarray
    u_width: np.ndarray
    v_width: np.ndarray

    @classmethod
    def points(cls, u: np.ndarray, v: np.ndarray) -> "Pairs":
        return cls(u, v, np.zeros((len(u), 1)), np.zeros((len(u), 1)))

    @classmethod
    def of(cls, *variables: Known) -> "Pairs":
        first, second = with_like_widths(variables)
        return cls(first.centre, second.centre, first.width, second.width)

    def rows(self, chosen: np.ndarray) -> "Pairs":
        return Pairs(*(part[chosen] for part in self))

    def folded(self, folding: Folding) -> "Pairs":
        """With a row for each part of the year."""
        return Pairs(*map(folding.fold, self, (np.nan, np.nan, 0.0, 0.0)))


class Extrapolation(NamedTuple):
    """For pairs whose margins were learnt from other steps."""

    #: Whether x lies beyond the range that was learnt from.
    extrapolated: np.ndarray
    #: The part of each normal score beyond ±7.5, which u and v are too near 0 or 1 to hold.
    u_excess: np.ndarray
    v_excess: np.ndarray


class Ranked(NamedTuple):
    """Pairs, with the rankings of their u and of their v."""

    pairs: Pairs
    x: Ranking
    y: Ranking

    @classmethod
    def of(cls, pairs: Pairs) -> "Ranked":
        return cls(pairs, *rank_pairs(pairs.u, pairs.v))

    def tied_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Those with intervals of u, and those with intervals of v."""
        return _has_intervals(self.pairs.u, self.pairs.u_width), _has_intervals(
            self.pairs.v, self.pairs.v_width
        )

    def spearman(self) -> np.ndarray:
        """Ranks within seasons stay as they are: ranking them again would part different seasons' ties."""
        rho, tied = correlation.spearman(self.x, self.y), self.tied_rows()
        either = tied[0] | tied[1]
        return np.where(either, correlation.pearson(*self.scores(tied)), rho) if either.any() else rho

    def scores(self, tied: tuple[np.ndarray, np.ndarray]) -> list[np.ndarray]:
        """For each series, what `spearman` correlates, given its `tied_rows`."""
        return [
            given if rows.all() else np.where(rows[:, None], given, ranking.uniform())
            for ranking, given, rows in zip((self.x, self.y), self.pairs, tied, strict=False)
        ]


@kernel
def _has_intervals(centre: np.ndarray, width: np.ndarray) -> np.ndarray:
    found = np.empty(len(centre), np.bool_)
    for row in range(len(centre)):
        wide = 0
        for step in range(min(centre.shape[1], width.shape[1])):
            wide += (width[row, step] > 0.0) & np.isfinite(centre[row, step])
        found[row] = wide
    return found


def intervals(centre: np.ndarray, width: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of each tied interval."""
    return np.maximum(centre - 0.5 * width, 0.0), np.minimum(centre + 0.5 * width, 1.0)


@inlined
def reaches_ends(centre: Any, width: Any) -> tuple[Any, Any]:
    """Whether an interval is a mass at the low end, and whether at the high end."""
    return (width > 0.0) & (centre - 0.5 * width < 1e-7), (width > 0.0) & (centre + 0.5 * width > 1.0 - 1e-7)


def mass_or_middle(centre: np.ndarray, width: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ends of each interval that is a mass. Other ties count with their middle."""
    return intervals(centre, _widths_of_masses(centre, width)) if width.any() else (centre, centre)


@kernel
def _widths_of_masses(centre: np.ndarray, width: np.ndarray) -> np.ndarray:
    found = np.empty(centre.shape)
    for row in range(len(centre)):
        for step in range(centre.shape[1]):
            low, high = reaches_ends(centre[row, step], width[row, step])
            found[row, step] = where(low | high, width[row, step], 0.0)
    return found


#: `intervals` for one in a kernel.
interval = inlined(intervals)


def checked_pairs(*parts: np.ndarray) -> Pairs:
    """Any part may be a single column, as the widths are where the pairs came without them."""
    shape = np.broadcast_shapes(*(part.shape for part in parts))
    full = (part if part.shape == shape else np.broadcast_to(part, shape).copy() for part in parts)
    given = Pairs(*full) if any(width.any() for width in parts[2:]) else Pairs.points(next(full), next(full))
    drop_unpaired(given.u, given.v)
    probabilities("u", given.u), probabilities("v", given.v)
    return given

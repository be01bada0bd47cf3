"""Flags the steps at which v is improbable given u."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from dcopula._numerics.batches import Results
from dcopula._numerics.compiling import kernel
from dcopula._numerics.elementary import where
from dcopula.families.evaluation import EDGE
from dcopula.series.dependence.kernels.seasonal_copulas import Fitted, rough_kendall
from dcopula.series.dependence.kernels.vines import Conditionals, Path, Vine, probability_given
from dcopula.series.kernels.pairs import Known, mass_or_middle

RULES = ("opposite", "quadrant", "band")

_NO_LEAN = 1e-12
_UNSEEN = 1e-7  # far rarer than any step of a record


@dataclass(frozen=True)
class Flagging:
    """Which steps to flag, and whether their probabilities are wanted too."""

    alpha: float
    rule: str
    probability: bool = False
    #: For steps that are extrapolated: the values that a date's season had when the margins were learnt.
    season_size: float = np.inf


def flag_steps(vine: Vine, *parts: np.ndarray, flagging: Flagging) -> Results:
    """`flag`, and perhaps `p`, the probability of the response's value or less given the drivers.

    `parts` are each variable's probabilities, then their widths, and then perhaps which steps are
    extrapolated, and each variable's excess scores.
    """
    size = vine.size
    *drivers, response = map(Known, parts[:size], parts[size : 2 * size])
    leading = vine.leading_to(size - 1, vine.conditionals(vine.known_by_place(drivers)))
    # The probability runs from the least to the most as the response runs over a mass.
    ends = mass_or_middle(*response) if response.width.any() else [response.centre]
    found = [probability_given(leading, v) for v in ends]
    lean, mirrored = _lean(leading, flagging.rule)
    extrapolated = with_unseen(parts[2 * size], leading) if len(parts) > 2 * size else np.zeros((), bool)
    if extrapolated.any():
        at, (*excess, own_excess) = np.nonzero(extrapolated), parts[2 * size + 1 :]
        mean, spread = extrapolate(vine, drivers, excess, at, flagging.season_size)
        for p, v in zip(found, ends, strict=True):
            p[at] = special.ndtr((_score(v[at]) + own_excess[at] - mean) / spread)
        if size > 2 and flagging.rule == "opposite":
            lean[at] = np.where(mean == 0, lean[at], 0.5 + np.sign(mean))

    least, most = found[0], found[-1]
    p = least if len(ends) == 1 else 0.5 * (least + most)
    flag = _flag(lean, least, most, flagging.alpha, flagging.rule == "band", mirrored)
    found_too = {"extrapolated": extrapolated} if size > 2 else {}
    return ({"flag": flag, "p": p} if flagging.probability else {"flag": flag}) | found_too


def with_unseen(extrapolated: np.ndarray, leading: Sequence[tuple[Fitted, Known]]) -> np.ndarray:
    """Those steps, and any whose drivers are each in their range but have never come together like that."""
    for _, u in leading[1:]:
        extrapolated = extrapolated | (np.minimum(u.centre, 1.0 - u.centre) < _UNSEEN)
    return extrapolated


def _lean(leading: Sequence[tuple[Fitted, Known]], rule: str) -> tuple[np.ndarray, np.ndarray]:
    """Above ½ where the drivers favour a high response; or below, in the rows that are mirrored."""
    (pair, u), rows = leading[0], len(leading[0][1].centre)
    if len(leading) == 1 or rule != "opposite":
        return u.centre, pair.is_negative() if rule == "opposite" else np.zeros(rows, bool)
    above_median = 1.0 - probability_given(leading, np.full(u.centre.shape, 0.5))
    # Where no driver tells, the sample's own leaning decides, as it does for an independent pair.
    by_sample = 0.5 + sum(pair.kendall[:, None] * (u.centre - 0.5) for pair, u in leading)
    return np.where(np.abs(above_median - 0.5) < _NO_LEAN, by_sample, above_median), np.zeros(rows, bool)


def extrapolate(
    vine: Vine,
    drivers: Sequence[Known],
    excess: Sequence[np.ndarray],
    at: tuple[np.ndarray, ...],
    season_size: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the spread of the response's normal score, `at` steps beyond the range trained on.

    No data says what a copula's tail is like there, and Frank's would level off. So this is the regression of
    Gaussian copulas with the same τ, widened by the errors of the season's mean, its spread and the slopes.
    """
    rows, last = at[0], vine.size - 1

    def rho(one: int, other: int) -> np.ndarray:
        return np.sin(0.5 * np.pi * rough_kendall(vine.pair(one, other).copulas))[rows]

    def residual(path: Path, first: np.ndarray, other: np.ndarray) -> np.ndarray:
        return (first - (own := rho(path[0], path[-1])) * other) / np.sqrt(1.0 - own * own)

    parts = (vine.by_place(each) for each in ([driver.centre for driver in drivers], excess))
    residuals = Conditionals([_score(u[at]) + more[at] for u, more in zip(*parts, strict=True)], residual)
    # Each driver adds what the nearer ones leave of it, to explain what they leave of the response.
    mean, left, squares = np.zeros(len(rows)), np.ones(len(rows)), np.zeros(len(rows))
    for first in reversed(range(last)):
        score, own = residuals.first_of(tuple(range(first, last))), rho(first, last)
        mean, left, squares = mean + own * score * np.sqrt(left), left * (1.0 - own * own), squares + score**2
    n = vine.pairs[0].n[rows]
    with np.errstate(divide="ignore", invalid="ignore"):  # a cell without a fit has no pairs
        return mean, np.sqrt(left * (1.0 + (1.0 + mean**2) / np.minimum(season_size, n) + squares / n))


def _score(p: np.ndarray) -> np.ndarray:
    return special.ndtri(np.clip(p, EDGE, 1.0 - EDGE))


@kernel
def _flag(
    u: np.ndarray, least: np.ndarray, most: np.ndarray, alpha: float, any_u: bool, mirrored: np.ndarray
) -> np.ndarray:
    flag = np.empty(u.shape, np.float32)
    for row in range(len(u)):
        sign = -1.0 if mirrored[row] else 1.0
        for step in range(u.shape[1]):
            side = sign * (u[row, step] - 0.5)
            low = (most[row, step] < alpha) & (any_u | (side > 0.0))
            high = (least[row, step] > 1.0 - alpha) & (any_u | (side < 0.0))
            flag[row, step] = where(high, 1.0, where(low, -1.0, 0.0 * least[row, step]))
    return flag


@kernel
def count_flags(flag: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The low ones and the high ones in each row."""
    n_low, n_high = np.empty(len(flag), np.int64), np.empty(len(flag), np.int64)
    for row in range(len(flag)):
        lows = highs = 0
        for step in range(flag.shape[1]):
            lows += flag[row, step] < 0
            highs += flag[row, step] > 0
        n_low[row], n_high[row] = lows, highs
    return n_low, n_high

"""Flags the steps at which v is improbable given u."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from dcopula._numerics.batches import Results
from dcopula._numerics.compiling import kernel
from dcopula._numerics.elementary import where
from dcopula.families.evaluation import EDGE
from dcopula.series.dependence.kernels.seasonal_copulas import Fitted, rough_kendall
from dcopula.series.kernels.pairs import Extrapolation, Pairs, mass_or_middle

RULES = ("opposite", "quadrant", "band")


@dataclass(frozen=True)
class Flagging:
    """Which steps to flag, and whether their probabilities are wanted too."""

    alpha: float
    rule: str
    probability: bool = False
    #: For steps that are extrapolated: the values that a date's season had when the margins were learnt.
    season_size: float = np.inf


def flag_steps(fitted: Fitted, *parts: np.ndarray, flagging: Flagging) -> Results:
    """`flag`, and perhaps `p` = P(V ≤ v given U = u). `parts` make `Pairs`, then any `Extrapolation`."""
    pairs, beyond = Pairs(*parts[:4]), Extrapolation(*parts[4:]) if parts[4:] else None
    # The probability runs from the least to the most as v runs over a mass.
    ends = mass_or_middle(pairs.v, pairs.v_width) if pairs.v_width.any() else [pairs.v]
    found = [fitted.copulas.conditional(pairs.u, pairs.u_width, v) for v in ends]
    if beyond is not None and beyond.extrapolated.any():
        at = np.divmod(np.flatnonzero(beyond.extrapolated), pairs.u.shape[1])
        mean, spread = extrapolate(fitted, pairs.u[at], beyond.u_excess[at], at[0], flagging.season_size)
        for p, v in zip(found, ends, strict=True):
            p[at] = special.ndtr((_score(v[at]) + beyond.v_excess[at] - mean) / spread)

    least, most = found[0], found[-1]
    p = least if len(ends) == 1 else 0.5 * (least + most)
    mirrored = fitted.is_negative() if flagging.rule == "opposite" else np.zeros(len(p), bool)
    flag = _flag(pairs.u, least, most, flagging.alpha, flagging.rule == "band", mirrored)
    return {"flag": flag, "p": p} if flagging.probability else {"flag": flag}


def extrapolate(
    fitted: Fitted, u: np.ndarray, excess: np.ndarray, rows: np.ndarray, season_size: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the spread of v's normal score, given values of u beyond the range trained on in `rows`.

    No data says what the copula's tail is like there, and Frank's would level off. So this is the regression
    of a Gaussian copula with the same τ, widened by the errors of the season's mean, its spread and
    the slope.
    """
    rho, n = np.sin(0.5 * np.pi * rough_kendall(fitted.copulas))[rows], fitted.n[rows]
    score, years = _score(u) + excess, np.minimum(season_size, n)
    with np.errstate(divide="ignore", invalid="ignore"):  # a cell without a fit has no pairs
        return rho * score, np.sqrt((1 - rho**2) * (1 + 1 / years + score**2 * (rho**2 / years + 1 / n)))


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

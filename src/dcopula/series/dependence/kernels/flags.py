"""Flags the steps at which v is improbable given u."""

from dataclasses import dataclass

import numpy as np

from dcopula._numerics.compiling import kernel
from dcopula.series.dependence.kernels.copulas import Copulas
from dcopula.series.kernels.pairs import Pairs, intervals


@dataclass(frozen=True)
class Flagging:
    """Which steps to flag, and whether their probabilities are wanted too."""

    alpha: float
    rule: str
    probability: bool = False


def flag_rows(pairs: Pairs, copulas: Copulas, flagging: Flagging) -> dict[str, np.ndarray]:
    """`flag`, the counts of low and high flags, and perhaps `p` = P(V ≤ v given U = u)."""
    if pairs.v_width.any():
        # The probability runs from the least to the most as v runs over its tied interval.
        least, most = (
            copulas.conditional(pairs.u, pairs.u_width, v) for v in intervals(pairs.v, pairs.v_width)
        )
    else:
        least = most = copulas.conditional(pairs.u, pairs.u_width, pairs.v)
    flag, low, high = _flag(pairs.u, least, most, flagging.alpha, flagging.rule == "band")
    found = {"flag": flag, "n_low": low, "n_high": high}
    return found | {"p": 0.5 * (least + most)} if flagging.probability else found


@kernel
def _flag(
    u: np.ndarray, least: np.ndarray, most: np.ndarray, alpha: float, any_u: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    flag = np.empty(u.shape, np.float32)
    n_low, n_high = np.empty(len(u), np.int64), np.empty(len(u), np.int64)
    for row in range(len(u)):
        lows = highs = 0
        for step in range(u.shape[1]):
            low = (most[row, step] < alpha) & (any_u | (u[row, step] > 0.5))
            high = (least[row, step] > 1.0 - alpha) & (any_u | (u[row, step] < 0.5))
            flag[row, step] = np.nan if np.isnan(least[row, step]) else np.int32(high) - np.int32(low)
            lows += low
            highs += high
        n_low[row], n_high[row] = lows, highs
    return flag, n_low, n_high

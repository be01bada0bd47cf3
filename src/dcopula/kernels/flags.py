"""Flags the steps at which v is improbable given u."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from dcopula.families import Family
from dcopula.kernels.compiling import kernel
from dcopula.kernels.formulas import scalar_formulas
from dcopula.kernels.likelihood import interval
from dcopula.kernels.pairs import Pairs


@dataclass(frozen=True)
class Flagging:
    """Which steps to flag."""

    alpha: float
    rule: str


def flag_rows(
    pairs: Pairs, family: type[Family], theta: np.ndarray, flagging: Flagging
) -> dict[str, np.ndarray]:
    """`flag`, `p` = P(V ≤ v given U = u), and the counts of low and high flags."""
    p, leeway = _probability_kernel(family)(*pairs, theta)
    flag, low, high = _flag(pairs.u, p, leeway, flagging.alpha, flagging.rule == "band")
    return {"flag": flag, "p": p, "n_low": low, "n_high": high}


@cache
def _probability_kernel(family: type[Family]) -> Callable[..., tuple[np.ndarray, np.ndarray]]:
    copula = scalar_formulas(family)

    @partial(kernel, variant=family.name)
    def probability(
        u: np.ndarray, v: np.ndarray, u_width: np.ndarray, v_width: np.ndarray, theta: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The conditional probability runs over p ± leeway as v runs over its tied interval."""
        p, leeway = np.empty(u.shape), np.zeros(u.shape)
        for row in range(len(u)):
            t, wide_u, wide_v = theta[row], 0, 0
            for step in range(u.shape[1]):
                p[row, step] = copula.h(u[row, step], v[row, step], t)
                wide_u += u_width[row, step] > 0.0
                wide_v += v_width[row, step] > 0.0
            for step in range(u.shape[1] if wide_v else 0):
                low, high = interval(v[row, step], v_width[row, step])
                least, most = copula.h(u[row, step], low, t), copula.h(u[row, step], high, t)
                p[row, step], leeway[row, step] = 0.5 * (most + least), 0.5 * (most - least)
            for step in range(u.shape[1] if wide_u else 0):
                if u_width[row, step] > 0.0:
                    left, right = interval(u[row, step], u_width[row, step])
                    low, high = interval(v[row, step], v_width[row, step])
                    least = (copula.cdf(right, low, t) - copula.cdf(left, low, t)) / (right - left)
                    most = (copula.cdf(right, high, t) - copula.cdf(left, high, t)) / (right - left)
                    p[row, step], leeway[row, step] = 0.5 * (most + least), 0.5 * (most - least)
            for step in range(u.shape[1]):
                p[row, step] += 0.0 * (u[row, step] + t)  # NaN if the step or the fit is missing
        return p, leeway

    return probability


@kernel
def _flag(
    u: np.ndarray, p: np.ndarray, leeway: np.ndarray, alpha: float, any_u: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    flag = np.empty(u.shape, np.float32)
    n_low, n_high = np.empty(len(u), np.int64), np.empty(len(u), np.int64)
    for row in range(len(u)):
        lows = highs = 0
        for step in range(u.shape[1]):
            low = (p[row, step] + leeway[row, step] < alpha) & (any_u | (u[row, step] > 0.5))
            high = (p[row, step] - leeway[row, step] > 1.0 - alpha) & (any_u | (u[row, step] < 0.5))
            flag[row, step] = np.nan if np.isnan(p[row, step]) else np.int32(high) - np.int32(low)
            lows += low
            highs += high
        n_low[row], n_high[row] = lows, highs
    return flag, n_low, n_high

"""Tests ρ against independence, allowing for serial correlation, and controls false discoveries."""

import numpy as np
from scipy import special

from dcopula.kernels import trends
from dcopula.kernels.pairs import Ranked
from dcopula.kernels.preparation import Preparation
from dcopula.kernels.serial import inflation

_FEWEST_EFFECTIVE = 4.0


def correlation_test(ranked: Ranked, preparation: Preparation) -> dict[str, np.ndarray]:
    """`spearman`, the number of independent pairs that would be as telling, and the t test on those."""
    seasons, valid, n = preparation.seasons, ranked.x.size > 0, ranked.x.count
    centred = []
    for ranking, width in ((ranked.x, ranked.pairs.u_width), (ranked.y, ranked.pairs.v_width)):
        ranks = ranking.mean_ranks() - 0.5 * (n[:, None] + 1)
        if preparation.detrend:
            # A heavily tied series was ranked as it is, so its ranks still have the trend.
            tied = np.flatnonzero((valid & (width > 0)).any(axis=1))
            ranks[tied] = trends.detrend(ranks[tied], seasons, ranks[tied], seasons)
        centred.append(np.where(np.isfinite(ranks), ranks, 0.0))
    a, b = centred

    # Each season's mean and slope use up a step.
    used = seasons.count * (1 + preparation.detrend) - 1
    with np.errstate(invalid="ignore", divide="ignore"):
        rho = np.where(n < 3, np.nan, (a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1))).clip(-1, 1)
        effective = np.maximum(n - used, 0) / inflation(a, b, valid)
    effective += 0.0 * rho
    freedom = np.where(effective >= _FEWEST_EFFECTIVE, effective - 2.0, np.nan)
    return {"spearman": rho, "n_effective": effective, "p_value": special.betainc(0.5 * freedom, 0.5, 1 - rho**2)}


def discoveries(p: np.ndarray, *, fdr: float) -> np.ndarray:
    """Which p-values pass Benjamini and Hochberg's procedure. NaN is no test, and does not count."""
    ordered = np.sort(p[np.isfinite(p)])
    passing = ordered[ordered * len(ordered) <= fdr * np.arange(1, len(ordered) + 1)]
    return np.asarray(p <= passing.max(initial=-1.0))

"""Tests ρ against independence, allowing for serial correlation, and controls false discoveries."""

import numpy as np
from scipy import special

from dcopula._numerics import correlation
from dcopula.series.kernels.pairs import Ranked
from dcopula.series.kernels.serial import inflation
from dcopula.series.margins.kernels.preparation import Preparation, anomalies

_FEWEST_EFFECTIVE = 4.0


def correlation_test(ranked: Ranked, preparation: Preparation) -> dict[str, np.ndarray]:
    """`spearman`, the number of independent pairs that would be as telling, and the t test on those."""
    seasons, valid, n = preparation.seasons, ranked.x.size > 0, ranked.x.count
    scores = ranked.scores(ranked.tied_rows())
    if preparation.baseline:
        # The errors of a baseline's means and slopes recur in all other steps, and would pass for dependence.
        own = Preparation(seasons, preparation.detrend)
        scores = [anomalies(score, score, own) for score in scores]
    rho = correlation.pearson(*scores)

    # Each season's mean and slope use up a step, but one that matters less the longer the memory is.
    used, factor = seasons.count * (1 + preparation.detrend) - 1, inflation(scores[0], scores[1], valid)
    effective = np.maximum(n - used / factor, 0.0) / factor + 0.0 * rho
    freedom = np.where(effective >= _FEWEST_EFFECTIVE, effective - 2.0, np.nan)
    return {
        "spearman": rho,
        "n_effective": effective,
        "p_value": special.betainc(0.5 * freedom, 0.5, 1 - rho**2),
    }


def discoveries(p: np.ndarray, *, fdr: float) -> np.ndarray:
    """Which p-values pass Benjamini and Hochberg's procedure. NaN is no test, and does not count."""
    ordered = np.sort(p[np.isfinite(p)])
    passing = ordered[ordered * len(ordered) <= fdr * np.arange(1, len(ordered) + 1)]
    return np.asarray(p <= passing.max(initial=-1.0))

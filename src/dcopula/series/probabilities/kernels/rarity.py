"""How rare it is for both variables to be extreme. The corner in question has been mirrored to high-high."""

import numpy as np
from scipy import special

from dcopula._numerics.batches import Results
from dcopula.series.dependence.kernels.copulas import NO_FAMILY, Copulas
from dcopula.series.dependence.kernels.seasonal_copulas import Fitted
from dcopula.series.probabilities.kernels.kendall_integral import integrated
from dcopula.series.probabilities.kernels.kendall_tables import FARTHEST, normal_score, tabulated


def chances(fitted: Fitted, u: np.ndarray, v: np.ndarray, *, flips: tuple[bool, bool]) -> Results:
    """The probabilities behind the `measures`, which may be averaged over the year.

    A threshold inside a mass, as 0.1 is where half of all days are dry, moves to its inner edge.
    """
    mass, copulas = fitted.mass.T[..., None], fitted.copulas.mirrored(*flips)
    u, v = (np.minimum(np.maximum(p, low), 1.0 - high) for p, low, high in ((u, *mass[:2]), (v, *mass[2:])))
    u, v = (1.0 - p if flip else p for p, flip in zip((u, v), flips, strict=True))
    level = copulas.evaluate("cdf", u, v)
    # By the mirrored copula, as 1 − u − v + C cancels just where it matters.
    both = copulas.mirrored(True, True).evaluate("cdf", 1.0 - u, 1.0 - v)
    kendall, rows = kendall_by_formula(copulas, level)
    if len(rows):
        kendall[rows] = _kendall_without_formula(copulas.rows(rows), level[rows])
    return {
        "u": u,
        "v": v,
        "both": both,
        "neither": level,
        "kendall": kendall,
        "if_independent": (1.0 - u) * (1.0 - v),
        "per_year": both * fitted.steps_per_year[:, None],
    }


def measures(chance: Results, flips: tuple[bool, bool]) -> Results:
    """What `compound` gives."""
    u, v, both = chance["u"], chance["v"], chance["both"]
    equal, fitted = np.where(np.abs(u - v) < 1e-9, 1.0, np.nan), 0.0 * both
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "probability": both,
            "lmf": both / chance["if_independent"],
            "return_and": 1.0 / both,
            "return_or": 1.0 / (1.0 - chance["neither"]),
            "return_kendall": 1.0 / (1.0 - chance["kendall"]),
            "return_years": 1.0 / chance["per_year"],
            "chi": equal * (2.0 - np.log(chance["neither"]) / np.log(u)),
            "chi_bar": equal * (2.0 * np.log1p(-u) / np.log(both) - 1.0),
            "u_used": (1.0 - u if flips[0] else u) + fitted,
            "v_used": (1.0 - v if flips[1] else v) + fitted,
        }


def kendall_by_formula(copulas: Copulas, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """K(level) where the family has a formula for it, and the other rows that have a copula."""
    known = copulas.have_kendall_cdf()
    return copulas.only(known).evaluate("kendall_cdf", level), np.flatnonzero(
        ~known & (copulas.family > NO_FAMILY)
    )


def _kendall_without_formula(copulas: Copulas, level: np.ndarray) -> np.ndarray:
    """From the tables as far out as they are checked, and otherwise by its own integral."""
    score = normal_score(level)
    found = tabulated(copulas, score)
    left = ~(np.maximum(np.abs(score), np.abs(found)) < FARTHEST)
    return np.where(left, integrated(copulas, np.where(left, level, np.nan)), special.ndtr(found))

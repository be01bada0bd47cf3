"""The standard normal distribution, to about 14 digits."""

import numpy as np
from scipy import special

from dcopula._numerics import chebyshev
from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.elementary import exp, log, log1p, maximum, minimum, where

_KNEE = 5.0
_DEEPEST = float(np.log1p(-np.log(2.0**-59)))  # quantiles are for probabilities from 2⁻⁶⁰


def _scaled_tail(t: np.ndarray) -> np.ndarray:
    x = _KNEE * (1.0 + t) / (1.0 - t)
    return 0.5 * (x + _KNEE) * special.erfcx(x / np.sqrt(2.0))


def _scaled_quantile(t: np.ndarray) -> np.ndarray:
    depth = np.expm1(0.5 * (t + 1.0) * _DEEPEST)
    x = np.where(depth < 1, special.erfinv(-np.expm1(-depth)), special.erfcinv(np.exp(-depth))) * np.sqrt(2.0)
    return x * np.sqrt(1.0 + depth) / depth


_TAIL, _QUANTILE = chebyshev.fitted(_scaled_tail), chebyshev.fitted(_scaled_quantile)


@inlined
def normal_cdf(x: float) -> float:
    """Φ(x)."""
    size = minimum(abs(x), 37.0)
    inverse = 1.0 / (size + _KNEE)
    tail = exp(-0.5 * size * size) * inverse * chebyshev.evaluate((size - _KNEE) * inverse, _TAIL, 0)
    return where(x > 0.0, 1.0 - tail, tail)


@inlined
def normal_quantile(p: float) -> float:
    """Φ⁻¹(p)."""
    depth = -log(2.0 * maximum(minimum(p, 1.0 - p), 2.0**-60))
    x = depth / np.sqrt(1.0 + depth) * chebyshev.evaluate(log1p(depth) * (2.0 / _DEEPEST) - 1.0, _QUANTILE, 0)
    return where(p < 0.5, -x, x)


def normal_scores(p: np.ndarray) -> np.ndarray:
    """Φ⁻¹ of an array of floats, which it may overwrite. NaN stays NaN."""
    scores = np.require(p, np.float64, ["C", "W"])
    _to_scores(scores.reshape(-1))
    return scores


@kernel
def _to_scores(p: np.ndarray) -> None:
    for k in range(len(p)):
        p[k] = normal_quantile(p[k]) + 0.0 * p[k]

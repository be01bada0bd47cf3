"""Margins other than ranks: a given distribution, or one of a kind that is fitted to each row."""

from typing import Any

import numpy as np
from scipy import special

from dcopula.families.evaluation import EDGE
from dcopula.series.margins.kernels.l_moments import LAWS, fit_law

AUTO, RANKS = "auto", "ranks"
_POSITIVE = ("expon", "lognorm", "gamma")
FITTED = ("norm", *_POSITIVE, *LAWS)


def is_named(margin: Any) -> bool:
    """Whether a margin is a distribution that the user chose."""
    return margin not in (AUTO, RANKS)


def by_l_moments(margin: Any) -> bool:
    """Such a fit often excludes a value that it was made from, so those values keep their ranks."""
    return isinstance(margin, str) and margin in LAWS


def support(margin: Any) -> tuple[float, float]:
    """The least and greatest values that a margin allows, whatever its fit."""
    if isinstance(margin, str):
        return (0.0 if margin in _POSITIVE else -np.inf), np.inf
    return margin.support()


def is_discrete(margin: Any) -> bool:
    return hasattr(margin, "pmf")


class Distribution:
    """A named margin for each row. If it is fitted, `parameters` has its location, scale and shape."""

    def __init__(self, margin: Any, parameters: np.ndarray) -> None:
        self._margin, self.parameters = margin, parameters
        self._logarithmic, self._normal = margin == "lognorm", margin in ("norm", "lognorm")
        self._location, self._scale, self._shape = parameters.T[..., None]

    @classmethod
    def fitted(cls, margin: Any, values: np.ndarray) -> "Distribution":
        """From each row's sample, unless the margin is a frozen distribution."""
        parameters = np.full((3, len(values), 1), np.nan)
        if isinstance(margin, str):
            # A row outside the support, or without values, just has NaN.
            with np.errstate(all="ignore"):
                parameters[0], parameters[1], parameters[2] = _fit(margin, values)
        return cls(margin, parameters[..., 0].T)

    def outside(self, values: np.ndarray) -> np.ndarray:
        """Where the values are impossible for a margin of this kind."""
        low, high = support(self._margin)
        return (values <= low if self._margin in ("lognorm", "gamma") else values < low) | (values > high)

    def excludes(self, p: np.ndarray) -> np.ndarray:
        """Of the probabilities from `uniform`, those of values that a fit by L-moments leaves no room for."""
        return ((p <= EDGE) | (p >= 1.0 - EDGE)) & by_l_moments(self._margin)

    def uniform(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each value's probability, strictly inside (0, 1), and the width of its interval if it has mass."""
        width = np.zeros(values.shape)
        with np.errstate(all="ignore"):
            if not isinstance(self._margin, str):
                width = np.nan_to_num(self._margin.pmf(values)) if is_discrete(self._margin) else width
                p = self._margin.cdf(values) - 0.5 * width
            elif by_l_moments(self._margin):
                p = LAWS[self._margin].cdf((values - self._location) / self._scale, self._shape)
            else:
                z = ((np.log(values) if self._logarithmic else values) - self._location) / self._scale
                p = special.ndtr(z) if self._normal else special.gammainc(self._shape, z)
        return np.clip(p, EDGE, 1.0 - EDGE), width

    def quantile(self, p: np.ndarray) -> np.ndarray:
        """The value at each probability."""
        p = np.clip(p, EDGE, 1.0 - EDGE)
        if not isinstance(self._margin, str):
            return self._margin.ppf(p)
        if by_l_moments(self._margin):
            return self._location + self._scale * LAWS[self._margin].quantile(p, self._shape)
        z = special.ndtri(p) if self._normal else special.gammaincinv(self._shape, p)
        values = self._location + self._scale * z
        return np.exp(values) if self._logarithmic else values


def _fit(name: str, values: np.ndarray) -> tuple[Any, np.ndarray, Any]:
    """The location, the scale, and the shape or NaN: by L-moments, or else by maximum likelihood."""
    if by_l_moments(name):
        return fit_law(LAWS[name], values)
    valid = np.isfinite(values)

    def mean(terms: np.ndarray) -> np.ndarray:
        return np.where(valid, terms, 0.0).sum(axis=1, keepdims=True) / valid.sum(axis=1, keepdims=True)

    if name in ("norm", "lognorm"):
        normal = np.log(values) if name == "lognorm" else values
        return mean(normal), np.sqrt(mean((normal - mean(normal)) ** 2)), np.nan
    if name == "expon":
        return 0.0, mean(values), 1.0
    # Newton's method on ln k − ψ(k) = gap, from the root of that function's expansion.
    gap = mean(-np.log(values / mean(values)))
    shape = (3.0 - gap + np.sqrt((gap - 3.0) ** 2 + 24.0 * gap)) / (12.0 * gap)
    for _ in range(4):
        step = (np.log(shape) - special.digamma(shape) - gap) / (1.0 / shape - special.zeta(2, shape))
        shape = np.where(
            shape < 1e5, shape - step, shape
        )  # beyond that the start is exact, and this is noise
    return 0.0, mean(values) / shape, shape

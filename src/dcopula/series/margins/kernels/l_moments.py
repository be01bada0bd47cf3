"""Distributions for extremes and skewed sums, fitted to each row by its first three L-moments.

The formulas are Hosking's, and the location, scale and shape are those of `scipy.stats`. Each class gives
its distribution function and quantiles for the location 0 and the scale 1.
"""

from typing import Protocol, TypeAlias

import numpy as np
from scipy import special

from dcopula._numerics.compiling import accumulate, kernel

#: The location, the scale and the shape of each row.
Parameters: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]

_LN_2, _LN_3_HALVES = np.log(2.0), np.log(1.5)
# Below this skewness the gamma function's tails lose digits, and the cube root is normal to within 2e-7.
_NEARLY_NORMAL = 0.01


class Law(Protocol):
    """A kind of distribution with a location, a scale and a shape."""

    def fit(self, mean: np.ndarray, l_scale: np.ndarray, l_skewness: np.ndarray) -> Parameters: ...

    def cdf(self, z: np.ndarray, shape: np.ndarray) -> np.ndarray:
        """Exactly 0 or 1 beyond a bound."""

    def quantile(self, p: np.ndarray, shape: np.ndarray) -> np.ndarray: ...


class ExtremeValue:
    """F = exp(−(1 − k z)^(1/k)), so a positive shape k bounds it above."""

    def fit(self, mean: np.ndarray, l_scale: np.ndarray, l_skewness: np.ndarray) -> Parameters:
        # Newton's method on (1 + τ₃) / 2 = (2⁻ᵏ − 3⁻ᵏ) / (1 − 2⁻ᵏ), whose logarithm is nearly a line in k.
        target, k = np.log(0.5 * (1.0 + l_skewness)), np.zeros(mean.shape)
        for _ in range(5):
            reached = np.log(_decay(_LN_3_HALVES, k) / _decay(_LN_2, k)) - k * _LN_2
            near = np.where(np.abs(k) < 1e-6, 1e-6, k)  # the slope's terms cancel at 0
            slope = _LN_3_HALVES / np.expm1(near * _LN_3_HALVES) - _LN_2 / np.expm1(near * _LN_2) - _LN_2
            k = k - (reached - target) / slope
        gamma = special.gamma(1.0 + k)
        scale = l_scale / (_decay(_LN_2, k) * gamma)
        return mean - scale * np.where(np.abs(k) < 1e-8, np.euler_gamma, (1.0 - gamma) / k), scale, k

    def cdf(self, z: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return np.exp(-np.exp(-_undecayed(z, shape)))

    def quantile(self, p: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return _decay(-np.log(-np.log(p)), shape)


class Pareto:
    """F = 1 − (1 + c z)^(−1/c) from z = 0, so a negative shape c bounds it above."""

    def fit(self, mean: np.ndarray, l_scale: np.ndarray, l_skewness: np.ndarray) -> Parameters:
        k = (1.0 - 3.0 * l_skewness) / (1.0 + l_skewness)
        return mean - (2.0 + k) * l_scale, (1.0 + k) * (2.0 + k) * l_scale, -k

    def cdf(self, z: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return -np.expm1(-_undecayed(np.maximum(z, 0.0), -shape))

    def quantile(self, p: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return _decay(-np.log1p(-p), -shape)


class Pearson:
    """Type III: a gamma distribution, or its mirror image, by its mean, standard deviation and skewness."""

    def fit(self, mean: np.ndarray, l_scale: np.ndarray, l_skewness: np.ndarray) -> Parameters:
        # Hosking's rational approximations of the gamma distribution's shape, which are good to 5e-5.
        size = np.maximum(np.abs(l_skewness), 1e-12)
        a, b = 3.0 * np.pi * size**2, 1.0 - size
        alpha = np.where(
            size < 1 / 3,
            (1.0 + 0.2906 * a) / (a * (1.0 + a * (0.1882 + a * 0.0442))),
            b
            * (0.36067 + b * (-0.59567 + b * 0.25361))
            / (1.0 + b * (-2.78861 + b * (2.56096 - b * 0.77045))),
        )
        spread = l_scale * np.sqrt(np.pi * alpha) / special.poch(alpha, 0.5)
        return mean, spread, np.copysign(2.0 / np.sqrt(alpha), l_skewness)

    def cdf(self, z: np.ndarray, shape: np.ndarray) -> np.ndarray:
        alpha, (rising, falling, normal) = 4.0 / shape**2, self._cases(shape)
        ratio, p = np.maximum(0.5 * shape * z, -1.0), np.full(z.shape, np.nan)
        p[rising] = special.gammainc(alpha[rising], alpha[rising] * (1.0 + ratio[rising]))
        p[falling] = special.gammaincc(alpha[falling], alpha[falling] * (1.0 + ratio[falling]))
        sixth = shape[normal] / 6.0
        p[normal] = special.ndtr(np.expm1(np.log1p(ratio[normal]) / 3.0) / sixth + sixth)
        return p

    def quantile(self, p: np.ndarray, shape: np.ndarray) -> np.ndarray:
        alpha, (rising, falling, normal) = 4.0 / shape**2, self._cases(shape)
        ratio = np.full(p.shape, np.nan)
        ratio[rising] = special.gammaincinv(alpha[rising], p[rising]) / alpha[rising] - 1.0
        ratio[falling] = special.gammainccinv(alpha[falling], p[falling]) / alpha[falling] - 1.0
        sixth = shape[normal] / 6.0
        ratio[normal] = np.expm1(3.0 * np.log1p(sixth * (special.ndtri(p[normal]) - sixth)))
        return 2.0 * ratio / shape

    @staticmethod
    def _cases(shape: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows with a positive skewness, with a negative one, and with next to none."""
        skewness = shape[:, 0]
        return skewness >= _NEARLY_NORMAL, skewness <= -_NEARLY_NORMAL, np.abs(skewness) < _NEARLY_NORMAL


LAWS: dict[str, Law] = {"gev": ExtremeValue(), "genpareto": Pareto(), "pearson3": Pearson()}


def fit_law(law: Law, values: np.ndarray) -> Parameters:
    """As columns. A row gets NaN if it has under three values, or all but one of them are equal."""
    ordered = np.where(np.isfinite(values), values, np.nan)
    ordered.sort(axis=1)
    mean, l_scale, l_skewness = _l_moments(ordered)[..., None]
    usable = np.abs(l_skewness) < 1.0 - 1e-12
    return law.fit(*(np.where(usable, each, np.nan) for each in (mean, l_scale, l_skewness)))


def _decay(y: np.ndarray | float, k: np.ndarray) -> np.ndarray:
    """(1 − exp(−k y)) / k, which is y at k = 0."""
    return y * special.exprel(-k * y)


def _undecayed(z: np.ndarray, k: np.ndarray) -> np.ndarray:
    """The y whose `_decay` is z; infinite beyond the bound 1 / k."""
    return np.where(k == 0.0, z, -np.log1p(np.maximum(-k * z, -1.0)) / k)


@kernel
def _l_moments(ordered: np.ndarray) -> np.ndarray:
    """The unbiased λ₁ and λ₂, and τ₃ = λ₃ / λ₂, of sorted rows that end with their NaNs."""
    found = np.empty((3, len(ordered)))
    for row in range(len(ordered)):
        n = 0
        for step in range(ordered.shape[1]):
            n += np.isfinite(ordered[row, step])
        # About the median, so that a large mean costs no digits.
        median, centre = ordered[row, n // 2], 0.5 * (n - 1)
        total = linear = quadratic = 0.0
        for step in range(n):
            value, place = ordered[row, step] - median, step - centre
            total = accumulate(total, value)
            linear = accumulate(linear, place * value)
            quadratic = accumulate(quadratic, place * place * value)
        second = 2.0 * linear / (n * (n - 1.0))
        third = (6.0 * quadratic - 0.5 * (n * n - 1.0) * total) / (n * (n - 1.0) * (n - 2.0))
        found[0, row], found[1, row] = median + total / n, second
        found[2, row] = third / second if n >= 3 else np.nan
    return found

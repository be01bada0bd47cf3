"""Applies a smoothing window to a tile that comes with its halo, or that spans the whole of an axis."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from numba import uint64
from numpy.typing import DTypeLike

from dcopula._numerics.compiling import kernel
from dcopula._numerics.elementary import maximum, minimum, where
from dcopula.fields.kernels.cell_records import as_3d, require_finite
from dcopula.fields.smoothing.kernels.window_spectra import filtered
from dcopula.fields.smoothing.kernels.window_sums import weighted_sums

_MOST_DIRECT_WEIGHTS = 800  # about where the FFT becomes faster
_NOISE = 1e-14  # of a mean in double precision, relative to the largest magnitude that went into it
# Magnitudes between these neither overflow nor lose digits in single precision.
_SINGLE_RANGE = (1e-20, 1e25)
# A quick way serves if these quantiles of the means lie so many of its errors apart.
_QUANTILES, _CLEARANCE = np.array([0.0, 0.01, *np.linspace(0.1, 1.0, 10)]), 1000.0
_SAMPLE = 4096
_OUTLYING = 1e8  # times the magnitude of nearly all other values


def convolve(
    padded: np.ndarray, factors: list[np.ndarray], dtype: DTypeLike, periodic: bool, wrapped: Sequence[bool]
) -> np.ndarray:
    """The means at all cells whose windows lie inside `padded`.

    It has no halo along the axes that are `wrapped`. Unless `periodic`, NaN is outside.
    """
    values, wraps = (
        as_3d(np.require(padded, dtype, ["C", "W"])),
        (False,) * (3 - padded.ndim) + tuple(wrapped),
    )
    low, high = float(values.min()), float(values.max())
    if np.isfinite([low, high]).all():
        means = _means(values, factors, wraps, low, high)
    else:
        if periodic:
            require_finite(values)
        inside = np.isfinite(values)
        values = np.where(inside, values.astype(float), np.nan)
        weight = _means(inside.astype(float), factors, wraps, 0.0, 1.0)
        low, high = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
        means = _means(np.where(inside, values, 0.0), factors, wraps, np.fmin(low, 0.0), np.fmax(high, 0.0))
        means /= np.maximum(weight, 1e-100)
        usual = np.abs(values).max(initial=0.0, where=inside & ~_outliers(values))
        noise = 100 * _NOISE * usual * any(map(_needs_fft, factors))
        _restore_plateaus(values, means, 1.0, noise, _NOISE, low, high)
    return means.astype(dtype, copy=False).reshape(means.shape[3 - padded.ndim :])


def is_wide_gaussian(factors: list[np.ndarray]) -> bool:
    return len(factors) == 3 and max(factor.size for factor in factors) > 32


def _needs_fft(weights: np.ndarray) -> bool:
    return int(np.count_nonzero(weights)) > _MOST_DIRECT_WEIGHTS


def _means(
    values: np.ndarray, factors: list[np.ndarray], wraps: tuple[bool, ...], low: float, high: float
) -> np.ndarray:
    """By the quickest way whose errors leave the means in their order."""
    factors = list(map(as_3d, factors))
    needs_fft, is_single = any(map(_needs_fft, factors)), values.itemsize == 4
    if is_single and not _SINGLE_RANGE[0] < max(-low, high) < _SINGLE_RANGE[1]:
        return _means(values.astype(float), factors, wraps, low, high)
    if needs_fft and not is_single:
        return _by_double_fft(values, factors, wraps, low, high)

    # The halo would cost an FFT of a Gaussian more than its three passes.
    without_halo = all(whole or n == 1 for whole, n in zip(wraps, values.shape, strict=True))
    if needs_fft or (without_halo and is_wide_gaussian(factors)):
        means = filtered(values, factors, wraps)
        least, most = float(means.min()), float(means.max())
        # Its errors spread over the tile, and would scramble a void.
        noise = 8 * float(np.finfo(values.dtype).eps) * max(-least, most)
        if min(least - low, high - most) > _CLEARANCE * noise and _are_apart(means, noise, 0.0):
            _restore_plateaus(values, means, 1.0, noise, 0.0, low, high)
            return means
    if not needs_fft:
        means, rounding = _directly(values, factors, wraps, low, high)
        if not is_single or _are_apart(means, 0.0, rounding):
            return means
    del means
    return _means(values.astype(float), factors, wraps, low, high)


def _are_apart(means: np.ndarray, noise: float, rounding: float) -> bool:
    """Whether errors of `noise`, and of `rounding` times its own size, hardly move any mean's rank."""
    edges = np.quantile(_sample(means), _QUANTILES, method="nearest").astype(float)
    return bool((np.diff(edges) > _CLEARANCE * (noise + rounding * np.abs(edges[:-1]))).all())


def _sample(values: np.ndarray) -> np.ndarray:
    return values.flat[np.random.default_rng(0).integers(values.size, size=_SAMPLE)]


def _outliers(values: np.ndarray) -> np.ndarray:
    """Such as a fill value that nobody declared."""
    sizes = np.abs(_sample(values))
    return np.abs(values) > (_OUTLYING * np.quantile(sizes[sizes > 0], 0.9) if (sizes > 0).any() else np.inf)


def _by_double_fft(
    values: np.ndarray, factors: list[np.ndarray], wraps: tuple[bool, ...], low: float, high: float
) -> np.ndarray:
    """Outliers go through on their own, or their errors would swamp the cells outside their windows."""
    far = _outliers(values)
    parts = [np.where(far, 0.0, values), np.where(far, values, 0.0)] if far.any() else [values]
    found = []
    for part in parts:
        least, most = (low, high) if part is values else (float(part.min()), float(part.max()))
        found.append(filtered(part, factors, wraps))
        _restore_plateaus(part, found[-1], 1.0, _NOISE * max(-least, most), _NOISE, least, most)
    return found[0] if len(found) == 1 else np.clip(found[0] + found[1], low, high)


def _directly(
    values: np.ndarray, factors: list[np.ndarray], wraps: tuple[bool, ...], low: float, high: float
) -> tuple[np.ndarray, float]:
    """The means, and the most that rounding moves one in any pass, relative to its size."""
    worst = _NOISE
    for factor in factors:
        if (halo := np.array(factor.shape) // 2 * wraps).any():
            values = np.pad(values, halo[:, None], "wrap")
        # Scaled by a power of 2, whole numbers still give exact sums.
        weights = np.ldexp(factor, -np.frexp(factor.sum())[1])
        means, roundings = weighted_sums(values, weights)
        worst = max(0.5 * roundings * float(np.finfo(values.dtype).eps), worst)
        _restore_plateaus(values, means, weights.sum(), 0.0, worst, low, high)
        values = means
    return values, worst


def _restore_plateaus(values: np.ndarray, means: np.ndarray, *numbers: float) -> None:
    _restoring(values.dtype.name)(values, means, *map(values.dtype.type, numbers))


@cache
def _restoring(dtype: str) -> Callable[..., None]:
    @partial(kernel, variant=dtype)
    def restore_plateaus(
        values: np.ndarray,
        means: np.ndarray,
        total: float,
        noise: float,
        rounding: float,
        low: float,
        high: float,
    ) -> None:
        """Divide by `total`, and undo errors that would part a void's equal cells or sink some below it."""
        for x in range(means.shape[0]):
            for y in range(means.shape[1]):
                line = values[
                    x + (len(values) - len(means)) // 2, y + (values.shape[1] - means.shape[1]) // 2
                ]
                first = uint64((len(line) - means.shape[2]) // 2)
                for z in range(uint64(means.shape[2])):
                    mean, own = minimum(maximum(means[x, y, z] / total, low), high), line[first + z]
                    means[x, y, z] = where(abs(mean - own) > noise + rounding * abs(own), mean, own)

    return restore_plateaus

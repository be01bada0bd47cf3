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
_CLEARANCE = 1000.0  # times the FFT's error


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
        suits_single = values.itemsize == 4 and _SINGLE_RANGE[0] < max(-low, high) < _SINGLE_RANGE[1]
        means = _means(
            values if suits_single else values.astype(float, copy=False), factors, wraps, low, high
        )
    else:
        if periodic:
            require_finite(values)
        inside = np.isfinite(values)
        values = np.where(inside, values.astype(float), np.nan)
        weight = _means(inside.astype(float), factors, wraps, 0.0, 1.0)
        low, high = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
        means = _means(np.where(inside, values, 0.0), factors, wraps, np.fmin(low, 0.0), np.fmax(high, 0.0))
        means /= np.maximum(weight, 1e-100)
        noise = 100 * _NOISE * max(-low, high) * any(map(_needs_fft, factors))
        _restore_plateaus(values, means, 1.0, noise, _NOISE, low, high)
    return means.astype(dtype, copy=False).reshape(means.shape[3 - padded.ndim :])


def is_wide_gaussian(factors: list[np.ndarray]) -> bool:
    return len(factors) == 3 and max(factor.size for factor in factors) > 32


def _needs_fft(weights: np.ndarray) -> bool:
    return int(np.count_nonzero(weights)) > _MOST_DIRECT_WEIGHTS


def _means(
    values: np.ndarray, factors: list[np.ndarray], wraps: tuple[bool, ...], low: float, high: float
) -> np.ndarray:
    """By the FFT where that is quicker and precise enough, and otherwise weight by weight."""
    factors = list(map(as_3d, factors))
    # The halo would cost an FFT of a Gaussian more than its three passes.
    without_halo = all(whole or n == 1 for whole, n in zip(wraps, values.shape, strict=True))
    if (needed := any(map(_needs_fft, factors))) or (without_halo and is_wide_gaussian(factors)):
        means = filtered(values, factors, wraps)
        if needed and values.dtype == np.float64:
            _restore_plateaus(values, means, 1.0, _NOISE * max(-low, high), _NOISE, low, high)
            return means
        # Its errors spread far, and would scramble a void or the low values of a wide range.
        least, most = float(means.min()), float(means.max())
        error = np.finfo(values.dtype).eps * max(-least, most)
        if min(least - low, high - most) > _CLEARANCE * error:
            _restore_plateaus(values, means, 1.0, 8 * error, 0.0, low, high)
            return means
        del means
    if needed:
        return _means(values.astype(float), factors, wraps, low, high)
    for factor in factors:
        values = _directly(values, factor, wraps, low, high)
    return values


def _directly(
    values: np.ndarray, weights: np.ndarray, wraps: tuple[bool, ...], low: float, high: float
) -> np.ndarray:
    if (halo := np.array(weights.shape) // 2 * wraps).any():
        values = np.pad(values, halo[:, None], "wrap")
    # Scaled by a power of 2, whole numbers still give exact sums.
    weights = np.ldexp(weights, -np.frexp(weights.sum())[1])
    means, roundings = weighted_sums(values, weights)
    rounding = max(0.5 * roundings * float(np.finfo(values.dtype).eps), _NOISE)
    _restore_plateaus(values, means, weights.sum(), 0.0, rounding, low, high)
    return means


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

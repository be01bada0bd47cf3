"""Applies a smoothing window to a tile that comes with its halo."""

from functools import lru_cache

import numpy as np
from numba import uint64
from numpy.typing import DTypeLike

from dcopula._numerics.compiling import kernel
from dcopula.fields.kernels.cell_records import as_3d, require_finite
from dcopula.fields.kernels.shifted import weighted_sums

_MOST_DIRECT_WEIGHTS = 800  # about where the FFT becomes faster
_NOISE = 1e-14  # of a mean, relative to the largest magnitude that went into it


def convolve(padded: np.ndarray, factors: list[np.ndarray], dtype: DTypeLike, periodic: bool) -> np.ndarray:
    """The means at all cells whose windows lie inside `padded`. Unless `periodic`, NaN is outside."""
    values = as_3d(np.array(padded, np.float64, order="C"))
    if periodic:
        require_finite(padded)
    inside = None if periodic else np.isfinite(values)
    if inside is None or inside.all():
        means = _means(values, factors)
    else:
        values[~inside] = np.nan
        weight = _means(inside.astype(np.float64), factors)
        means = _means(np.where(inside, values, 0.0), factors) / np.maximum(weight, 1e-100)
        low, high = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
        _restore_plateaus(
            values, means, 1.0, 100 * _NOISE * max(abs(low), abs(high)) * _uses_fft(factors), low, high
        )
    return means.astype(dtype).reshape(means.shape[3 - padded.ndim :])


def _uses_fft(factors: list[np.ndarray]) -> bool:
    return any(np.count_nonzero(factor) > _MOST_DIRECT_WEIGHTS for factor in factors)


def _means(values: np.ndarray, factors: list[np.ndarray]) -> np.ndarray:
    for factor in map(as_3d, factors):
        values = (_by_fft if _uses_fft([factor]) else _directly)(values, factor)
    return values


def _directly(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    means = weighted_sums(values, weights)
    _restore_plateaus(values, means, weights.sum(), 0.0, -np.inf, np.inf)
    return means


def _by_fft(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    from scipy import fft  # slow to import, and small windows never need it

    axes = [axis for axis in range(3) if weights.shape[axis] > 1]
    lengths = [fft.next_fast_len(values.shape[axis], real=True) for axis in axes]
    spectrum = fft.rfftn(values, lengths, axes)
    spectrum *= _window_spectrum(weights.tobytes(), weights.shape, tuple(lengths), tuple(axes))
    # One axis at a time, so that the halo of each need not go through the next.
    for axis, length in zip(axes, lengths, strict=True):
        inverse = fft.irfft if axis == axes[-1] else fft.ifft
        valid = slice(weights.shape[axis] - 1, values.shape[axis])
        spectrum = inverse(spectrum, length, axis, overwrite_x=True)[(slice(None),) * axis + (valid,)]
    means = np.ascontiguousarray(spectrum)
    low, high = values.min(), values.max()
    _restore_plateaus(values, means, 1.0, _NOISE * max(abs(low), abs(high)), low, high)
    return means


@lru_cache(maxsize=1)
def _window_spectrum(
    weights: bytes, shape: tuple[int, ...], lengths: tuple[int, ...], axes: tuple[int, ...]
) -> np.ndarray:
    """Nearly all tiles share it."""
    from scipy import fft

    window = np.frombuffer(weights).reshape(shape)
    return fft.rfftn(window / window.sum(), lengths, axes)


@kernel
def _restore_plateaus(
    values: np.ndarray, means: np.ndarray, total: float, noise: float, low: float, high: float
) -> None:
    """Divide by `total`, and undo the rounding that would part a void's equal cells or sink some below it."""
    for x in range(means.shape[0]):
        for y in range(means.shape[1]):
            line = values[x + (len(values) - len(means)) // 2, y + (values.shape[1] - means.shape[1]) // 2]
            first = uint64((len(line) - means.shape[2]) // 2)
            for z in range(uint64(means.shape[2])):
                mean, own = min(max(means[x, y, z] / total, low), high), line[first + z]
                means[x, y, z] = mean if abs(mean - own) > noise + _NOISE * abs(own) else own

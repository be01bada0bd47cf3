"""The means of a symmetric window, by the FFT."""

from functools import lru_cache

import numpy as np


def filtered(values: np.ndarray, factors: list[np.ndarray], wraps: tuple[bool, ...]) -> np.ndarray:
    """In the values' type, at the cells inside the halo, which the axes that `wraps` marks lack."""
    from scipy import fft  # slow to import, and small windows never need it

    reach = np.sum([np.array(factor.shape) // 2 for factor in factors], axis=0)
    axes, halo = np.flatnonzero(reach).tolist(), reach * ~np.array(wraps)
    sizes = [(values.shape[axis], wraps[axis]) for axis in axes]
    lengths = tuple(n if whole else fft.next_fast_len(n, real=True) for n, whole in sizes)
    spectrum = fft.rfftn(values, lengths, axes)
    for factor in factors:
        spectrum *= _window_spectrum(factor.tobytes(), factor.shape, tuple(axes), lengths, values.dtype)
    # One axis at a time, so that the halo of each need not go through the next.
    for axis, length in zip(axes, lengths, strict=True):
        inverse = fft.irfft if axis == axes[-1] else fft.ifft
        valid = (*[slice(None)] * axis, slice(halo[axis], values.shape[axis] - halo[axis]))
        spectrum = inverse(spectrum, length, axis, overwrite_x=True)[valid]
    return np.ascontiguousarray(spectrum)


@lru_cache(maxsize=3)
def _window_spectrum(
    weights: bytes, shape: tuple[int, ...], axes: tuple[int, ...], lengths: tuple[int, ...], dtype: np.dtype
) -> np.ndarray:
    """Nearly all tiles share it. It is real and even, as the window is, so half of each axis tells all."""
    from scipy import fft

    spectrum = np.frombuffer(weights).reshape(shape)
    spectrum, own = (
        spectrum / spectrum.sum(),
        {a: n for a, n in zip(axes, lengths, strict=True) if shape[a] > 1},
    )
    for axis, length in own.items():
        along = np.moveaxis(spectrum, axis, 0)
        centred = np.zeros((length, *along.shape[1:]))
        np.add.at(centred, (np.arange(len(along)) - len(along) // 2) % length, along)
        spectrum = np.moveaxis(fft.rfft(centred, axis=0).real, 0, axis)
    spectrum = spectrum.astype(dtype, order="C")
    for axis, length in own.items():
        if axis != axes[-1]:
            spectrum = spectrum.take(np.minimum(np.arange(length), length - np.arange(length)), axis)
    return spectrum

"""A box's Fourier modes, and its transform in two halves that each need only a slab.

*Planes* are a slab of the first axis, and are transformed across all the others. *Columns* are a slab of the
second axis, and are transformed along the first. The modes of a line have a second axis of length 1.
"""

from typing import NamedTuple

import numpy as np

#: (start, stop) along each axis of the modes.
Box = tuple[tuple[int, int], ...]


class Waves(NamedTuple):
    """The modes of a real field. Of each pair k and −k, only one along the last axis is kept."""

    shape: tuple[int, ...]
    sides: tuple[float, ...]

    @classmethod
    def of(cls, shape: tuple[int, ...], spacing: np.ndarray) -> "Waves":
        return cls(shape, tuple((spacing * shape).tolist()))

    @property
    def modes(self) -> tuple[int, ...]:
        """The shape of the half spectrum."""
        return (*self.shape, 1) if len(self.shape) == 1 else (*self.shape[:-1], self.shape[-1] // 2 + 1)

    @property
    def fundamental(self) -> float:
        """The least wavenumber, which is that of the longest side."""
        return 2.0 * np.pi / max(self.sides)

    @property
    def shells(self) -> int:
        """How many multiples of the fundamental lie within the Nyquist frequency of every axis."""
        nyquist = min(0.5 * n / side for n, side in zip(self.shape, self.sides, strict=True))
        return int(nyquist * max(self.sides) + 1e-6)

    def components(self, box: Box) -> list[np.ndarray]:
        """The wavenumbers along each of the field's axes within the box, in fundamentals."""
        indices = (np.arange(*span) for span in box)
        return [
            np.where(2 * index > n, index - n, index) * (max(self.sides) / side)
            for index, n, side in zip(indices, self.shape, self.sides, strict=False)
        ]

    def times(self, box: Box) -> np.ndarray:
        """How many modes of the whole spectrum each along the last axis stands for."""
        return np.where(2 * np.arange(*box[-1]) % self.shape[-1] == 0, 1.0, 2.0)


def across_planes(planes: np.ndarray) -> np.ndarray:
    """The first half of the transform, in the planes' precision."""
    from scipy import fft  # slow to import

    return planes[:, None] + 0j if planes.ndim == 1 else fft.rfftn(planes, planes.shape[1:], norm="forward")


def along_columns(columns: np.ndarray) -> np.ndarray:
    """The second half. The modes' squares then add up to the mean square of the values."""
    from scipy import fft

    return fft.fft(columns, axis=0, norm="forward")


def back_along_columns(modes: np.ndarray) -> np.ndarray:
    """The inverse of `along_columns`."""
    from scipy import fft

    return fft.ifft(modes, axis=0, norm="forward")


def back_across_planes(planes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The inverse of `across_planes`, for a field of that `shape`."""
    from scipy import fft

    return planes[:, 0].real if len(shape) == 1 else fft.irfftn(planes, shape[1:], norm="forward")

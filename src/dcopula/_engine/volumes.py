"""Arrays that one task keeps for itself, in memory or in a scratch file, and works on a box at a time."""

import itertools
import math
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from dcopula._engine.assembling import assemble_each
from dcopula._engine.grids import Box
from dcopula._engine.piece_files import ADVICE


class Volume:
    """An array in memory. It is periodic: a box that is read may reach beyond it."""

    def __init__(self, shape: Sequence[int], dtype: DTypeLike) -> None:
        self.shape, self.dtype = tuple(shape), np.dtype(dtype)
        self._allocate()

    def read(self, box: Box) -> np.ndarray:
        """The box's values, perhaps as a view."""
        cuts = [np.array([0, n]) for n in self.shape]
        return next(assemble_each(cuts, [box], self.dtype, itertools.repeat(self._whole())))

    def write(self, box: Box, values: np.ndarray) -> None:
        self._values[_slices(box)] = values

    def _allocate(self) -> None:
        self._values = np.empty(self.shape, self.dtype)

    def _whole(self) -> np.ndarray:
        return self._values


class FileVolume(Volume):
    """The same in a file without a name, which therefore outlives no process, however that ends."""

    def __init__(self, shape: Sequence[int], dtype: DTypeLike, folder: str) -> None:
        # No other task reads the file, so a worker that lacks the folder can use its own.
        self._folder = folder if Path(folder).is_dir() else tempfile.gettempdir()
        super().__init__(shape, dtype)

    def read(self, box: Box) -> np.ndarray:
        values = super().read(box)
        return values if values.flags.owndata else values.copy()

    def write(self, box: Box, values: np.ndarray) -> None:
        """By runs that are contiguous in the file. Through a mapping, a full disk would kill the process."""
        cut = max((axis for axis, span in enumerate(box) if span != (0, self.shape[axis])), default=0)
        values, corner = np.ascontiguousarray(values, self.dtype), [start for start, _ in box[cut:]]
        with self._explained():
            for index in itertools.product(*(range(*span) for span in box[:cut])):
                self._file.seek(int(np.ravel_multi_index((*index, *corner), self.shape)) * values.itemsize)
                self._file.write(values[tuple(k - span[0] for k, span in zip(index, box, strict=False))].data)
            self._file.flush()

    def _allocate(self) -> None:
        with self._explained():
            self._file = tempfile.TemporaryFile(prefix="dcopula-", dir=self._folder)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            self._file.truncate(math.prod(self.shape) * self.dtype.itemsize)

    def _whole(self) -> np.ndarray:
        """Mapped anew for each box, since all that was read through a mapping counts as our memory."""
        return np.memmap(self._file, self.dtype, "r", shape=self.shape)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"Cannot write scratch data in {self._folder}: {error.strerror}. {ADVICE}"
            raise OSError(error.errno, message) from None


def _slices(box: Box) -> tuple[slice, ...]:
    return tuple(slice(*span) for span in box)

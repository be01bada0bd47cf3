"""The room in which one task works on a whole box, a slab or a tile at a time.

Surrogates are independent, so each task makes its own from start to end. Neither memory nor scratch space
then grows with their number. Slabs and tiles follow from the shape alone, so memory changes no result.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from dcopula._engine import grids
from dcopula._engine.tiling import Tiling
from dcopula._engine.volumes import FileVolume, Volume
from dcopula.fields.kernels.fourier import Waves
from dcopula.fields.kernels.hotelling import Tiles
from dcopula.fields.kernels.offsets import Span
from dcopula.fields.smoothing.kernels.convolution import convolve
from dcopula.fields.spectra.slab_layout import SlabLayout


class Workspace(NamedTuple):
    layout: SlabLayout
    tiling: Tiling
    #: The folder for volumes, or None if memory holds them.
    scratch: str | None

    @property
    def waves(self) -> Waves:
        return self.layout.waves

    @property
    def cells(self) -> int:
        return math.prod(self.waves.shape)

    def volume(self, dtype: DTypeLike, shape: Sequence[int] | None = None) -> Volume:
        """An empty one, by default of the field's shape."""
        shape = shape or self.waves.shape
        return Volume(shape, dtype) if self.scratch is None else FileVolume(shape, dtype, self.scratch)

    def slabs(self, volume: Volume) -> Iterator[np.ndarray]:
        return map(volume.read, self.layout.planes)

    def filled(self, dtype: DTypeLike, slabs: Iterable[np.ndarray]) -> Volume:
        """The volume of the field's shape that has these `slabs`."""
        volume = self.volume(dtype)
        for box, slab in zip(self.layout.planes, slabs, strict=True):
            volume.write(box, slab)
        return volume

    def around(self, volume: Volume, spans: Sequence[Span]) -> Tiles:
        """Each tile at all offsets of each span."""
        for tile in self.tiling.boxes.values():
            yield map(volume.read, [grids.widened(tile, *span) for span in spans])

    def smoothed(self, volume: Volume, factors: list[np.ndarray]) -> Volume:
        """The means in a window, as `smooth` takes them."""
        wrapped = [len(sizes) == 1 for sizes in self.tiling.chunks]
        halo = np.sum([np.array(factor.shape) // 2 for factor in factors], axis=0) * np.logical_not(wrapped)
        means = self.volume(volume.dtype)
        for tile in self.tiling.boxes.values():
            padded = volume.read(grids.widened(tile, -halo, halo))
            means.write(tile, convolve(padded, factors, volume.dtype, True, wrapped))
        return means

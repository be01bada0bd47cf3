"""The slabs in which a box is transformed. Its shape alone sets them, so memory changes no rounding."""

import math

from dcopula._engine import grids
from dcopula._engine.resources import Resources
from dcopula._engine.tiling import fixed_slabs
from dcopula.fields.kernels.fourier import Waves

_BYTES_PER_CELL, _BYTES_PER_MODE = 48, 96


class SlabLayout:
    """The chunks and boxes of the field's planes, of those planes' modes, and of the modes' columns."""

    def __init__(self, waves: Waves, means: Resources) -> None:
        self.waves = waves
        self.plane_chunks, self.column_chunks = (
            fixed_slabs(waves.shape, 0),
            fixed_slabs(waves.modes, 1, weight=2),
        )
        self.mode_chunks = (self.plane_chunks[0], *((n,) for n in waves.modes[1:]))
        self.planes, self.mode_planes, self.columns = (
            list(grids.boxes(chunks).values())
            for chunks in (self.plane_chunks, self.mode_chunks, self.column_chunks)
        )
        cells, modes = (math.prod(grids.largest(each)) for each in (self.plane_chunks, self.column_chunks))
        nbytes = max(_BYTES_PER_CELL * cells, _BYTES_PER_MODE * modes)
        means.require(nbytes, "The Fourier transform of one slab", "coarsen the field first")

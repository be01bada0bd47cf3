"""What the commands that use a model share: selecting its cells."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr


def selected_cells(model: xr.Dataset, selection: Mapping[Hashable, Any]) -> tuple[xr.Dataset, list[Hashable]]:
    """The model with the part of the `selection` that applies to its cells, and that part's keys."""
    from dcopula.io.reading.selecting import meant_by, positions_of

    scalars = [name for name, coord in model.theta.coords.items() if not coord.ndim]
    cells = model.theta.reset_coords(scalars, drop=True)
    own = {key: label for key, label in selection.items() if meant_by(cells, key) is not None}
    return model.isel(positions_of(cells, own)), list(own)

"""The mean of a result's variable over its cells."""

import xarray as xr

from dcopula._labels.sphere import sphere_of
from dcopula.plot.drawable import cell_dims


def mean_over_cells(array: xr.DataArray) -> xr.DataArray:
    """By area on a grid of latitudes and longitudes. Other cells, such as stations, count alike."""
    if (sphere := sphere_of(array)) is None:
        return array.mean(cell_dims(array))
    back = {dim: order.argsort() for dim, order in sphere.order.items()}
    return array.weighted(xr.DataArray(sphere.area, dims=list(back)).isel(back)).mean(list(back))

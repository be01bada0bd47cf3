"""The power spectrum of a field."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import xarray as xr

from dcopula._labels.arguments import as_array
from dcopula._labels.lattice import lattice_of
from dcopula.fields.field_arguments import on_the_same_grid
from dcopula.fields.field_variables import CROSS_SPECTRUM, POWER_SPECTRUM
from dcopula.fields.kernels.fourier import Waves
from dcopula.fields.snapshots import summarized
from dcopula.fields.spectra.power_graph import power_in_shells


def power_spectrum(
    field: xr.DataArray | np.ndarray,
    other: xr.DataArray | np.ndarray | None = None,
    *,
    dims: Sequence[Hashable] | None = None,
) -> xr.Dataset:
    """The power spectrum P(k) of a periodic field, in shells one fundamental mode thick.

    It is normalised as `generate`'s: the variance is Σ P(k) / volume over all modes, and k is in radians per
    length. It is that of the values as they are, with any shot noise and the window of their deposit.

    Parameters
    ----------
    field
        With a value in every cell.
    other
        A second field on the same grid.
    dims
        The 1 to 3 spatial dimensions, by default all. The others are looped over.

    Returns
    -------
    xarray.Dataset
        Along `k`, the multiples of 2π / the longest side up to the Nyquist frequency: the mean `power` of the
        modes nearest to each, their `mean_k`, and their number `modes`, in which k and −k both count. With
        `other`, also `other_power`, `cross_power`, and `correlation`, from −1 to 1.

    Examples
    --------
    >>> wave = np.cos(2 * np.pi * 2 * np.arange(8) / 8)
    >>> dc.fields.power_spectrum(wave).power.values.round(6)
    array([0., 2., 0., 0.])
    """
    fields = [as_array("field", field)]
    lattice = lattice_of(fields[0], dims)
    fields += [] if other is None else [on_the_same_grid(fields[0], other, lattice)]
    waves, declarations = Waves.of(lattice.shape, lattice.spacing), POWER_SPECTRUM
    if other is not None:
        declarations = declarations | CROSS_SPECTRUM
    build = partial(power_in_shells, waves=waves)
    result = summarized(
        build, fields, lattice.dims, declarations, {"k": waves.shells}, {"box_size": [*waves.sides]}
    )

    first, last = (str(each.attrs.get("units", "1")) for each in (fields[0], fields[-1]))
    volume, per_length = (lattice.units, len(lattice.dims)), _units((lattice.units, -1))
    for name, units in {
        "power": _units((first, 2), volume),
        "other_power": _units((last, 2), volume),
        "cross_power": _units((first, 1), (last, 1), volume),
        "mean_k": per_length,
    }.items():
        if name in result:
            result[name].attrs["units"] = units
    k = waves.fundamental * np.arange(1, waves.shells + 1)
    return result.assign_coords(k=("k", k, {"long_name": "wavenumber", "units": per_length}))


def _units(*factors: tuple[str, int]) -> str:
    return " ".join(f"({units})^{power}" for units, power in factors if units not in ("", "1")) or "1"

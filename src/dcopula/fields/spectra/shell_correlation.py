"""The correlation of a field's ranks against separation."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import xarray as xr

from dcopula._labels.arguments import as_array, between
from dcopula._labels.lattice import lattice_of
from dcopula.fields.field_variables import PAIR_COPULA
from dcopula.fields.kernels.offsets import shell_lengths
from dcopula.fields.snapshots import lengths_along, summarized
from dcopula.fields.spectra.shell_graph import shell_correlations


def rank_correlation(
    field: xr.DataArray | np.ndarray, max_separation: float, *, dims: Sequence[Hashable] | None = None
) -> xr.Dataset:
    """Spearman's ρ of a periodic field against separation, from every pair, in shells one cell thick.

    Parameters
    ----------
    field
        With a value in every cell.
    max_separation
        The shells are centred on whole numbers of cells, from 1 up to this; at most half the box.
    dims
        The 1 to 3 spatial dimensions, by default all. The others are looped over.

    Returns
    -------
    xarray.Dataset
        `spearman`, `gaussian_r`, `xi`, `pairs` and `mean_separation` along `separation`, as from
        `pair_copula`. The pairs of the first shells are on average well over `separation` apart.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(32, 32, 32))
    >>> dc.fields.rank_correlation(dc.fields.smooth(noise, 3), 4).separation.values
    array([1., 2., 3., 4.])
    """
    field = as_array("field", field)
    lattice = lattice_of(field, dims)
    cell = lattice.spacing.max()
    lattice.require_within_half(
        "max_separation", between("max_separation", max_separation, cell * (1 - 1e-6))
    )
    count = int(max_separation / cell + 1e-6)
    build = partial(shell_correlations, spacing=lattice.spacing, count=count)
    declarations = {name: PAIR_COPULA[name] for name in ("spearman", "gaussian_r", "xi", "pairs")}
    parameters = {"max_separation": float(max_separation)}
    result = summarized(build, [field], lattice.dims, declarations, {"separation": count}, parameters)
    mean = shell_lengths(count, lattice.spacing)
    result["mean_separation"] = lengths_along("separation", mean, "mean length of the offsets", lattice)
    return result.assign_coords(
        separation=lengths_along("separation", cell * np.arange(1, count + 1), "separation", lattice)
    )

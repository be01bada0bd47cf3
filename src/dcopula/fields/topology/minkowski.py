"""The geometry and topology of a field's highest regions."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import as_array, between
from dcopula._labels.lattice import lattice_of
from dcopula.fields.field_variables import MINKOWSKI, MINKOWSKI_TEST
from dcopula.fields.kernels.hotelling import Statistic
from dcopula.fields.snapshots import checked_jackknife, summarized
from dcopula.fields.surrogates.surrogate_test import Surrogates
from dcopula.fields.topology.kernels import excursion_test
from dcopula.fields.topology.topology_graph import functionals

_MOST_FRACTIONS = 1000


def minkowski(
    field: xr.DataArray | np.ndarray,
    fractions: ArrayLike,
    *,
    jackknife: int | None = None,
    surrogates: int | None = None,
    counts: bool | str = "auto",
    smooth: float | None = None,
    seed: int = 0,
    dims: Sequence[Hashable] | None = None,
) -> xr.Dataset:
    """The Minkowski functionals of the highest cells of a periodic field, beside a Gaussian field's.

    They depend on ranks alone, so they test the copula. Cells are closed: two that touch at a corner join.

    Parameters
    ----------
    field
        With a value in every cell. Smooth it over a few cells first, or the lattice sets the topology.
    fractions
        The shares of the volume to take. A tie is taken whole if its middle rank is among them.
    jackknife
        Add standard errors, from this many sub-boxes per axis.
    surrogates, counts, smooth, seed
        Test the result against so many of the surrogates that `gaussianity` draws with these arguments.
        `smooth` is the radius of a top-hat, which is applied to the field before anything is measured.
    dims
        The 1 to 3 spatial dimensions, by default all. The others are looped over.

    Returns
    -------
    xarray.Dataset
        Along `fraction`: the `volume` fraction reached and its normal score `nu`; `surface` and, in three
        dimensions, mean `curvature` per volume; `euler` and `genus` of the whole box; and for each of the
        four, `gaussian_` its expectation on this lattice. `genus_shift` is Δν. `surrogates` adds the
        variables of `gaussianity` along `fraction`, with a `_residual` and `_residual_sd` of each functional.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(64, 64, 64))
    >>> result = dc.fields.minkowski(dc.fields.smooth(noise, 2, window="gaussian"), [0.05, 0.5, 0.95])
    >>> np.sign(result.genus.values)  # clumps, a sponge, voids
    array([-1.,  1., -1.])
    """
    field = as_array("field", field)
    lattice = lattice_of(field, dims)
    sub_boxes, parameters = checked_jackknife(jackknife, lattice)
    if not 0 < np.size(fractions) <= _MOST_FRACTIONS:
        raise ValueError(f"There may be 1 to {_MOST_FRACTIONS:,} fractions, not {np.size(fractions):,}.")
    shares = np.array([between("Each of fractions", share, 0, 1) for share in np.ravel(fractions).tolist()])
    build = partial(functionals, fractions=shares, spacing=lattice.spacing, sub_boxes=sub_boxes)
    absent = () if len(lattice.dims) == 3 else ("curvature", "shift")
    measured, tested = (
        {name: d for name, d in declared.items() if not any(part in name for part in absent)}
        for declared in (MINKOWSKI, MINKOWSKI_TEST)
    )
    test, sizes = Surrogates(field, lattice, counts, smooth, seed), {"fraction": len(shares)}
    verdict = test.verdict(surrogates, _statistic(shares, lattice.spacing), tested, sizes)
    result = summarized(build, [test.smoothed()], lattice.dims, measured, sizes, parameters)
    result = result.assign(verdict.data_vars).assign_attrs(verdict.attrs)
    for name, variable in result.data_vars.items():
        if lattice.units and (power := ("surface" in str(name)) + 2 * ("curvature" in str(name))):
            variable.attrs["units"] = f"({lattice.units})^-{power}"
    return result.assign_coords(fraction=("fraction", shares, {"long_name": "volume fraction", "units": "1"}))


def _statistic(fractions: np.ndarray, spacing: np.ndarray) -> Statistic:
    """There are as many functionals that differ as axes, and as many kinds of neighbour."""
    one, tested = np.ones(len(spacing), int), len(spacing) * (min(excursion_test.SHAPES, len(fractions)) + 1)
    measure = partial(excursion_test.measure, fractions=fractions, spacing=spacing)
    judge = partial(excursion_test.judge, fractions=fractions)
    return Statistic([(-one, one)], measure, judge, tested, size=5 * len(fractions))

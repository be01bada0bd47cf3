"""Ranks, and the correlations of ranks."""

from functools import partial
from types import EllipsisType

import numpy as np
import xarray as xr

from dcopula._engine.ranking import map_standing
from dcopula._labels.arguments import Series, as_array, one_of, whole_number
from dcopula._labels.calendars import Dim, find_dims
from dcopula._labels.lattice import origin_attrs
from dcopula._labels.matching import match
from dcopula._labels.provenance import made_from
from dcopula._labels.results import declared, inherited_coords, only
from dcopula._labels.series_arguments import as_series
from dcopula._numerics.large_integers import OrderOnly
from dcopula.series.cellwise import along, each_cell
from dcopula.series.ranks.kernels import rank_batches
from dcopula.series.series_variables import SERIES


def rank(x: Series, dim: Dim | EllipsisType = "time") -> xr.DataArray:
    """Rank the values from 1. Ties share their mean rank, and missing values stay missing.

    Parameters
    ----------
    x
        The values. NaN and ±inf are missing. Integers are ranked exactly, however large.
    dim
        The dimension to rank along, a list to pool, or ``...`` for the whole array, which may be larger
        than memory.

    Examples
    --------
    >>> dc.rank([10, 30, 30, float("nan"), 20]).values
    array([1. , 3.5, 3.5, nan, 2. ])
    """
    return _scaled(x, dim, "rank")


def to_uniform(x: Series, dim: Dim | EllipsisType = "time") -> xr.DataArray:
    """rank / (n + 1), where n counts the values that are not missing. The arguments are `rank`'s.

    Examples
    --------
    >>> dc.to_uniform([10, 30, 20]).values
    array([0.25, 0.75, 0.5 ])
    """
    return _scaled(x, dim, "uniform")


def gaussianize(
    x: Series, dim: Dim | EllipsisType = "time", *, ties: str = "average", seed: int = 0
) -> xr.DataArray:
    """Φ⁻¹(rank / (n + 1)): the same order, with a standard normal distribution.

    Parameters
    ----------
    x, dim
        As for `rank`.
    ties
        With "average", equal values share their mean rank and stay equal. "random" puts them in a random
        order, so that even counts become exactly normal; that adds noise, and so weakens correlations.
    seed
        The same seed gives the same order, whatever the chunks. Series that differ get independent orders.

    Examples
    --------
    >>> dc.gaussianize([10, 30, 20]).values.round(3)
    array([-0.674,  0.674,  0.   ])
    >>> np.sort(dc.gaussianize([0, 0, 0], ties="random")).round(3)
    array([-0.674,  0.   ,  0.674])
    """
    seed, is_random = whole_number("seed", seed, 0), one_of("ties", ties, ("average", "random")) == "random"
    return _scaled(x, dim, "normal_score", seed if is_random else None)


def spearman(x: Series, y: Series, dim: Dim = "time") -> xr.DataArray:
    """Spearman's ρ of the values as they are, on the steps that both have.

    It is NaN below three pairs, or if a series is constant.

    Examples
    --------
    >>> float(dc.spearman([1, 2, 3, 4], [1, 3, 2, 4]))
    0.8
    """
    x, y, dims, record = match(x, y, dim)
    kernel = OrderOnly(rank_batches.spearman)
    return only(each_cell("spearman", kernel, [x, y], dims, ["spearman"], along(dims) | record))


def kendall(x: Series, y: Series, dim: Dim = "time") -> xr.DataArray:
    """Kendall's τ-b of the values as they are, on the steps that both have.

    It is NaN below three pairs, or if a series is constant.

    Examples
    --------
    >>> float(dc.kendall([1, 2, 3, 4, 5], [1, 3, 2, 4, 5]))
    0.8
    """
    x, y, dims, record = match(x, y, dim)
    kernel = OrderOnly(rank_batches.kendall)
    return only(each_cell("kendall", kernel, [x, y], dims, ["kendall"], along(dims) | record))


def _scaled(x: Series, dim: Dim | EllipsisType, scale: str, seed: int | None = None) -> xr.DataArray:
    x = (
        as_array("x", x)
        if dim is ... and not isinstance(x, xr.Dataset) and np.ndim(x) != 1
        else as_series("x", x, dim)
    )
    dims = list(x.dims) if dim is ... else find_dims("x", x, dim)
    record = origin_attrs(x) | along(dims) | ({} if seed is None else {"ties": "random", "seed": seed})
    dims = [
        each for each in x.dims if each in dims
    ]  # a value's place, which breaks its tie, counts in this order
    if len(dims) < x.ndim or x.chunks is None:
        kernel = OrderOnly(partial(rank_batches.scaled_ranks, scale=scale, seed=seed))
        return only(each_cell(scale, kernel, [x], dims, [scale], record))
    scaled = map_standing(x.data, partial(rank_batches.scaled_standing, scale=scale), seed)
    result = xr.Dataset({scale: declared(SERIES[scale], x.dims, scaled)}, inherited_coords([x], dims), record)
    return only(made_from([x], result))

"""Which offsets make each row of a pair copula, and how the rows are labelled."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import one_of, whole_number
from dcopula._labels.lattice import Lattice, offset_label, origins
from dcopula.fields.field_arguments import offsets_at
from dcopula.fields.kernels.offsets import Wedge, cosines, lengths, spread_among
from dcopula.fields.snapshots import lengths_along

_MOST_DIRECTIONS = 2000
_MOST_MU_BINS = 100


class Rows(NamedTuple):
    #: Those of each row.
    offsets: list[np.ndarray]
    #: By separation, and by μ if that is binned: whether there is a row.
    filled: np.ndarray
    coords: dict[str, xr.Variable]
    #: The variables that say what the offsets are like on average.
    means: dict[str, xr.Variable]
    parameters: dict[str, object]


def rows_of_offsets(given: np.ndarray, lattice: Lattice) -> Rows:
    """A row for each offset. Several may have one length, so they are labelled by their components too."""
    length, attrs = lengths(given, lattice.spacing), {"long_name": "offset in cells", "units": "1"}
    coords = {
        f"offset_{dim}": xr.Variable("separation", given[:, k], attrs) for k, dim in enumerate(lattice.dims)
    }
    coords["offset"] = xr.Variable(
        "separation", list(map(offset_label, given)), {"long_name": "offset in cells"}
    )
    coords["separation"] = lengths_along("separation", length, "separation", lattice)
    means = {"mean_separation": lengths_along("separation", length, "mean length of the offsets", lattice)}
    return Rows(list(given[:, None]), np.ones(len(given), bool), coords, means, {})


def rows_around(
    separations: Any,
    lattice: Lattice,
    directions: int | str,
    wedges: Sequence[Wedge],
    periodic: bool,
    either_way: bool,
) -> Rows:
    """A row for each separation, or for each of the `wedges` of it that holds an offset."""
    name, labels = 'directions, unless "all",', np.ravel(separations).tolist()
    count = None if directions == "all" else whole_number(name, directions, 1, _MOST_DIRECTIONS)
    places = [row for each in labels for row in _around(each, lattice, count, wedges, periodic, either_way)]
    dims = ("separation", "mu") if wedges else ("separation",)
    filled = np.reshape([len(row) > 0 for row in places], (len(labels), len(wedges))[: len(dims)])
    rows = [row for row in places if len(row)]

    def mean_of(values: list[np.ndarray]) -> np.ndarray:
        means = np.full(filled.shape, np.nan)
        means[filled] = [each.mean() for each in values]
        return means

    length = mean_of([lengths(row, lattice.spacing) for row in rows])
    means = {"mean_separation": lengths_along(dims, length, "mean length of the offsets", lattice)}
    coords = {"separation": lengths_along("separation", np.array(labels, float), "separation", lattice)}
    parameters: dict[str, object] = {"directions": count or "all"}
    if wedges:
        axis, centres = wedges[0].axis, (np.arange(len(wedges)) + 0.5) / len(wedges)
        coords["mu"] = xr.Variable("mu", centres, {"long_name": "cosine to the line of sight", "units": "1"})
        mu = mean_of([cosines(row, lattice.spacing, axis) for row in rows])
        means["mean_mu"] = xr.Variable(dims, mu, {"long_name": "mean cosine of the offsets", "units": "1"})
        parameters |= {"los": str(lattice.dims[axis]), "mu_bins": len(wedges)}
    return Rows(rows, filled, coords, means, parameters)


def checked_wedges(
    fields: list[xr.DataArray], lattice: Lattice, los: Hashable | None, mu_bins: int | None
) -> list[Wedge]:
    """The bins of μ, or none if neither argument asks for them."""
    if los is None and mu_bins is None:
        return []
    if len(lattice.dims) < 2:
        raise ValueError(
            "los and mu_bins need 2 or 3 spatial dimensions, but the field has 1. Leave them out."
        )
    bins = whole_number("mu_bins", 5 if mu_bins is None else mu_bins, 1, _MOST_MU_BINS)
    axes = {dim: k for k, dim in enumerate(lattice.dims)}
    if all(str(dim).startswith("dim_") for dim in axes):  # a plain array names none
        axes |= {letter: k for k, letter in enumerate("xyz"[: len(axes)])}
    los = _line_of_sight(fields) if los is None else los
    return [Wedge(axes[one_of("los", los, axes)], number, bins) for number in range(bins)]


def _line_of_sight(fields: list[xr.DataArray]) -> str:
    """That of those in redshift space, or else z."""
    found = {box["line_of_sight"] for field in fields for box in origins(field) if "line_of_sight" in box}
    if len(found) > 1:
        raise ValueError(
            f"The fields have different lines of sight: {', '.join(sorted(found))}. Choose los (--los)."
        )
    return str(found.pop()) if found else "z"


def checked_offsets(offsets: ArrayLike, lattice: Lattice, periodic: bool) -> np.ndarray:
    ndim = len(lattice.dims)
    given = np.array(offsets, object)
    given = given.reshape(-1, 1) if ndim == 1 and given.ndim < 2 else np.atleast_2d(given)
    whole = all(isinstance(d, int | float | np.number) and float(d).is_integer() for d in given.flat)
    if given.shape[1:] != (ndim,) or not whole:
        example = [(4, *[0] * (ndim - 1))]
        raise ValueError(f"offsets must be vectors of {ndim} whole numbers, like {example}, not {offsets!r}.")
    given = given.astype(np.int64)
    if (beyond := ((2 * np.abs(given) if periodic else np.abs(given) + 1) > lattice.shape).any(axis=1)).any():
        raise ValueError(
            f"The offset {tuple(given[beyond][0].tolist())} is beyond {'half ' * periodic}the box, "
            f"which has {lattice.shape} cells. Choose smaller offsets."
        )
    return given


def _around(
    separation: float,
    lattice: Lattice,
    directions: int | None,
    wedges: Sequence[Wedge],
    periodic: bool,
    either_way: bool,
) -> list[np.ndarray]:
    """The offsets in each wedge, or all in one list.

    They have one of each d and −d if those count `either_way`, as they do within one field; or else both.
    """
    if separation == 0 and not either_way and not wedges:
        return [np.zeros((1, len(lattice.dims)), int)]
    if wedges:
        shell = offsets_at(separation, lattice, None, periodic)
        rows = [spread_among(shell, separation, lattice.spacing, directions, wedge) for wedge in wedges]
    else:
        rows = [offsets_at(separation, lattice, directions, periodic)]
    return rows if either_way else [np.concatenate([row, -row]) for row in rows]

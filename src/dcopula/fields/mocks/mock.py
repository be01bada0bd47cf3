"""Makes a field like a given one, but with a Gaussian copula."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import xarray as xr

from dcopula._labels.arguments import as_array, one_of, whole_number
from dcopula._labels.lattice import lattice_of, origin_attrs
from dcopula._labels.provenance import origin_of
from dcopula._labels.results import inherited_coords
from dcopula.fields.mocks.mock_graph import mocked
from dcopula.fields.snapshots import per_snapshot


def mock(
    field: xr.DataArray | np.ndarray,
    seed: int = 0,
    match: bool = False,
    *,
    dims: Sequence[Hashable] | None = None,
) -> xr.DataArray:
    """A random field with exactly the values of a periodic field, and a Gaussian copula.

    Its expected power spectrum is the nearest to the field's that such a field can have. The attribute `mock`
    tells `gaussianity` that it is no Poisson sample, even if its values are counts.

    Parameters
    ----------
    field
        With a value in every cell.
    seed
        The same seed gives a field the same mock, whatever the chunks and the memory. The mocks of different
        fields are independent, even with one seed.
    match
        If true, tune this one mock towards the field's own power in the shells of `power_spectrum`, so that
        it has no cosmic variance. Not every spectrum is within reach: the coordinate `power_ratio` is the
        mock's power over the field's in the worst shell, and a miss beyond 3% is logged as a warning. The
        box must fit in memory, at 100 bytes a cell.
    dims
        The 1 to 3 spatial dimensions, by default all. The others are looped over.

    Examples
    --------
    >>> field = dc.fields.smooth(np.random.default_rng(0).exponential(size=(24, 24, 24)), 2)
    >>> other = dc.fields.mock(field, seed=1)
    >>> np.array_equal(np.sort(other, axis=None), np.sort(field, axis=None))
    True
    """
    field = as_array("field", field)
    lattice, seed = lattice_of(field, dims), whole_number("seed", seed, 0)
    match = bool(one_of("match", match, (False, True)))
    build = partial(mocked, spacing=lattice.spacing, seed=seed, match=match)
    looped, results = per_snapshot(build, [field], lattice.dims)
    attrs = origin_attrs(field) | {
        "long_name": f"mock of {field.attrs.get('long_name', field.name or 'a field')}",
        "units": field.attrs.get("units", "1"),
        "mock": 1,
        "seed": seed,
        "match": int(match),
    }
    variable = xr.Variable([*looped, *lattice.dims], results["mock"], attrs).transpose(*field.dims)
    result = xr.DataArray(variable, inherited_coords([field], field.dims), name=field.name)
    result = result.drop_vars("power_ratio", errors="ignore")  # the field may be a matched mock itself
    if match:
        meaning = {"long_name": "power over the field's, in the shell that matches worst", "units": "1"}
        result = result.assign_coords(power_ratio=(looped, results["power_ratio"], meaning))
    result.encoding = origin_of([field])
    return result

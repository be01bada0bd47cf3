"""A user's own statistic of every cell's series."""

import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from dcopula._labels.arguments import Series, listing
from dcopula._labels.calendars import Dim
from dcopula._labels.declaration import Declaration
from dcopula._labels.matching import input_names, match_all
from dcopula._numerics.batches import Results
from dcopula.series.cellwise import along, each_cell


def map_cells(
    function: Callable[..., Mapping[str, Any]],
    *arrays: Series,
    dim: Dim = "time",
    per_cell: str | Iterable[str] = (),
    per_step: str | Iterable[str] = (),
) -> xr.Dataset:
    """Compute a statistic of your own on the whole series of every cell, whatever the chunks.

    Parameters
    ----------
    function
        It gets a float64 array of shape (cells, steps) for each of `arrays`, and returns a dict of arrays.
        A step that is NaN or ±inf in any input is NaN in all. It may overwrite its arguments. It is called
        on a few cells at a time, perhaps from several threads, so each row's results must depend on that
        row alone. With lazy inputs it is first called, and its results checked, when they are computed.
    *arrays
        One input or more, which are matched as by `align`.
    dim
        The dimension that the series run along, or a list to pool.
    per_cell
        The name, or the names, of the results of shape (cells,).
    per_step
        The name, or the names, of the results of shape (cells, steps).

    Returns
    -------
    xarray.Dataset
        The results named, in float64. Their `units` are "1", so set those that have others.

    Examples
    --------
    >>> def largest_gap(a, b):
    ...     return {"gap": np.nanmax(abs(a - b), axis=1)}
    >>> float(dc.map_cells(largest_gap, [1, 5, 9], [2, 2, np.nan], per_cell="gap").gap)
    3.0
    """
    if not callable(function):
        raise TypeError(f"function must be callable, not {type(function).__name__}. It comes first.")
    if not arrays:
        raise TypeError("map_cells needs at least one array after the function, but got none.")
    of_cells, of_steps = _names("per_cell", per_cell), _names("per_step", per_step)
    if not of_cells and not of_steps:
        raise ValueError("per_cell and per_step are both empty. Name the results that function returns.")
    if repeated := [name for name, count in Counter(of_cells + of_steps).items() if count > 1]:
        raise ValueError(f"per_cell and per_step name {listing(repeated)} more than once. List each once.")

    inputs, dims, record = match_all(arrays, dim)
    outputs = {name: Declaration(name, per_step=name in of_steps) for name in of_cells + of_steps}
    names = zip(inputs, input_names(len(inputs)), strict=True)
    parameters = {
        "function": getattr(function, "__name__", type(function).__name__),
        "inputs": listing(place if array.name is None else array.name for array, place in names),
    }
    kernel = _Guarded(function, outputs)
    return each_cell("map_cells", kernel, inputs, dims, outputs, along(dims) | parameters | record)


def _names(keyword: str, given: Any) -> list[str]:
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) and name for name in names):
        raise ValueError(f'{keyword} must be a name or a list of names, such as ["mean"], not {given!r}.')
    return names


class _Guarded:
    """The user's function as a kernel: it gets matched gaps, and what it returns is checked."""

    def __init__(self, function: Callable[..., Any], outputs: Mapping[str, Declaration]) -> None:
        self.function, self.outputs = function, outputs
        # No hash of a function covers the helpers and the globals that it uses, so each call is unique.
        self.identity = uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self.identity

    def __call__(self, *series: np.ndarray) -> Results:
        # An input of one step comes as one column, even if it is pooled against several members.
        cells, steps = shape = np.broadcast_shapes(*(values.shape for values in series))
        rows = [each if each.shape == shape else np.broadcast_to(each, shape).copy() for each in series]
        present = np.isfinite(rows[0])
        for values in rows[1:]:
            present &= np.isfinite(values)
        if not present.all():
            for values in rows:
                np.copyto(values, np.nan, where=~present)
        if cells != steps or cells == 1:
            return self._results(rows)
        # In a square batch, a result along the wrong axis would have the right shape.
        first = {name: found.copy() for name, found in self._results([each[:1] for each in rows]).items()}
        rest = self._results([each[1:] for each in rows])
        return {name: np.concatenate([first[name], rest[name]]) for name in self.outputs}

    def _results(self, rows: list[np.ndarray]) -> Results:
        shape = rows[0].shape
        found = self.function(*rows)
        if not isinstance(found, Mapping):
            raise TypeError(
                f"function must return a dict with {listing(self.outputs)}, not {type(found).__name__}."
            )
        if absent := [name for name in self.outputs if name not in found]:
            raise ValueError(
                f"function returned no {listing(absent)}. It returned: {listing(found)}. "
                "Return every name in per_cell and per_step."
            )
        return {name: _checked(name, found[name], shape, own.per_step) for name, own in self.outputs.items()}


def _checked(name: str, result: Any, shape: tuple[int, ...], per_step: bool) -> np.ndarray:
    values = np.asanyarray(result)
    if values.dtype.kind not in "fiub":
        raise TypeError(f"function must return real numbers for {name!r}, not {values.dtype}.")
    if values.shape != (needed := shape if per_step else shape[:1]):
        keyword, remedy = (
            ("per_step", "Give a value for every cell and step.")
            if per_step
            else ("per_cell", "Give one value for each row, for instance by reducing with axis=1.")
        )
        raise ValueError(
            f"function returned the shape {values.shape} for {name!r}, from arrays of (cells, steps) = "
            f"{shape}. A name in {keyword} needs the shape {needed}. {remedy}"
        )
    return np.ma.filled(values.astype(np.float64, copy=False), np.nan)

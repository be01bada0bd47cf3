"""Opens particles lazily: a Gadget-style HDF5 snapshot in any number of files, or a store of arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from dcopula._engine.internals import unread_values
from dcopula._engine.loading import lazy_array
from dcopula._engine.sources import Source
from dcopula._labels.arguments import listing, whole_number
from dcopula.io.reading.finding import PathLike, find_sources
from dcopula.io.reading.formats import Stored

_NAMES = {
    "positions": ("positions", "position", "coordinates", "pos"),
    "velocities": ("velocities", "velocity", "vel"),
    "weights": ("weights", "weight", "masses", "mass"),
}


def open_particles(
    path: PathLike | Sequence[PathLike],
    *,
    kind: int = 1,
    anonymous: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """Open particles for `fields.deposit`.

    Parameters
    ----------
    path
        The files of a snapshot, as a path, a glob or a list; or a Zarr store or NetCDF file with `positions`.
    kind
        Of a snapshot's particles: the number of their PartType group, which is 1 for dark matter.
    anonymous, storage_options
        As for `open`.

    Returns
    -------
    xarray.Dataset
        `positions`, and `velocities` and `weights` if there are any, all in the file's units. A snapshot
        gives the attribute `box_size` too.

    Examples
    --------
    >>> dc.write(xr.DataArray(np.ones((10, 3)), name="positions"), "particles.zarr")
    >>> dict(dc.open_particles("particles.zarr").sizes)
    {'particle': 10, 'axis': 3}
    """
    kind = whole_number("kind", kind, 0, 99)
    sources = find_sources(path, storage_options, anonymous)
    root = _group(sources[0])
    if "positions" in _found(root):
        attrs, groups = dict(root.attrs), [_group(source) for source in sources]
    else:
        headers = [_header(source, root) for source in sources]
        expected = int(np.ravel(headers[0].get("NumFilesPerSnapshot", 1))[0])
        if len(sources) != expected:
            raise ValueError(
                f"The snapshot has {expected} files, but the path names {len(sources)}. "
                'Give all the files of one snapshot, with a glob such as "snap_010.*.hdf5".'
            )
        attrs = {"box_size": np.squeeze(headers[0]["BoxSize"]).tolist()} if "BoxSize" in headers[0] else {}
        counts = [
            np.append(header.get("NumPart_ThisFile", np.ones(kind + 1)), np.zeros(kind + 1))
            for header in headers
        ]
        sources = [source for source, count in zip(sources, counts, strict=True) if count[kind]]
        if not sources:
            raise ValueError(
                f"The snapshot has no particles of kind {kind}. "
                f"Choose from: {listing(np.flatnonzero(sum(counts)))}."
            )
        groups = [_group(source, f"PartType{kind}") for source in sources]

    parts = [_particles(group, source) for group, source in zip(groups, sources, strict=True)]
    if parts[0].positions.ndim != 2 or parts[0].sizes["axis"] > 3:
        raise ValueError(f"positions must have a row per particle, not the shape {parts[0].positions.shape}.")
    particles = xr.concat(parts, "particle", data_vars="all").assign_attrs(attrs)
    for variable in (particles, *particles.data_vars.values()):
        variable.encoding = {"inputs": [source.url for source in sources if source.is_local]}
    return particles


def _group(source: Source, group: str | None = None) -> xr.Dataset:
    return xr.decode_cf(Stored(source).open(group), decode_timedelta=False)


def _found(dataset: xr.Dataset) -> dict[str, str]:
    """The variable that plays each part."""
    names = {str(name).lower(): str(name) for name in dataset.variables}
    return {
        part: names[alias]
        for part, aliases in _NAMES.items()
        for alias in reversed(aliases)
        if alias in names
    }


def _header(source: Source, root: xr.Dataset) -> dict[str, Any]:
    try:
        return dict(_group(source, "Header").attrs)
    except OSError:
        raise ValueError(
            f"{source.url} has neither positions nor a snapshot's Header. It has: {listing(root.data_vars)}."
        ) from None


def _particles(dataset: xr.Dataset, source: Source) -> xr.Dataset:
    variables = {}
    for part, name in _found(dataset).items():
        stored = dataset[name].variable
        stored = xr.Variable(
            ("particle", "axis")[: stored.ndim], unread_values(stored), stored.attrs, stored.encoding
        )
        rows = stored.encoding.get("chunks") or stored.encoding.get("chunksizes") or ()
        chunks = (
            {"particle": np.diff([*range(0, len(stored), rows[0]), len(stored)]).tolist()} if rows else {}
        )
        variables[part] = (stored.dims, lazy_array(stored, chunks, source, name), stored.attrs)
    return xr.Dataset(variables)

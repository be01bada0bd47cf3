"""The races of the functions of fields, on every generated box, NumPy-backed and Dask-backed.

No peer works on chunks, so beside a Dask-backed call it loads the whole box first.
"""

from functools import cache, partial

import dask.array as da
import numpy as np
import xarray as xr

import dcopula as dc
from benchmarks import inputs
from benchmarks.peers import fields as peers
from benchmarks.timing import Race

SEPARATIONS = [3, 9]
#: Each is a row of the result.
OFFSETS = np.random.default_rng(0).integers(-12, 13, (48, 3))
RADII = (2, 5, 10)
FRACTIONS = np.linspace(0.02, 0.8, 25)
CHUNKED, CHUNK = inputs.Box((240,) * 3), 80
#: On the largest box, the peers of the others would take a minute each.
ON_LARGEST = ("pair_copula", "smooth, tophat of 2", "one_point")


def spectrum(k):
    return 100 * k / (1 + (8 * k) ** 2) ** 2


def within(tolerance, box=None):
    def agree(ours, theirs):
        for name, expected in theirs.items() if isinstance(theirs, dict) else [(None, theirs)]:
            # The peers put a tie into one bin, where we share it.
            if not (name == "density" and box.voids):
                np.testing.assert_allclose(ours[name] if name else ours, expected, 1e-3, tolerance)

    return agree


def same_variance(ours, theirs):
    np.testing.assert_allclose(ours.var(), theirs.var(), rtol=100 / np.sqrt(ours.size))  # of two random draws


def rimmed(field):
    """A rim of the lowest value makes our periodic box the same as one with edges."""
    return np.pad(field[1:-1, 1:-1, 1:-1], 1, constant_values=-1)


def particles(field, in_order):
    """One for each cell: near its own cell, as simulations store them, or in random order."""
    rng = np.random.default_rng(0)
    if not in_order:
        return rng.random((field.size, 3), "float32")
    cells = np.indices(field.shape, "float32").reshape(3, -1).T + 3 * rng.standard_normal(
        (field.size, 3), "f4"
    )
    return np.ascontiguousarray(cells / np.float32(field.shape) % 1 % 1)


def works(box):
    """By name: what makes the input from a field, our call, the peers, the check, and the target."""
    fields = dc.fields
    offsets = fields.triplet_copula(np.random.default_rng(0).random((16,) * 3), (3, 4, 5)).offsets.values
    yield (
        "pair_copula",
        np.asarray,
        partial(fields.pair_copula, separations=SEPARATIONS),
        {"NumPy": partial(peers.pair_copula, separations=SEPARATIONS)},
        within(0.01, box),
        8,
    )
    yield (
        "triplet_copula",
        np.asarray,
        partial(fields.triplet_copula, sides=(3, 4, 5)),
        {"NumPy": partial(peers.triplet_copula, offsets=offsets)},
        within(0.01, box),
        2,
    )
    yield (
        "pair_copula by offsets",
        np.asarray,
        partial(fields.pair_copula, offsets=OFFSETS),
        {"NumPy": partial(peers.pair_copula, offsets=OFFSETS)},
        within(0.01, box),
        8,
    )
    for radius in RADII:
        for window, theirs in (("tophat", peers.tophat), ("gaussian", peers.gaussian)):
            yield (
                f"smooth, {window} of {radius:g}",
                np.asarray,
                partial(fields.smooth, radius=radius, window=window),
                {"scipy.fft": partial(theirs, radius=radius)},
                within(1e-4),
                1 if radius <= 5 else 0.7,
            )
    yield "one_point", np.asarray, fields.one_point, {"NumPy": peers.one_point}, within(1e-5), 1
    theirs = {"SciPy": partial(peers.rank_correlation, most=20)}
    yield (
        "rank_correlation",
        np.asarray,
        partial(fields.rank_correlation, max_separation=20),
        theirs,
        within(1e-4),
        2,
    )
    theirs = {"scikit-image": partial(peers.euler_numbers, fractions=FRACTIONS)}
    yield "minkowski", rimmed, partial(fields.minkowski, fractions=FRACTIONS), theirs, within(8), 2


def races(wanted):
    for box, interface in (*((box, "NumPy") for box in inputs.BOXES), (CHUNKED, "Dask")):
        field, values = cache(partial(inputs.density, box)), int(np.prod(box.shape))
        for work, make, ours, theirs, agree, target in works(box):
            if wanted(work, interface, str(box)) and (box != inputs.LARGEST or work in ON_LARGEST):
                given = _backed(make(field()), interface, CHUNK)
                loaded = {name: partial(_loaded, function, given) for name, function in theirs.items()}
                yield Race(
                    work, interface, str(box), values, partial(_computed, ours, given), loaded, agree, target
                )
        if box != inputs.LARGEST:
            yield from _making(box, interface, field, wanted)


def _making(box, interface, field, wanted):
    values = int(np.prod(box.shape))
    for order in ("stored by place", "in random order"):
        if wanted(*(names := ("deposit", interface, f"{box._replace(dtype='', voids=False)}, {order}"))):
            positions = particles(field(), order == "stored by place")
            given, name, peer = _backed(positions, interface, (2**21, 3)), "np.add.at", peers.added_at
            if peers.MAS_library and len(set(box.shape)) == 1:
                positions, name, peer = (
                    (positions - np.float32(0.5 / box.shape[0])) % 1,
                    "Pylians",
                    peers.pylians,
                )
            theirs = {
                name: partial(
                    _loaded, partial(peer, shape=box.shape), _backed(positions, interface, (2**21, 3))
                )
            }
            ours = partial(_computed, partial(dc.fields.deposit, cells=box.shape, box_size=1), given)
            yield Race(*names, values, ours, theirs, within(1e-3), 1.5)
    # It is always lazy.
    if interface == "NumPy" and wanted(*(names := ("generate", "Dask", str(inputs.Box(box.shape))))):
        ours = partial(_computed, partial(dc.fields.generate, box.shape, box.shape), spectrum)
        yield Race(
            *names, values, ours, {"NumPy": partial(peers.generate, box.shape, spectrum)}, same_variance, 1
        )


def _backed(array, interface, chunks):
    return xr.DataArray(da.from_array(array, chunks) if interface == "Dask" else array)


def _computed(function, given):
    return function(given).load()


def _loaded(function, given):
    return function(given.values)

"""Deposits particles on a grid. Masses are whole numbers, so their sums are exact in any order."""

import math
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numba import uint64

from dcopula._numerics.bits import prefetch
from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.elementary import maximum, minimum

#: The cells that a particle reaches along each axis.
SCHEMES = {"ngp": 1, "cic": 2, "tsc": 3}

_BATCH = 2**14
_GROUP = 504
_LOOKAHEAD = 24
_EXPONENTS = np.arange(-1073, 1025)  # of all floats


class Mesh(NamedTuple):
    shape: tuple[int, ...]
    box: tuple[float, ...]
    reach: int
    #: Velocities shift particles along this axis.
    axis: int
    #: The length by which a velocity of 1 does so.
    shift: float
    #: Typical shifts below this must be in other units than the positions.
    least_shift: float


class Particles(NamedTuple):
    positions: np.ndarray
    weights: np.ndarray | None
    velocities: np.ndarray | None


def unit_of_mass(heaviest: float, count: int) -> float:
    """The whole number that a weight of 1 becomes: as large as lets all particles fall in one cell."""
    if not 0 < heaviest < np.inf:
        raise ValueError("weights must be finite, and not all 0.")
    return 2.0 ** (min(62 - count.bit_length(), 52) - np.ceil(np.log2(float(heaviest))))


def mass_by_exponent(masses: np.ndarray) -> np.ndarray:
    """The sum of the masses' first 24 bits for each power of 2. Such sums add up exactly, in any order."""
    if not np.isfinite(masses).all():
        raise ValueError("The particles' masses must be finite.")
    mantissas, exponents = np.frexp(np.asarray(masses, float))
    return np.bincount(exponents - _EXPONENTS[0], np.rint(mantissas * 2**24), len(_EXPONENTS)).astype(
        np.int64
    )


def whole_mass(by_exponent: np.ndarray, unit: float) -> float:
    """The total of `mass_by_exponent`, where a weight of 1 is `unit`."""
    return float(np.ldexp(by_exponent.astype(float), _EXPONENTS - 24).sum() * unit)


def shifts_of(velocities: np.ndarray, mesh: Mesh) -> np.ndarray:
    """How far the particles move along the line of sight."""
    along = velocities[:, mesh.axis] if velocities.ndim == 2 else velocities
    return along if mesh.shift == 1 else np.multiply(along, mesh.shift, dtype=float)


def in_cells(particles: Particles, unit: float, mesh: Mesh) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    """Batches of positions in cells, wrapped into the box and with one row per axis, and their masses."""
    for start in range(0, len(particles.positions), _BATCH):
        positions, weights, velocities = (
            None if part is None else part[start : start + _BATCH] for part in particles
        )
        assert positions is not None
        place = np.empty(positions.shape[::-1])
        for axis, (side, cells) in enumerate(zip(mesh.box, mesh.shape, strict=True)):
            place[axis] = positions[:, axis]
            if velocities is not None and axis == mesh.axis:
                place[axis] += shifts_of(velocities, mesh)
            if not _wrap(place[axis], side / cells, float(cells)):
                raise ValueError(
                    "positions or velocities hold NaN or infinite values. Drop those particles first."
                )
        mass = (
            np.full(len(positions), unit)
            if weights is None
            else np.rint(np.multiply(weights, unit, dtype=float))
        )
        yield place, mass


def deposit(
    batches: Iterable[tuple[np.ndarray, np.ndarray]], *, mesh: Mesh, planes: tuple[int, int]
) -> np.ndarray:
    """The mass in each cell of some `planes` along the first axis."""
    # What falls in other planes goes to a spare one.
    grid = np.zeros((planes[1] - planes[0] + 1, *mesh.shape[1:]), np.int64)
    starts = np.zeros((3, max(mesh.shape) + 2), np.int64)
    for axis, n in enumerate(mesh.shape):
        cell = np.arange(-1, n + 1) % n
        if axis == 0:
            cell = np.where((cell >= planes[0]) & (cell < planes[1]), cell - planes[0], len(grid) - 1)
        starts[axis, : n + 2] = cell * math.prod(mesh.shape[axis + 1 :])
    add = _adding(mesh.reach, len(mesh.shape))
    for place, mass in batches:
        add(*(np.require(part, requirements=["C", "W"]) for part in (place, mass)), starts, grid.reshape(-1))
    return grid[:-1]


def split(particles: Particles, unit: float, *, mesh: Mesh, cuts: np.ndarray) -> tuple[list, int]:
    """The particles that may reach each run of planes between `cuts`, and their total mass."""
    place, mass = (
        np.concatenate(parts, axis=-1) for parts in zip(*in_cells(particles, unit, mesh), strict=True)
    )
    run = np.searchsorted(cuts, np.arange(-1, cuts[-1] + 2) % cuts[-1], side="right").astype(np.int32) - 1
    before, own, after = (run[place[0].astype(int) + k] for k in range(3))
    again = [np.flatnonzero(before != own), np.flatnonzero((after != own) & (after != before))]
    which = np.concatenate([np.arange(len(own)), *again])
    target = np.concatenate([own, before[again[0]], after[again[1]]])
    pieces = np.split(
        which[np.argsort(target, kind="stable")], np.bincount(target, minlength=len(cuts) - 1).cumsum()[:-1]
    )
    return [(place[:, piece], mass[piece]) for piece in pieces], int(mass.astype(np.int64).sum())


def contrast(
    grid: np.ndarray, total: int | None, background: float | None, *, cells: int, dtype: np.dtype
) -> np.ndarray:
    """Mass less the mean mass, over the mean mass. `total` is that of the whole box, if `grid` is not.

    Where the weights sample only departures from a uniform `background`, that is the mass to divide by.
    """
    total = int(grid.sum()) if total is None else total
    mass = total if background is None else background
    if mass <= 0:
        raise ValueError("weights must have a positive sum, or there is no mean density to compare with.")
    out = np.empty(grid.shape, dtype)
    for start in range(0, grid.size, 2**15):
        part = slice(start, start + 2**15)
        np.subtract(grid.reshape(-1)[part] * (cells / mass), total / mass, out=out.reshape(-1)[part])
    return out


@kernel
def _wrap(x: np.ndarray, spacing: float, cells: float) -> bool:
    """From lengths to cells within the box, in place. Tell whether all are finite."""
    outside = bad = 0
    for k in range(len(x)):
        x[k] /= spacing
        outside += not ((x[k] >= 0.0) & (x[k] < cells))
    last = np.nextafter(cells, 0.0)
    for k in range(len(x) if outside else 0):
        bad += not np.isfinite(x[k])
        x[k] = minimum(maximum(x[k] - cells * np.floor(x[k] / cells), 0.0), last)
    return bad == 0


@cache
def _adding(reach: int, ndim: int) -> Callable[..., None]:
    """With the number of corners as a constant, the loops over them are written out."""
    across, along = (reach if axis < ndim else 1 for axis in (1, 2))

    @partial(kernel, variant=f"{reach}_{ndim}")
    def add(place: np.ndarray, mass: np.ndarray, starts: np.ndarray, grid: np.ndarray) -> None:
        """`starts` has, for each axis and from cell −1 on, what a cell adds to the place in the `grid`.

        A few particles go through each loop together: the arithmetic is vectorised, and the misses overlap.
        """
        first, through = np.zeros((3, _GROUP + _LOOKAHEAD), np.uint32), np.empty((reach, _GROUP))
        shares = np.empty((reach**ndim, _GROUP))
        for start in range(0, len(mass), _GROUP):
            count = min(_GROUP, len(mass) - start)
            for p in range(count):
                shares[0, p] = mass[uint64(start + p)]
            for axis in range(ndim):
                _cloud(place[axis, start : start + count], reach, first[axis], through)
                _divide(shares, reach**axis, count, reach, through)
            for p in range(count):
                x, y, z = first[0, p], first[1, p], first[2, p]
                ahead = starts[1, first[1, p + _LOOKAHEAD]] + starts[2, first[2, p + _LOOKAHEAD]]
                for a in range(reach):
                    plane = starts[0, first[0, p + _LOOKAHEAD] + uint64(a)]
                    for b in range(across):
                        prefetch(grid, plane + ahead + b * (starts[1, 2] - starts[1, 1]))
                        line = starts[0, x + uint64(a)] + starts[1, y + uint64(b)]
                        for c in range(along):
                            share = shares[a + reach * (b + across * c), p]
                            grid[uint64(line + starts[2, z + uint64(c)])] += np.int64(share)

    return add


@inlined
def _cloud(x: np.ndarray, reach: int, first: np.ndarray, through: np.ndarray) -> None:
    """The first cell that each particle reaches, counted from −1, and the share of its cloud up to each."""
    for p in range(len(x)):
        reached = np.floor(x[p] + (0.5 - 0.5 * reach))
        first[p], edge = np.int32(reached + 1.0), reached + 1.0 - x[p]
        if reach == 2:
            through[0, p] = 0.5 + edge
        elif reach == 3:
            through[0, p], through[1, p] = 0.5 * (1.0 + edge) ** 2, 1.0 - 0.5 * edge**2


@inlined
def _divide(shares: np.ndarray, parts: int, count: int, reach: int, through: np.ndarray) -> None:
    """Divide each of the first `parts` rows among `reach` rows. Whole cuts make the shares add up."""
    for part in range(parts):
        for p in range(count):
            whole = rest = shares[part, p]
            for k in range(reach - 1, 0, -1):
                cut = np.rint(whole * through[k - 1, p])
                shares[part + k * parts, p], rest = rest - cut, cut
            shares[part, p] = rest

"""Deposits particles on a grid. Masses are whole numbers, so their sums are exact in any order."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from dcopula.families.numerics.compiling import inlined, kernel
from dcopula.kernels.bits import prefetch

#: The cells that a particle reaches along each axis.
SCHEMES = {"ngp": 1, "cic": 2, "tsc": 3}

_BATCH = 2**14
_LOOKAHEAD = 16


class Mesh(NamedTuple):
    shape: tuple[int, ...]
    box: tuple[float, ...]
    reach: int
    #: Velocities shift particles along this axis.
    axis: int


class Particles(NamedTuple):
    positions: np.ndarray
    weights: np.ndarray | None
    velocities: np.ndarray | None


def unit_of_mass(heaviest: float, count: int) -> float:
    """The whole number that a weight of 1 becomes: as large as lets all particles fall in one cell."""
    if not 0 < heaviest < np.inf:
        raise ValueError("weights must be finite, and not all 0.")
    return 2.0 ** (min(62 - count.bit_length(), 52) - np.ceil(np.log2(heaviest)))


def in_cells(particles: Particles, unit: float, mesh: Mesh) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    """Batches of positions in cells, wrapped into the box and with one row per axis, and their masses."""
    for start in range(0, len(particles.positions), _BATCH):
        positions, weights, velocities = (
            None if part is None else part[start : start + _BATCH] for part in particles
        )
        place = np.array(positions.T, np.float64, order="C")  # type: ignore[union-attr]
        if velocities is not None:
            place[mesh.axis] += velocities[:, mesh.axis] if velocities.ndim == 2 else velocities
        if not _wrap(place, np.array(mesh.box), np.array(mesh.shape, np.float64)):
            raise ValueError(
                "positions or velocities hold NaN or infinite values. Drop those particles first."
            )
        mass = (
            np.full(place.shape[1], unit)
            if weights is None
            else np.rint(np.multiply(weights, unit, dtype=float))
        )
        yield place, mass


def deposit(
    batches: Iterable[tuple[np.ndarray, np.ndarray]], *, mesh: Mesh, planes: tuple[int, int]
) -> np.ndarray:
    """The mass in each cell of some `planes` along the first axis."""
    shape = (*mesh.shape, 1, 1)[:3]
    # What falls in other planes goes to a spare one.
    grid, plane = np.zeros((planes[1] - planes[0] + 1, *shape[1:]), np.int64), np.arange(shape[0])
    own_plane = np.where((plane >= planes[0]) & (plane < planes[1]), plane - planes[0], len(grid) - 1)
    for place, mass in batches:
        _deposit_kernel(mesh.reach, len(mesh.shape))(
            np.require(place, requirements="CW"), mass.copy(), own_plane, grid
        )
    return grid[:-1].reshape(-1, *mesh.shape[1:])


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


def contrast(grid: np.ndarray, total: int | None, *, cells: int, dtype: np.dtype) -> np.ndarray:
    """Mass over the mean mass, less 1. `total` is that of the whole box, if `grid` is not."""
    total = int(grid.sum()) if total is None else total
    if total <= 0:
        raise ValueError("weights must have a positive sum, or there is no mean density to compare with.")
    out = np.empty(grid.shape, dtype)
    for start in range(0, grid.size, 2**16):
        out.reshape(-1)[start : start + 2**16] = (
            grid.reshape(-1)[start : start + 2**16] * (cells / total) - 1.0
        )
    return out


@kernel
def _wrap(place: np.ndarray, box: np.ndarray, cells: np.ndarray) -> bool:
    bad = 0
    for axis in range(len(place)):
        n, spacing = cells[axis], box[axis] / cells[axis]
        for k in range(place.shape[1]):
            x = place[axis, k] / spacing
            bad += not np.isfinite(x)
            place[axis, k] = min(max(x - n * np.floor(x / n), 0.0), np.nextafter(n, 0.0))
    return bad == 0


@inlined
def _first(x: float, reach: int) -> int:
    """The lowest cell reached, which may be −1."""
    return int64(x + (1.5 - 0.5 * reach)) - 1


@inlined
def _through(x: float, first: int, k: int, reach: int) -> float:
    """The share of a particle's cloud in the cells up to `first + k`."""
    edge = first + k + 1.0 - x
    if k == reach - 1:
        return 1.0
    if reach == 2:
        return 0.5 + edge
    return 0.5 * (1.0 + edge) ** 2 if k == 0 else 1.0 - 0.5 * (1.0 - edge) ** 2


@inlined
def _wrapped(cell: int, n: int) -> int:
    return uint64(cell + n if cell < 0 else cell - n if cell >= n else cell)


@cache
def _deposit_kernel(reach: int, ndim: int) -> Callable[..., None]:
    in_y, in_z = (reach if ndim > axis else 1 for axis in (1, 2))

    @partial(kernel, variant=f"{reach}_{ndim}")
    def add(place: np.ndarray, mass: np.ndarray, own_plane: np.ndarray, grid: np.ndarray) -> None:
        """Each share is a difference of two rounded running totals, so a particle's shares add up exactly."""
        nx, ny, nz = len(own_plane), grid.shape[1], grid.shape[2]
        for p in range(len(mass)):
            soon = uint64(min(p + _LOOKAHEAD, len(mass) - 1))
            for a in range(reach if ndim == 3 else 0):
                plane = own_plane[_wrapped(_first(place[0, soon], reach) + a, nx)]
                for b in range(reach):
                    line = int64(_wrapped(_first(place[1, soon], reach) + b, ny))
                    prefetch(grid, (plane * ny + line) * nz + int64(place[2, soon]))

            x, y, z = place[0, p], place[1, p] if ndim > 1 else 0.0, place[2, p] if ndim > 2 else 0.0
            i, j, k = _first(x, reach), _first(y, in_y), _first(z, in_z)
            done_x = 0.0
            for a in range(reach):
                slab = np.rint(mass[p] * _through(x, i, a, reach)) - done_x
                done_x, done_y, plane = done_x + slab, 0.0, uint64(own_plane[_wrapped(i + a, nx)])
                for b in range(in_y):
                    rod = np.rint(slab * _through(y, j, b, in_y)) - done_y
                    done_y, done_z = done_y + rod, 0.0
                    for c in range(in_z):
                        share = np.rint(rod * _through(z, k, c, in_z)) - done_z
                        done_z += share
                        grid[plane, _wrapped(j + b, ny), _wrapped(k + c, nz)] += int64(share)

    return add

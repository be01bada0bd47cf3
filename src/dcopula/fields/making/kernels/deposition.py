"""Deposits particles on a grid. Masses are whole numbers, so their sums are exact in any order."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numba import uint64

from dcopula._numerics.bits import prefetch
from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.elementary import where

#: The cells that a particle reaches along each axis.
SCHEMES = {"ngp": 1, "cic": 2, "tsc": 3}

_BATCH = 2**14
_GROUP = 1024
_LOOKAHEAD = 48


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
    return 2.0 ** (min(62 - count.bit_length(), 52) - np.ceil(np.log2(float(heaviest))))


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
        place, mass = (np.require(part, requirements=["C", "W"]) for part in (place, mass))
        _add(place, mass, mesh.reach, own_plane, grid)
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
        n, spacing, last = cells[axis], box[axis] / cells[axis], np.nextafter(cells[axis], 0.0)
        for k in range(place.shape[1]):
            x = place[axis, k] / spacing
            bad += not np.isfinite(x)
            place[axis, k] = min(max(x - n * np.floor(x / n), 0.0), last)
    return bad == 0


@kernel
def _add(place: np.ndarray, mass: np.ndarray, reach: int, own_plane: np.ndarray, grid: np.ndarray) -> None:
    """Each share is a difference of two rounded running totals, so a particle's shares add up exactly.

    A few particles go through each loop together: the arithmetic is vectorised, and the misses overlap.
    """
    flat, sizes = grid.ravel(), (len(own_plane), grid.shape[1], grid.shape[2])
    reaches = [reach if axis < len(place) else 1 for axis in range(3)]
    cell, through = np.zeros((3, 3, _GROUP), np.int64), np.ones((3, 4, _GROUP))
    through[:, 0] = 0.0
    slab, rod, line = np.empty(_GROUP), np.empty(_GROUP), np.zeros(_GROUP + _LOOKAHEAD, np.int64)
    shares = np.zeros((3, _GROUP), np.int64)
    for start in range(0, len(mass), _GROUP):
        count, own = min(_GROUP, len(mass) - start), mass[start:]
        for axis in range(len(place)):
            for k in range(reach):
                _cloud(place[axis, start:], count, k, reach, sizes[axis], cell[axis, k], through[axis, k + 1])
        for a in range(reaches[0]):
            for p in range(count):
                slab[p] = np.rint(own[p] * through[0, a + 1, p]) - np.rint(own[p] * through[0, a, p])
                cell[0, a, p] = own_plane[uint64(cell[0, a, p])]
            for b in range(reaches[1]):
                for p in range(count):
                    rod[p] = np.rint(slab[p] * through[1, b + 1, p]) - np.rint(slab[p] * through[1, b, p])
                    line[p] = (cell[0, a, p] * sizes[1] + cell[1, b, p]) * sizes[2]
                for c in range(reaches[2]):
                    for p in range(count):
                        shares[c, p] = np.rint(rod[p] * through[2, c + 1, p]) - np.rint(
                            rod[p] * through[2, c, p]
                        )
                for p in range(count):
                    prefetch(flat, line[p + _LOOKAHEAD] + cell[2, 0, min(p + _LOOKAHEAD, _GROUP - 1)])
                    flat[uint64(line[p] + cell[2, 0, p])] += shares[0, p]
                    flat[uint64(line[p] + cell[2, 1, p])] += shares[1, p]
                for p in range(count if reaches[2] == 3 else 0):
                    flat[uint64(line[p] + cell[2, 2, p])] += shares[2, p]


@inlined
def _cloud(
    x: np.ndarray, count: int, k: int, reach: int, n: int, cell: np.ndarray, through: np.ndarray
) -> None:
    """The k-th cell that each particle reaches along one axis, and the share of its cloud up to that cell."""
    for p in range(count):
        reached = np.floor(x[p] + (0.5 - 0.5 * reach)) + k
        cell[p] = reached + where(reached < 0, n, 0) - where(reached >= n, n, 0)
        edge = reached + 1.0 - x[p]
        triangle = where(k == 0, 0.5 * (1.0 + edge) ** 2, 1.0 - 0.5 * (1.0 - edge) ** 2)
        through[p] = where(k == reach - 1, 1.0, where(reach == 2, 0.5 + edge, triangle))

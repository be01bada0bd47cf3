"""Joins cells that are flagged, or past a threshold, into events, a stretch of whole maps at a time.

A *patch* is a connected region in one map. An event is the patches that overlap from step to step.
"""

from typing import NamedTuple

import numpy as np

from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.ranks import rank_rows
from dcopula.series.events.kernels.flag_values import flagged_places
from dcopula.series.events.kernels.passing import places_past, without_marks

# The columns of a table of patches or events. ORIGIN is the first cell, counted through all steps; AREA is
# that at the PEAK step; SEVERITY is the sum of area times distance beyond the threshold; and MOMENT starts
# three columns, the sum of area times direction.
SIGN, ORIGIN, END, PEAK, AREA, SEVERITY, MOMENT = range(7)
_COLUMNS = MOMENT + 3


class Stretch(NamedTuple):
    """What is known of consecutive steps."""

    #: The events that have ended and are large enough.
    closed: list[np.ndarray]
    #: The patches of the others, which reach the first or the last step, in order; and the event of each.
    patches: np.ndarray
    event: np.ndarray
    #: For those two steps, rows of (cell, event). A cell flagged high is numbered after all that are low.
    first: np.ndarray
    last: np.ndarray


def label_maps(
    maps: np.ndarray,
    *,
    start: int,
    follows: np.ndarray,
    thresholds: np.ndarray | None,
    weights: np.ndarray,
    wraps: bool,
    min_area: float,
    screened: bool,
) -> Stretch:
    """`maps` is (step, row, column), from the step `start`.

    They hold flags, unless there are `thresholds`: a row of the lower and a row of the upper, for each cell.
    `follows` tells of each step and the next whether it comes straight after the one before. `weights` has
    a row for each cell: its area, then that times its unit vector. `wraps` joins the last column to the
    first. If `screened`, an index's undeclared marks are missing.
    """
    (_, rows, columns), flat = maps.shape, maps.ravel()
    if thresholds is None:
        index = flagged_places(flat)
        distance = flat[index].astype(np.float64)
    else:
        values = flat.reshape(len(maps), -1)
        index, distance = places_past(without_marks(values) if screened else values, *thresholds)
    high, step = distance > 0, index // (rows * columns)
    cell = index - step * (rows * columns)
    column = cell - cell // columns * columns

    sides = [(1, column > 0), (columns, cell >= columns), *[(columns - 1, column == columns - 1)] * wraps]
    patch = _components(len(index), np.concatenate([_links(index, high, *side) for side in sides]))
    patches = _patches(patch, distance, step + start, cell, np.require(weights, requirements="W"))
    ends = (
        np.column_stack([cell[part] + high[part] * len(weights), patch[part]])
        for part in ((step == 0) & follows[0], (step == len(maps) - 1) & follows[-1])
    )
    in_time = patch[_links(index, high, rows * columns, follows[step])]
    return _joined(Stretch([], patches, np.arange(len(patches)), *ends), in_time, min_area)


def join_stretches(earlier: Stretch, later: Stretch, *, min_area: float) -> Stretch:
    """The stretch of both."""
    shift = earlier.event.max(initial=-1) + 1
    _, ours, theirs = np.intersect1d(earlier.last[:, 0], later.first[:, 0], True, return_indices=True)
    links = np.column_stack([earlier.last[ours, 1], later.first[theirs, 1] + shift])
    patches = np.vstack([earlier.patches, later.patches])
    event = np.append(earlier.event, later.event + shift)
    both = Stretch(
        earlier.closed + later.closed, patches, event, earlier.first, np.add(later.last, [0, shift])
    )
    return _joined(both, links, min_area)


def largest_first(stretch: Stretch) -> np.ndarray:
    """The columns of the closed events. Of equal ones, that with the earlier origin comes first."""
    events = np.concatenate(stretch.closed)
    order = np.argsort(events[:, ORIGIN], kind="stable")  # quick, as they are nearly in order
    return events.take(order[rank_rows(-events[None, order, AREA]).order[0]], axis=0).T


def _joined(stretch: Stretch, links: np.ndarray, min_area: float) -> Stretch:
    """Merge the events that `links` pair, and close those that reach neither end."""
    merged = _components(stretch.event.max(initial=-1) + 1, links)
    event, is_open = merged[stretch.event], np.zeros(merged.max(initial=-1) + 1, bool)
    is_open[merged[stretch.first[:, 1]]] = is_open[merged[stretch.last[:, 1]]] = True
    events, kept = _events(stretch.patches, event, len(is_open)), is_open[event]
    closed = events.compress(~is_open & (events[:, AREA] >= min_area), axis=0)
    # The open ones are numbered anew, or memory would grow with all that have ended.
    number = np.cumsum(is_open) - 1
    ends = (np.column_stack([end[:, 0], number[merged[end[:, 1]]]]) for end in (stretch.first, stretch.last))
    return Stretch([*stretch.closed, closed], stretch.patches[kept], number[event[kept]], *ends)


@kernel
def _links(index: np.ndarray, high: np.ndarray, offset: int, allowed: np.ndarray) -> np.ndarray:
    """Pairs of places in `index` that lie `offset` apart and have one sign, where the later is `allowed`."""
    links, found, other, own = np.empty((len(index), 2), np.int64), 0, 0, 0
    while own < len(index):
        gap = index[own] - offset - index[other]
        links[found, 0], links[found, 1] = own, other
        found += (gap == 0) & (high[own] == high[other]) & allowed[own]
        own, other = own + (gap <= 0), other + (gap > 0)
    return links[:found]


@kernel
def _components(count: int, links: np.ndarray) -> np.ndarray:
    """The number of each node's connected component, in the order of their first nodes."""
    parent, found = np.arange(count), 0
    for k in range(len(links)):
        a, b = _root(parent, links[k, 0]), _root(parent, links[k, 1])
        parent[max(a, b)] = min(a, b)
    for node in range(count):
        # A parent comes before its child, so it has its number already.
        is_root = parent[node] == node
        parent[node] = found if is_root else parent[parent[node]]
        found += is_root
    return parent


@inlined
def _root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def _patches(
    patch: np.ndarray, distance: np.ndarray, step: np.ndarray, cell: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    patches = np.zeros((patch.max() + 1 if len(patch) else 0, _COLUMNS))
    for k in range(len(patch) - 1, -1, -1):
        own = patches[patch[k]]
        own[SIGN], own[ORIGIN] = np.sign(distance[k]), step[k] * len(weights) + cell[k]
        own[END] = own[PEAK] = step[k]
        own[AREA] += weights[cell[k], 0]
        own[SEVERITY] += weights[cell[k], 0] * abs(distance[k])
        for axis in range(3):
            own[MOMENT + axis] += weights[cell[k], 1 + axis]
    return patches


@kernel
def _events(patches: np.ndarray, event: np.ndarray, count: int) -> np.ndarray:
    events, area_at_end = np.zeros((count, _COLUMNS)), np.zeros(count)
    for k in range(len(patches)):
        part, whole = patches[k], events[event[k]]
        if whole[SIGN] == 0:
            for column in range(AREA):
                whole[column] = part[column]
        area = area_at_end[event[k]] = part[AREA] + area_at_end[event[k]] * (part[END] == whole[END])
        whole[END] = part[END]
        if area > whole[AREA]:
            whole[AREA], whole[PEAK] = area, part[END]
        for column in range(SEVERITY, _COLUMNS):
            whole[column] += part[column]
    return events

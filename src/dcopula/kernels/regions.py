"""Joins flagged cells into events, a run of whole maps at a time.

A *patch* is a connected region in one map. An event is the patches that overlap from step to step.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse


class Run(NamedTuple):
    """What is known of consecutive steps."""

    #: The events that have ended and are large enough, as records of `_EVENT`.
    closed: list[np.ndarray]
    #: The patches of the others, which reach the first or the last step.
    patches: np.ndarray
    #: For those two steps, rows of (cell, event). A cell flagged high is numbered after all that are low.
    first: np.ndarray
    last: np.ndarray


_PATCH = np.dtype([("event", "i8"), ("step", "i8"), ("sign", "i1"), ("area", "f8"), ("moment", "f8", 3)])
_EVENT = np.dtype(
    [("sign", "i1"), ("start", "i8"), ("end", "i8"), ("peak", "i8"), ("peak_area", "f8"), ("moment", "f8", 3)]
)
_IN_ONE_MAP = np.pad([[[[0, 1, 0], [1, 1, 1], [0, 1, 0]]]], ((1, 1), (1, 1), (0, 0), (0, 0)))


def label_run(
    flags: np.ndarray, *, start: int, follows: np.ndarray, weights: np.ndarray, wraps: bool, min_area: float
) -> Run:
    """`flags` is (step, row, column), from the step `start`.

    `follows` tells of each step and the next whether it comes straight after the one before. `weights` is
    each cell's area, then that times its unit vector. `wraps` joins the last column to the first.
    """
    labels, count = ndimage.label(np.stack([flags == -1, flags == 1], axis=1), _IN_ONE_MAP)
    maps = labels.reshape(len(flags), -1)
    step, cell = np.nonzero(maps)
    patch, cells = maps[step, cell] - 1, weights.shape[1]
    patches = np.zeros(count, _PATCH)
    patches["event"], patches["step"][patch] = np.arange(count), step + start
    patches["sign"][patch] = 2 * (cell // cells) - 1
    sums = np.column_stack([np.bincount(patch, weight[cell % cells], count) for weight in weights])
    patches["area"], patches["moment"] = sums[:, 0], sums[:, 1:]

    earlier = np.where((step > 0) & follows[step], maps[step - 1, cell], 0) - 1
    links = [np.column_stack([patch, earlier])]
    if wraps:
        links.append(np.column_stack([labels[..., 0].ravel(), labels[..., -1].ravel()]) - 1)
    members = np.column_stack([cell, patch])
    first, last = members[(step == 0) & follows[0]], members[(step == len(flags) - 1) & follows[-1]]
    return _joined(Run([], patches, first, last), np.concatenate(links), min_area)


def join_runs(earlier: Run, later: Run, *, min_area: float) -> Run:
    """The run of both."""
    shift = earlier.patches["event"].max(initial=-1) + 1
    patches = np.concatenate([earlier.patches, later.patches])
    patches["event"][len(earlier.patches) :] += shift
    _, ours, theirs = np.intersect1d(earlier.last[:, 0], later.first[:, 0], True, return_indices=True)
    links = np.column_stack([earlier.last[ours, 1], later.first[theirs, 1] + shift])
    both = Run(earlier.closed + later.closed, patches, earlier.first, np.add(later.last, [0, shift]))
    return _joined(both, links, min_area)


def _joined(run: Run, links: np.ndarray, min_area: float) -> Run:
    """Merge the events that `links` pair, and close those that reach neither end."""
    count, links = run.patches["event"].max(initial=-1) + 1, links[(links >= 0).all(axis=1)]
    graph = sparse.coo_array((np.ones(len(links), bool), tuple(links.T)), (count, count))
    merged = sparse.csgraph.connected_components(graph, directed=False)[1] if count else np.empty(0, int)
    run.patches["event"] = merged[run.patches["event"]]
    first, last = (np.column_stack([end[:, 0], merged[end[:, 1]]]) for end in (run.first, run.last))
    is_open = np.isin(run.patches["event"], np.concatenate([first[:, 1], last[:, 1]]))
    events = _summarize(run.patches[~is_open])
    return Run([*run.closed, events[events["peak_area"] >= min_area]], run.patches[is_open], first, last)


def _summarize(patches: np.ndarray) -> np.ndarray:
    if not len(patches):
        return np.empty(0, _EVENT)
    patches = patches[np.lexsort((patches["step"], patches["event"]))]
    new_event = np.diff(patches["event"], prepend=-1) != 0
    new_step = np.flatnonzero(new_event | (np.diff(patches["step"], prepend=-1) != 0))
    steps, area = patches[new_step], np.add.reduceat(patches["area"], new_step)
    starts = np.flatnonzero(new_event[new_step])
    peaks = np.lexsort((-area, steps["event"]))[starts]
    events = np.empty(len(starts), _EVENT)
    events["sign"], events["start"] = steps["sign"][starts], steps["step"][starts]
    events["end"], events["peak"] = np.maximum.reduceat(steps["step"], starts), steps["step"][peaks]
    events["peak_area"] = area[peaks]
    events["moment"] = np.add.reduceat(patches["moment"], np.flatnonzero(new_event))
    return events

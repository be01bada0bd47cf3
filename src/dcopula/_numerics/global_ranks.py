"""The steps of an exact ranking of more values than fit in memory.

Splitters from a sample divide the values into buckets, each small enough to rank. Values that equal a
splitter are only counted, so no bucket overflows however many values are equal. Where an array
holds integers too large for float64, the splitters are integers too, and NumPy does the comparing.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numba import uint32, uint64

from dcopula._numerics.batches import flat_floats
from dcopula._numerics.compiling import kernel
from dcopula._numerics.large_integers import holds_large, in_same_order
from dcopula._numerics.ranks import rank_rows


class Census(NamedTuple):
    """The counts in one bucket, or in all."""

    inside: int  # values strictly between two splitters
    on_edge: int  # values that equal the upper splitter
    largest_tie: int


class Standing(NamedTuple):
    """Each value spans the ranks `below + 1` to `below + size` of `total`; size 0 means missing."""

    below: np.ndarray
    size: np.ndarray
    total: int
    #: The least of all values; an integer if they are too large for float64.
    least: float | np.integer = 0.0

    def mean_ranks(self) -> np.ndarray:
        """Ranks from 1, ties sharing their mean, and NaN where a value is missing."""
        ranks = np.asarray(0.5 * self.size + 0.5)
        ranks += self.below
        ranks[self.size == 0] = np.nan
        return ranks


def rank_all(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, Census]:
    """`below` and `size` among all of `values`, which fit in memory."""
    comparable = in_same_order(values.reshape(1, -1)) if holds_large(values) else values
    ranking = rank_rows(flat_floats(comparable)[None])
    census = Census(int(ranking.count[0]), 0, int(ranking.size.max(initial=0)))
    return ranking.below.reshape(values.shape), ranking.size.reshape(values.shape), census


def least_of(values: np.ndarray) -> float | np.integer:
    """Of the finite values; infinite if there is none."""
    if holds_large(values):
        return values.min()
    least = float(values.min())
    return least if np.isfinite(least) else float(values.min(initial=np.inf, where=np.isfinite(values)))


def sample(values: np.ndarray, share: float) -> np.ndarray:
    """The least finite value, and a random share of them that decides only how even the buckets are."""
    picks = np.random.default_rng(0).integers(max(values.size, 1), size=int(np.ceil(share * values.size)))
    if holds_large(values):
        return np.append(values.flat[picks], values.min())
    drawn = np.append(values.flat[picks].astype(np.float64), least_of(values))
    return drawn[np.isfinite(drawn)]


def choose_splitters(samples: Iterable[np.ndarray], buckets: int) -> np.ndarray:
    """The upper edge of each bucket. The first is the least value, and no value exceeds the last."""
    samples = list(samples)
    large = [each.dtype for each in samples if each.dtype.kind in "iu"]
    top = np.array([np.iinfo(large[0]).max], large[0]) if large else np.array([np.inf])
    # Blocks of small integers give their samples as floats, which convert back exactly.
    drawn = np.sort(np.concatenate([*samples, top], dtype=top.dtype, casting="unsafe"))
    return np.append(drawn[np.arange(buckets - 1) * (len(drawn) - 1) // (buckets - 1)], top)


def split(values: np.ndarray, splitters: np.ndarray) -> list[tuple[np.ndarray, int]]:
    """For each bucket, the values inside it in their order, and the number on its edge."""
    flat, group, counts = _grouped(values, splitters)
    ends = np.cumsum(counts[0:-1:2])
    if flat.dtype.kind == "f":
        inside = _gather_inside(flat, group, ends - counts[0:-1:2]).astype(values.dtype)
    else:
        places = np.flatnonzero(group % 2 == 0)
        inside = flat[places[np.argsort(group[places], kind="stable")]]
    return list(zip(np.split(inside[: ends[-1]], ends[:-1]), counts[1::2].tolist(), strict=True))


def bucket_of(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """How many of the sorted `edges` lie below each value: `searchsorted`, several times faster."""
    group, _ = _classify(flat_floats(values), np.append(edges, np.inf))
    return (group >> 1).reshape(values.shape)


def rank_bucket(pieces: Iterable[tuple[np.ndarray, int]]) -> tuple[list[np.ndarray], Census]:
    """For each piece, `below` and `size` within the bucket as two rows."""
    parts, on_edges = zip(*pieces, strict=True)
    below, size, census = rank_all(np.concatenate(parts))
    ends = np.cumsum([len(part) for part in parts])
    ranked = np.split(np.stack([below, size]), ends[:-1], axis=1)
    return ranked, Census(census.inside, sum(on_edges), max(census.largest_tie, sum(on_edges)))


def combine(censuses: Iterable[Census]) -> Census:
    """The census of all buckets."""
    inside, on_edge, largest = zip(*censuses, strict=True)
    return Census(sum(inside) + sum(on_edge), 0, max(largest))


def merge(
    values: np.ndarray, splitters: np.ndarray, ranked: Iterable[np.ndarray], censuses: list[Census]
) -> Standing:
    """Put the pieces that `split` made of `values`, now ranked, back in their places."""
    group, counts = _grouped(values, splitters)[1:]
    starts = np.cumsum(counts[0:-1:2]) - counts[0:-1:2]
    totals = np.append([census[:2] for census in censuses], 0).astype(np.int64)
    within = np.ascontiguousarray(np.concatenate(list(ranked), axis=1))
    below, size = _scatter(group, starts, within, np.cumsum(totals) - totals, totals)
    return Standing(below.reshape(values.shape), size.reshape(values.shape), int(totals.sum()), splitters[0])


def _grouped(values: np.ndarray, splitters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values flattened, in the splitters' type; and their groups and counts, as `_classify` gives."""
    if splitters.dtype.kind == "f":
        flat = flat_floats(values)
        return flat, *_classify(flat, splitters.copy())
    flat = values.ravel()
    bucket = np.searchsorted(splitters, flat)
    group = 2 * bucket + (splitters[bucket] == flat)
    return flat, group.astype(np.uint32), np.bincount(group, minlength=2 * len(splitters) + 1)


@kernel
def _classify(values: np.ndarray, splitters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Group 2k is inside bucket k, group 2k + 1 on its edge, and the last group is missing."""
    group = np.zeros(len(values), np.uint32)
    counts = np.zeros(2 * len(splitters) + 1, np.int64)
    for start in range(0, len(values), 512):
        # A binary search without branches, in step for many values so that their loads overlap.
        some, found = values[start : start + 512], group[start : start + 512]
        left = len(splitters)
        while left > 1:
            half = uint32(left // 2)
            for k in range(len(some)):
                found[k] += half * (splitters[uint64(found[k] + half - 1)] < some[k])
            left -= half
        for k in range(len(some)):
            on_edge = splitters[found[k]] == some[k]
            found[k] = 2 * found[k] + on_edge if np.isfinite(some[k]) else len(counts) - 1
            counts[found[k]] += 1
    return group, counts


@kernel
def _gather_inside(values: np.ndarray, group: np.ndarray, starts: np.ndarray) -> np.ndarray:
    inside = np.zeros(len(values))
    for k in range(len(values)):
        bucket = group[k] >> 1
        if not group[k] & 1 and bucket < len(starts):
            inside[uint64(starts[bucket])] = values[k]
            starts[bucket] += 1
    return inside


@kernel
def _scatter(
    group: np.ndarray, starts: np.ndarray, within: np.ndarray, before: np.ndarray, totals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    below, size = np.empty(len(group), np.int64), np.empty(len(group), np.int64)
    for k in range(len(group)):
        bucket = group[k] >> 1
        if not group[k] & 1 and bucket < len(starts):
            place = uint64(starts[bucket])
            below[k], size[k] = before[group[k]] + within[0, place], within[1, place]
            starts[bucket] += 1
        else:
            below[k], size[k] = before[group[k]], totals[group[k]]
    return below, size

"""Times two ways to the same answer, in turns, and checks that they agree."""

import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_LEAST_SECONDS = 0.03  # quick calls are repeated for this long
_ONCE_SECONDS = 8  # a peer that takes longer has one turn
_NEAR_FLOOR = 1.5


class Race(NamedTuple):
    work: str
    interface: str
    input: str
    #: Times are reported per value.
    values: int
    ours: Callable
    #: By name; the fastest counts.
    peers: dict[str, Callable]
    #: Raises unless our answer and a peer's agree.
    agree: Callable = lambda ours, theirs: np.testing.assert_allclose(ours, theirs, atol=1e-6)
    target: float = 2
    #: The share of the input that the peers get, if all of it would take them too long.
    share: float = 1.0
    #: Work that neither side can avoid, such as reading the data.
    floor: Callable | None = None


class Outcome(NamedTuple):
    """Each side's best time, in seconds for the whole input."""

    work: str
    interface: str
    input: str
    values: int
    ours: float
    peer: str
    theirs: float
    target: float
    floor: float | None

    @property
    def ratio(self):
        return self.theirs / self.ours

    @property
    def at_floor(self):
        return self.floor is not None and max(self.ours, self.theirs) < _NEAR_FLOOR * self.floor

    @property
    def missed(self):
        return self.ratio < self.target and not self.at_floor


def timed(function):
    started = time.perf_counter()
    answer = function()
    return time.perf_counter() - started, answer


def best_of(calls, rounds=3):
    """Each call's least time, taken in turns. With `--cpu` it is CPU time, for a machine that is busy."""
    clock = time.process_time if "--cpu" in sys.argv else time.perf_counter
    seconds = np.empty((rounds, len(calls)))
    for turn, k in np.ndindex(seconds.shape):
        started = clock()
        calls[k]()
        seconds[turn, k] = clock() - started
    return seconds.min(axis=0)


def quickest(function):
    runs = [timed(function)]
    while sum(seconds for seconds, _ in runs) < _LEAST_SECONDS:
        runs.append((timed(function)[0], None))
    return min(seconds for seconds, _ in runs), runs[0][1]


def run(race, rounds):
    """One more turn of ours comes first, to load or compile the kernels."""
    answer = race.ours()
    ours, floor, theirs = np.inf, np.inf, dict.fromkeys(race.peers, np.inf)
    for round_ in range(rounds):
        ours = min(ours, quickest(race.ours)[0])
        floor = race.floor and min(floor, quickest(race.floor)[0])
        for name, peer in race.peers.items():
            if round_ and theirs[name] * race.share > _ONCE_SECONDS:
                continue
            seconds, expected = quickest(peer)
            theirs[name] = min(theirs[name], seconds / race.share)
            if round_ == 0:
                race.agree(answer, expected)
    peer = min(theirs, key=theirs.get)
    return Outcome(*race[:4], ours, peer, theirs[peer], race.target, floor)

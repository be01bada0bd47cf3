"""Times two ways to the same answer, in turns, and checks that they agree."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Race(NamedTuple):
    work: str
    size: str
    #: Times are reported per value.
    values: int
    ours: Callable
    #: By name; the fastest counts. Each gives what `ours` gives.
    peers: dict[str, Callable]
    target: float
    #: Raises unless our answer and a peer's agree.
    agree: Callable = lambda ours, theirs: np.testing.assert_allclose(ours, theirs, atol=1e-6)


def timed(function):
    started = time.perf_counter()
    answer = function()
    return time.perf_counter() - started, answer


def run(race, rounds):
    """Our best time, the fastest peer's name, and its best time."""
    _, answer = timed(race.ours)  # loads or compiles the kernels
    ours, theirs = np.inf, dict.fromkeys(race.peers, np.inf)
    for _ in range(rounds):
        ours = min(ours, timed(race.ours)[0])
        for name, peer in race.peers.items():
            seconds, expected = timed(peer)
            race.agree(answer, expected)
            theirs[name] = min(theirs[name], seconds)
    fastest = min(theirs, key=theirs.get)
    return ours, fastest, theirs[fastest]

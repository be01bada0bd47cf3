"""The races of the functions of series, on every generated grid, NumPy-backed and Dask-backed."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import bottleneck
import dask
import numpy as np
import xarray as xr
import xskillscore
from scipy import special

import dcopula as dc
from benchmarks import agreement, inputs
from benchmarks.agreement import compare
from benchmarks.peers import cells as peers
from benchmarks.peers import handwritten
from benchmarks.timing import Race
from dcopula.families import AUTO

CELL, STEPS = {}, {"time": None}
#: The keywords with which a sweep does just what its peers do.
AS_PEERS = inputs.PLAIN | {"rule": "quadrant"}


class Work(NamedTuple):
    name: str
    #: Each side gets a Dataset of x and y, their pairs, and the result of their sweep.
    ours: Callable
    peers: dict[str, Callable]
    #: What the peers' variables may differ by; or a check of its own.
    tolerance: float | dict[str, float] | Callable = 1e-6
    #: The most values that the peers get, if they loop over cells.
    peer_values: float = np.inf
    #: A ratio, or a function of the grid that gives it. With 1, both sides are a few passes over memory.
    target: float | Callable = 2
    #: Whether it is timed on a grid.
    suits: Callable = lambda grid: grid not in (inputs.MILLION, inputs.DRY)


def peer(function, variables, outputs, seasonal=False, **keywords):
    def apply(given):
        # Made beforehand, as a peer's fixed costs would be multiplied when it gets only some of the cells.
        seasons = given.attrs["seasons"] if seasonal else {}
        return peers.applied(
            function, [given[name] for name in variables.split()], outputs, **keywords, **seasons
        )

    return apply


def every_size(grid):
    return grid != inputs.DRY


def has_map(grid):
    return grid.rows > 2 and grid not in (inputs.MILLION, inputs.DRY)


def fit(name, family, peer_values, target=2, method="mle"):
    names = [each.name for each in AUTO] if family == "auto" else [family]
    return Work(
        name,
        lambda d: dc.fit(d[["u", "v"]], family=family, method=method, per=None),
        {"pyvinecopulib": peer(peers.fit, "u v", {"aic": CELL}, names=names, method=method)},
        agreement.no_worse if method == "mle" else {"aic": 0.01},
        peer_values,
        target,
        # Where one series alone takes the peer minutes, it is left out.
        lambda grid: grid not in (inputs.MILLION, inputs.DRY) and grid.steps <= 10 * peer_values,
    )


def whole_ranks(given):
    values = given.x.values
    return given.x.copy(data=bottleneck.nanrankdata(values).reshape(values.shape)).to_dataset(name="rank")


def largest_gap(x, y):
    return np.fmax.reduce(abs(x - y), axis=-1)


def has_neither_gaps_nor_ties(grid):
    return grid.condition in ("", "τ = −0.6") or grid in inputs.CHUNKED


def where_usual(target, elsewhere):
    """The sweep's highest targets are for 100 to 2,000 steps without gaps or ties, on one thread."""
    return lambda grid: (
        target if 100 <= grid.steps <= 2000 and grid.condition in ("", "τ = −0.6") else elsewhere
    )


def swept(given, **keywords):
    return dc.sweep(given.x, given.y, **keywords)


def sweeps(suffix, name, function, peer_values, targets, suits):
    """The plain method and the default one, against a peer that has only the first."""
    theirs = {name: peer(function, "x y", {"kendall": CELL, "theta": CELL, "flag": STEPS}, seasonal=True)}
    methods = {
        "plain sweep": (AS_PEERS, partial(compare, agreement.SWEEP)),
        "sweep": ({}, agreement.same_where_uncorrected),
    }
    for (work, (keywords, check)), target in zip(methods.items(), targets, strict=True):
        check = agreement.where_untied(check) if function is handwritten.sweep else check
        ours = partial(swept, **keywords)
        yield Work(work + suffix, ours, theirs, check, peer_values, target, suits)


WORKS = [
    Work(
        "standardize",
        lambda d: dc.standardize(d.x),
        {"NumPy": peer(peers.standardized, "x", {"anomaly": STEPS}, seasonal=True)},
        target=1,
    ),
    Work(
        "rank",
        lambda d: dc.rank(d.x),
        {"bottleneck": peer(peers.ranks, "x", {"rank": STEPS})},
        target=2.5,
        suits=every_size,
    ),
    Work("rank, whole array", lambda d: dc.rank(d.x, ...), {"bottleneck": whole_ranks}),
    Work(
        "to_uniform",
        lambda d: dc.to_uniform(d.x),
        {"bottleneck": peer(peers.uniform, "x", {"uniform": STEPS})},
    ),
    Work(
        "gaussianize",
        lambda d: dc.gaussianize(d.x),
        {"bottleneck": peer(lambda x: special.ndtri(peers.uniform(x)), "x", {"normal_score": STEPS})},
    ),
    Work(
        "spearman",
        lambda d: dc.spearman(d.x, d.y),
        {
            "bottleneck": peer(peers.spearman, "x y", {"spearman": CELL}),
            "xskillscore": lambda d: xskillscore.spearman_r(
                *(each.chunk(time=-1) if each.chunks else each for each in (d.x, d.y)), "time", skipna=d.gaps
            ).to_dataset(name="spearman"),
        },
        target=2.5,
    ),
    Work(
        "kendall",
        lambda d: dc.kendall(d.x, d.y),
        {
            "SciPy": peer(peers.scipy_kendall, "x y", {"kendall": CELL}),
            "pyvinecopulib": peer(peers.wdm_kendall, "x y", {"kendall": CELL}),
        },
        peer_values=2e5,
        target=lambda grid: 5 if grid.steps <= 30_000 else 2,
    ),
    Work(
        "pseudo_observations",
        lambda d: dc.pseudo_observations(d.x, d.y, detrend=False, margins="ranks"),
        {"bottleneck": peer(peers.pseudo_observations, "x y", {"u": STEPS, "v": STEPS}, seasonal=True)},
    ),
    *(fit(f"fit {name}", name, 1e5) for name in ("gaussian", "clayton", "gumbel", "frank", "joe")),
    fit("fit by itau", "gaussian", 1e5, method="itau"),
    fit("fit student", "student", 1e4),
    fit("fit auto", "auto", 1e4, target=20),
    Work(
        "empirical_copula",
        lambda d: dc.empirical_copula(d[["u", "v"]], bins=5),
        {
            "bottleneck": peer(
                peers.empirical_copula,
                "u v",
                {"density": {"u_bin": 5, "v_bin": 5}, "cumulative": {"u_bin": 5, "v_bin": 5}},
                bins=5,
            )
        },
        {"density": 0.3},  # the peer does not share a rank between two bins
    ),
    Work(
        "conditional_quantile",
        lambda d: dc.conditional_quantile(d, d.u, 0.05),
        {"NumPy": peer(peers.conditional_quantile, "u theta", {"conditional_quantile": STEPS}, q=0.05)},
        target=1,
    ),
    Work(
        "flag_anomalies",
        lambda d: dc.flag_anomalies(d, d[["u", "v"]], rule="quadrant"),
        {"pyvinecopulib": peer(peers.flag, "u v theta", {"flag": STEPS})},
        peer_values=2e5,
    ),
    *sweeps("", "composition", peers.sweep, 4e5, (where_usual(25, 2), where_usual(18, 15)), every_size),
    *sweeps(
        " against NumPy",
        "hand-written",
        handwritten.sweep,
        2e6,
        (where_usual(5, 1), where_usual(3.5, 1)),
        has_neither_gaps_nor_ties,
    ),
    Work(
        "sweep",
        lambda d: dc.sweep(d.x, d.y),
        {"composition": peer(peers.dry_sweep, "x y", {"theta": CELL}, seasonal=True)},
        agreement.same_fit_to_intervals,
        2e5,
        15,
        lambda grid: grid == inputs.DRY,
    ),
    Work(
        "quantile_regression",
        lambda d: dc.quantile_regression(d.x, d.y, family="gaussian"),
        {
            "pyvinecopulib": peer(
                peers.quantile_regression, "x y", {"y_quantile": STEPS | {"quantile": 3}, "loglik": CELL}
            )
        },
        agreement.same_curves,
        2e5,
    ),
    Work(
        "significance",
        lambda d: dc.significance(d.x, d.y, detrend=True, margins="ranks"),
        {"NumPy": peer(peers.significance, "x y", {"spearman": CELL, "p_value": CELL}, seasonal=True)},
        agreement.same_test,
    ),
    Work(
        "compound",
        lambda d: dc.compound(d, u=0.7, v=0.6),
        {
            "pyvinecopulib": peer(
                peers.compound,
                "theta",
                {"probability": CELL, "return_or": CELL, "return_kendall": CELL},
                u=0.7,
                v=0.6,
            )
        },
        1e-4,
        suits=lambda grid: grid.rows * grid.columns > 10_000 and grid != inputs.MILLION,
    ),
    Work(
        "joint_index",
        lambda d: dc.joint_index(d, d[["u", "v"]]),
        {"pyvinecopulib": peer(peers.joint_index, "u v theta", {"joint_index": STEPS})},
        5e-3,
        2e5,
    ),
    Work(
        "map_cells",
        lambda d: dc.map_cells(lambda x, y: {"gap": largest_gap(x, y)}, d.x, d.y, per_cell="gap"),
        {"apply_ufunc": peer(largest_gap, "x y", {"gap": CELL})},
        1e-4,  # the peer subtracts in float32
        target=0,  # both sides run the same function, which is one pass over memory
    ),
    Work(
        "flagged_area",
        lambda d: dc.flagged_area(d.flag),
        {"xarray": lambda d: peers.flagged_area(d.flag)},
        1e-4,
        suits=has_map,
    ),
    Work(
        "events",
        lambda d: dc.events(d.flag),
        {"SciPy": lambda d: peers.events(d.flag)},
        agreement.same_events,
        suits=has_map,
    ),
]


def races(wanted):
    for grid in (*inputs.USUAL, *inputs.GRIDS, inputs.MILLION, inputs.DRY, *inputs.CHUNKED):
        interface = "Dask" if grid in inputs.CHUNKED else "NumPy"
        for work in WORKS:
            timed = (
                grid not in inputs.USUAL
                or "sweep" in work.name
                or work.name in ("rank", "spearman", "kendall")
            )
            if timed and work.suits(grid) and wanted(work.name, interface, str(grid)):
                yield _race(work, interface, grid)
        _prepared.cache_clear()


@cache
def _prepared(grid):
    given = inputs.climate(grid)
    pairs = dc.pseudo_observations(given.x, given.y, detrend=False, margins="ranks")
    result = dc.sweep(given.x, given.y, probability=True, **AS_PEERS)
    found = {"u": pairs.u, "v": pairs.v} | {
        n: result[n] for n in ("family", "rotation", "theta", "df", "flag", "p", "spearman")
    }
    given = given.assign({name: each.copy(data=np.ascontiguousarray(each)) for name, each in found.items()})
    return given.assign_attrs(
        gaps=bool(given.x.isnull().any()),
        seasons=dict(zip(("slot", "pool"), peers.seasons(given.time), strict=True)),
    )


def _race(work, interface, grid):
    whole = _prepared(grid)
    # An even spread of cells, as a mask makes them differ. Every thread of a Dask peer has work.
    ratio = grid.values / (
        max(5 * work.peer_values, 8 * grid.steps) if interface == "Dask" else work.peer_values
    )
    across = int(np.clip(np.sqrt(ratio), 1, grid.columns))
    picks = {"lon": slice(None, None, across), "lat": slice(None, None, max(int(ratio / across), 1))}
    part = whole if ratio <= 1 else whole.isel(picks).map(lambda each: each.copy(data=each.values.copy()))
    part.attrs, loaded = whole.attrs, part
    if interface == "Dask":
        chunks = inputs.CHUNKED[grid]
        whole, part = whole.chunk(chunks), part.chunk(chunks | {"lat": -(-part.sizes["lat"] // 4)})
    return Race(
        work.name,
        interface,
        str(grid),
        grid.values,
        partial(_computed, work.ours, whole),
        {name: partial(_computed, function, part) for name, function in work.peers.items()},
        partial(_agree, work.tolerance, picks if ratio > 1 else {}, loaded),
        work.target(grid) if callable(work.target) else work.target,
        part.x.size / grid.values,
    )


def _computed(function, given):
    result = function(given)
    return result.compute() if dask.is_dask_collection(result) else result


def _agree(tolerance, picks, given, ours, theirs):
    ours = ours.to_dataset() if isinstance(ours, xr.DataArray) else ours
    ours = ours.isel(picks, missing_dims="ignore") if picks else ours
    (tolerance if callable(tolerance) else partial(compare, tolerance))(ours, theirs, given)

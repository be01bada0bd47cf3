"""`python -m benchmarks.probabilities` times probabilities, replicates and the goodness test.

`--cpu` counts CPU time, for a machine that is busy.
"""

import sys
from functools import partial

import numpy as np

import dcopula as dc
from benchmarks.inputs import Grid, climate
from benchmarks.timing import best_of
from dcopula.families import Clayton, Frank, Gaussian, Gumbel, Student
from tests.known_laws import normal_pair

GRIDS = [
    Grid(540, "MS", 400, 100),
    Grid(540, "MS", 400, 100, condition="trend and skew"),
    Grid(3653, "D", 400, 100, condition="dry days"),
]


def probabilities():
    """Ten rows of cells are trained, and repeated."""
    print(
        "| model | family | `compound`, µs a cell | one month and year | all months and years | `compare` |"
    )
    print("|---|---|--:|--:|--:|--:|")
    for grid in GRIDS:
        given = climate(grid._replace(rows=10))
        event = {"x": dc.above(float(given.x.quantile(0.8))), "y": dc.below(float(given.y.quantile(0.2)))}
        year = int(given.time.dt.year[-1])
        for family in ("auto", "frank"):
            model = (
                dc.train(given.x, given.y, family=family).isel(lat=np.arange(grid.rows) % 10).drop_vars("lat")
            )
            compound, *others = best_of(
                [
                    partial(dc.compound, model, u=0.9, v=0.1, corner="high-low"),
                    partial(dc.probability, model, event, months=7, year=year),
                    partial(dc.probability, model, event),
                    partial(dc.compare, model, model, event),
                ],
                rounds=2,
            )
            ratios = " | ".join(f"{seconds / compound:.1f}×" for seconds in others)
            print(f"| {grid} | {family} | {compound / model.theta.size * 1e6:.1f} | {ratios} |", flush=True)


def replicates():
    """One `train` gets 50 times the cells, so that its fixed costs do not flatter the replicates."""
    print(
        "\n| input | family | `train`, ms a cell | with 200 replicates | kB a cell | `interval`, ms a cell |"
    )
    print("|---|---|--:|--:|--:|--:|")
    for grid in [Grid(60, "YS", 50, 40), *(each._replace(rows=50, columns=8) for each in GRIDS)]:
        given, event = climate(grid), {"x": dc.above(quantile=0.9), "y": dc.below(quantile=0.1)}
        for family in ("auto", "frank"):
            refit = partial(dc.train, given.x[:, :1], given.y[:, :1], family=family, replicates=200)
            model, cells = refit(), grid.columns
            once, many, asked = best_of(
                [
                    partial(dc.train, given.x, given.y, family=family),
                    refit,
                    partial(dc.probability, model, event, interval=0.9),
                ],
                rounds=2,
            )
            once /= grid.rows * cells
            sizes = f"{model.nbytes / cells / 1e3:,.0f} | {asked / cells * 1e3:.1f}"
            print(
                f"| {grid} | {family} | {once * 1e3:.3f} | {many / cells / once:.0f}× | {sizes} |", flush=True
            )


def goodness():
    print("\n| data, 540 steps | family tested | `goodness_test`, ms a cell |\n|---|---|--:|")
    true = [(each, each) for each in (Gaussian, Student, Clayton, Gumbel, Frank)]
    for drawn, tested in [*true, (Gumbel, Frank), (Clayton, Gumbel), (Clayton, Student)]:
        pairs = dc.pseudo_observations(*normal_pair(drawn.from_kendall(0.35), 540, 60))
        (seconds,) = best_of([partial(dc.goodness_test, dc.fit(pairs, family=tested.name), pairs)], rounds=2)
        print(f"| {drawn.__name__} | {tested.__name__} | {seconds / 60 * 1e3:.1f} |", flush=True)


STUDIES = {study.__name__: study for study in (probabilities, replicates, goodness)}

for chosen in [name for name in STUDIES if name in sys.argv] or STUDIES:
    STUDIES[chosen]()

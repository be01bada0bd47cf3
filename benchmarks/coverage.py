"""`python -m benchmarks.coverage [STUDY ...]` prints how right probabilities, intervals and tests are.

The studies are accuracy, intervals, climates, causes and goodness. All are of generated data, and together
they take about ten minutes.
"""

import sys
from dataclasses import replace

import dcopula as dc
from dcopula.families import Clayton, Frank, Gaussian, Gumbel, Student
from tests.climates import Climate
from tests.known_laws import HOT_AND_DRY, both_high, hot_and_dry, normal_pair, running_sums

CELLS, REPLICATES, TAU = 600, 200, 0.35
RECORDS = {"60 years": {"steps": 60, "freq": "YS"}, "540 months with memory": {"steps": 540, "memory": 0.5}}
FAMILIES = (Gaussian, Gumbel)


def table(*heads):
    print(f"\n| {' | '.join(heads)} |\n|---|{'--:|' * (len(heads) - 1)}")


def row(*cells):
    print(f"| {' | '.join(cells)} |".replace("-", "−"), flush=True)


def covered(result, name, truth):
    return f"{float(((result[f'{name}_low'] <= truth) & (truth <= result[f'{name}_high'])).mean()):.0%}"


def accuracy():
    table("climate", "whole year", "June to August", "July", "July, at 0.05")
    for name, world in HOT_AND_DRY.items():
        x, y, _ = world.generate(seed=1, values=3_000_000)
        model, errors = dc.train(x, y), []
        for months, chance in ((None, 0.15), ([6, 7, 8], 0.15), ([7], 0.15), ([7], 0.05)):
            if months is None or world.per_year > 1:
                event, truth = hot_and_dry(x, y, months, chance)
                found = float(dc.probability(model, event, months=months).probability.mean())
                errors.append(f"{found / truth - 1:+.1%}")
        row(name, *errors, *[""] * (4 - len(errors)))


def intervals():
    table("record and copula", "`probability` at 0.15", "at 0.03", "`ratio` at 0.15")
    for name, record in RECORDS.items():
        for family in FAMILIES:
            copula = family.from_kendall(TAU)
            first, second = (
                dc.train(
                    *normal_pair(copula, cells=CELLS, seed=seed, shift=shift, **record), replicates=REPLICATES
                )
                for seed, shift in ((1, 0.0), (2, 0.5))
            )
            shares = []
            for chance in (0.15, 0.03):
                event, truth = both_high(copula, chance)
                shares.append(covered(dc.probability(first, event, interval=0.9), "probability", truth))
            (event, before), (_, after) = both_high(copula, 0.15), both_high(copula, 0.15, shift=0.5)
            shares.append(covered(dc.compare(first, second, event, interval=0.9), "ratio", after / before))
            row(f"{name}, {family.__name__}", *shares)


def climates():
    table("climate", "`probability` of June to August at 0.15")
    for name, world in HOT_AND_DRY.items():
        if name in ("seasons and trends", "a dry season", "rounded to 0.5 sd"):
            x, y, _ = replace(world, memory=0.5).generate(seed=1, values=CELLS * 540)
            event, truth = hot_and_dry(x, y, [6, 7, 8])
            found = dc.probability(
                dc.train(x, y, replicates=REPLICATES), event, months=[6, 7, 8], interval=0.9
            )
            row(name, covered(found, "probability", truth))


def causes():
    table("what changed", "x", "y", "dependence")
    event = {"x": dc.above(quantile=0.85), "y": dc.above(quantile=0.85)}
    first = dc.train(*normal_pair(Gumbel.from_kendall(TAU), 540, CELLS))
    for name, tau, shift in (("x rose by 0.7 sd", TAU, 0.7), ("τ rose from 0.35 to 0.6", 0.6, 0.0)):
        second = dc.train(*normal_pair(Gumbel.from_kendall(tau), 540, CELLS, seed=1, shift=shift))
        means = dc.compare(first, second, event).contribution.mean("cell").values
        row(name, *(f"{share:.1%}" for share in means / means.sum()))


def goodness():
    def rejected(x, y, family):
        pairs = dc.pseudo_observations(x, y)
        p = dc.goodness_test(dc.fit(pairs, family=family), pairs).p_value
        return f"{float((p <= 0.05).mean()):.1%}"

    table("data, 540 months", "family tested", "rejected at 0.05")
    for family in (Gaussian, Student, Clayton, Gumbel, Frank):
        for name, memory in (("independent steps", 0.0), ("AR(0.8)", 0.8)):
            pair = normal_pair(family.from_kendall(TAU), 540, CELLS, memory=memory)
            row(f"{family.__name__}, {name}", family.__name__, rejected(*pair, family.name))
    row("Gaussian, sums of 12 steps", "Gaussian", rejected(*running_sums(0.5, 540, CELLS), "gaussian"))
    for name, world in {
        "dry months": Climate(rain=(0.5, 0), dry=(0.4, 0.2), memory=0.5),
        "seasonal dependence": Climate(theta=2, theta_cycle=4),
    }.items():
        row(f"Frank, {name}", "Frank", rejected(*world.generate(values=540 * CELLS)[:2], "frank"))
    pair = normal_pair(Gumbel.from_kendall(TAU), 540, CELLS)
    row("Gumbel, independent steps", "Frank", rejected(*pair, "frank"))


STUDIES = {study.__name__: study for study in (accuracy, intervals, climates, causes, goodness)}

for chosen in sys.argv[1:] or STUDIES:
    STUDIES[chosen]()

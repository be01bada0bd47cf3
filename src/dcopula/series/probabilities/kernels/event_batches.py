"""What `probability` and `sample` do to one batch. The model and the thresholds come in `given`."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from dcopula._numerics.batches import Results
from dcopula.series.dependence.kernels.selection import NoAnswer
from dcopula.series.dependence.kernels.sides import Within
from dcopula.series.model.kernels.coverage import STRETCHES
from dcopula.series.model.kernels.dates_asked import Batch, Nodes, Period, Years, months_seen
from dcopula.series.model.kernels.resampling import generators_of
from dcopula.series.probabilities.kernels.answering import answer, have_fit, interval_ends, status_of
from dcopula.series.probabilities.kernels.event_limits import (
    Limits,
    are_extrapolated,
    lack_a_threshold,
    sides_of,
)

Asked = Sequence[Limits | None]

# A copula's formulas are good to about 10⁻¹⁶, so a share of anything less likely has few digits.
_LEAST_CONDITION = 1e-12
_DRAWS_AT_ONCE = 2**16


def probability(
    _: np.ndarray,
    *,
    given: Batch,
    event: Asked,
    condition: Asked | None,
    period: Period,
    interval: float | None,
) -> Results:
    question = partial(_chances, event=event, condition=condition)
    found = answer(question, [given], [period])
    if interval is not None:
        estimates: Results = {name: found[name] for name in ("probability", "lmf") if name in found}
        found |= interval_ends(question, [given], [period], estimates, interval)
        found["probability_high"] = np.minimum(found["probability_high"], 1.0)
    steps = period.steps_per_year(given)
    with np.errstate(divide="ignore", invalid="ignore"):
        for end, opposite in (("", ""), ("_low", "_high"), ("_high", "_low")):
            if f"probability{opposite}" in found:
                found[f"return_period{end}"] = 1.0 / (steps * found[f"probability{opposite}"])
    return found


def sample(
    _: np.ndarray, *, given: Batch, period: Period, count: int, names: Sequence[str], seed: int
) -> Results:
    """`count` values of each variable, and their months. Rows with like records get the same dates."""
    streams, nodes = generators_of(given, seed), period.nodes_of(given, Years.ALIKE, months_seen([given]))
    answered, uneven = have_fit(given, nodes), period.kinds(given) == Years.UNEVEN
    weight = np.where(answered[:, None], nodes.weight, period.nodes[Years.ALIKE].weight)
    shares = np.where((answered & uneven)[:, None], given["record_shares"], 1.0 / STRETCHES)
    alike: dict[bytes, list[int]] = {}
    for row, record in enumerate(np.hstack([weight, shares])):
        alike.setdefault(record.tobytes(), []).append(row)

    found, month = np.empty((len(names), len(streams), count)), np.empty((len(streams), count), np.int8)
    for group in alike.values():
        of_dates = np.random.default_rng(seed)
        for start in range(0, count, _DRAWS_AT_ONCE):
            size = min(_DRAWS_AT_ONCE, count - start)
            dates = period.random_dates(weight[group[0]], shares[group[0]], of_dates.random((2, size)))
            block, at_once = slice(start, start + size), _DRAWS_AT_ONCE // size
            for rows in (group[first : first + at_once] for first in range(0, len(group), at_once)):
                model = {name: values[rows] for name, values in given.items()}
                found[:, rows, block] = drawn = _draws(model, dates, [streams[row] for row in rows])
                month[rows, block] = dates.month + 1
                answered[rows] &= ~np.isnan(drawn[0]).any(axis=1)
    found[:, ~answered] = np.nan
    status = status_of(given, nodes, answered, np.zeros(len(streams), bool))
    return {"month": month, "status": status} | dict(zip(names, found, strict=True))


def _draws(model: Batch, dates: Nodes, streams: Sequence[np.random.Generator]) -> np.ndarray:
    """For each variable, row and date."""
    margins, law = dates.climate(model)
    independent = np.stack([stream.random((len(margins), len(dates.month))) for stream in streams], axis=1)
    drawn = np.array([own.values_at(p) for own, p in zip(margins, law.draw(list(independent)), strict=True)])
    # A draw is of all variables or of none.
    return drawn + 0.0 * drawn.sum(axis=0)


def _chances(
    models: Sequence[Batch], nodes: Sequence[Nodes], *, event: Asked, condition: Asked | None
) -> Results:
    (model,), (dates,) = models, nodes
    margins, law = dates.climate(model)
    sides, asked = (
        sides_of(event, margins, model, dates)[0],
        [ours or theirs for ours, theirs in zip(event, condition or event, strict=True)],
    )
    fitted = np.where(have_fit(model, dates), 1.0, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        if condition is None:
            chance, impossible = fitted * dates.mean(law.chance(sides)), np.zeros(len(fitted), bool)
            if_independent = np.prod([side.width for side in sides if isinstance(side, Within)], axis=0)
            found = {"probability": chance, "lmf": chance / dates.mean(if_independent)}
        else:
            known, likelihood = sides_of(condition, margins, model, dates)
            sides = [ours or theirs for ours, theirs in zip(sides, known, strict=True)]
            # Densities have units, so only their ratios between dates count.
            likelihood = dates.where_used(likelihood, 0.0)
            likelihood = likelihood / np.maximum(likelihood.max(axis=1, keepdims=True), 1e-300)
            both, alone = (fitted * dates.mean(likelihood * law.chance(each)) for each in (sides, known))
            impossible = (alone < _LEAST_CONDITION) & ~np.isnan(both)
            found = {"probability": np.where(impossible, np.nan, both / alone)}
    found["probability"] = np.minimum(found["probability"], 1.0)
    answered = ~np.isnan(found["probability"])
    status = status_of(model, dates, answered, lack_a_threshold(asked, model, dates))
    return found | {
        "status": np.where(impossible, NoAnswer.IMPOSSIBLE_CONDITION, status),
        "extrapolated": answered & are_extrapolated(asked, sides, model, dates),
    }

"""What `probability` and `sample` do to one batch. The model and the thresholds come in `given`."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from dcopula._numerics.batches import Results
from dcopula.series.dependence.kernels.selection import NoAnswer
from dcopula.series.dependence.kernels.sides import Within
from dcopula.series.model.kernels.dates_asked import Nodes, Period
from dcopula.series.model.kernels.resampling import generators_of
from dcopula.series.probabilities.kernels.answering import Batch, answer, have_fit, interval_ends, status_of
from dcopula.series.probabilities.kernels.event_limits import (
    Limits,
    are_extrapolated,
    lack_a_threshold,
    sides_of,
)

Asked = Sequence[Limits | None]

# A copula's formulas are good to about 10⁻¹⁶, so a share of anything less likely has few digits.
_LEAST_CONDITION = 1e-12
_DRAWS_AT_ONCE = 2**18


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
    steps = given.get("steps_per_year", period.steps_per_year)
    with np.errstate(divide="ignore", invalid="ignore"):
        for end, opposite in (("", ""), ("_low", "_high"), ("_high", "_low")):
            if f"probability{opposite}" in found:
                found[f"return_period{end}"] = 1.0 / (steps * found[f"probability{opposite}"])
    return found


def sample(_: np.ndarray, *, given: Batch, dates: Nodes, names: Sequence[str], seed: int) -> Results:
    """A value of each variable at each of the `dates`."""
    streams, count = generators_of(given, seed), len(dates.month)
    found, size = np.empty((len(names), len(streams), count)), max(_DRAWS_AT_ONCE // count, 1)
    for rows in (slice(start, start + size) for start in range(0, len(streams), size)):
        model = {name: values[rows] for name, values in given.items()}
        margins, law = dates.climate(model)
        independent = np.stack([stream.random((len(names), count)) for stream in streams[rows]], axis=1)
        for k, (margin, p) in enumerate(zip(margins, law.draw(list(independent)), strict=True)):
            found[k, rows] = margin.values_at(p)
        # A draw is of all variables or of none.
        found[:, rows] += 0.0 * found[:, rows].sum(axis=0)
    return dict(zip(names, found, strict=True))


def _chances(
    models: Sequence[Batch], nodes: Sequence[Nodes], *, event: Asked, condition: Asked | None
) -> Results:
    (model,), (dates,) = models, nodes
    margins, law = dates.climate(model)
    sides, asked = sides_of(event, margins, model, dates)[0], [*event, *(condition or ())]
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
            likelihood = likelihood / np.maximum(
                np.max(np.atleast_2d(likelihood), axis=1, keepdims=True), 1e-300
            )
            both, alone = (fitted * dates.mean(likelihood * law.chance(each)) for each in (sides, known))
            impossible = (alone < _LEAST_CONDITION) & ~np.isnan(both)
            found = {"probability": np.where(impossible, np.nan, both / alone)}
    found["probability"] = np.minimum(found["probability"], 1.0)
    answered = ~np.isnan(found["probability"])
    status = status_of(model, dates, answered, lack_a_threshold(asked, model, dates))
    return found | {
        "status": np.where(impossible, NoAnswer.IMPOSSIBLE_CONDITION, status),
        "extrapolated": answered & are_extrapolated(sides, model, dates),
    }

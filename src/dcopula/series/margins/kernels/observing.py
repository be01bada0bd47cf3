"""From batches of series to their anomalies and pairs, with or without a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from dcopula._numerics.batches import Results, by_cell
from dcopula._numerics.ranks import Ranking
from dcopula.series.kernels.pairs import Extrapolation, Known, Pairs, Ranked, drop_unshared, with_like_widths
from dcopula.series.margins.kernels import trends
from dcopula.series.margins.kernels.learning import Correction, Learner, learn
from dcopula.series.margins.kernels.margin import Choices, Margin
from dcopula.series.margins.kernels.rounding import for_thresholds
from dcopula.series.margins.kernels.seasonal_moments import Moments
from dcopula.series.margins.kernels.timing import Placement, Seasons

#: The names under which a kernel is given a baseline's own series.
BASELINE_SERIES = ("baseline_x", "baseline_y", "baseline_3", "baseline_4")


@dataclass(frozen=True)
class Method:
    """How margins are learnt, from which steps, and where the other steps lie."""

    seasons: Seasons
    choices: tuple[Choices, ...]
    #: The slots at which a margin is kept.
    knots: np.ndarray
    #: Whether the steps learnt from are a baseline, by whose mean climate all are judged.
    has_baseline: bool = False
    #: For a baseline that is a span, its steps and the others.
    inside: np.ndarray | None = None
    outside: np.ndarray | None = None
    #: Of the steps that are not learnt from.
    placement: Placement | None = None

    @classmethod
    def as_they_are(cls, steps: int, choices: Sequence[Choices]) -> "Method":
        """Neither seasons nor trends, which the `choices` must not ask for."""
        return cls(Seasons.one(steps), tuple(choices), np.zeros(1, int))

    def learnt_from(
        self, series: Sequence[np.ndarray], given: Mapping[str, np.ndarray] | None
    ) -> list[np.ndarray]:
        """The series to learn from: a baseline's own, their span, or themselves."""
        if given:
            return [
                by_cell(given[name].reshape(len(series[0]), -1)) for name in BASELINE_SERIES[: len(series)]
            ]
        return [values if self.inside is None else values.take(self.inside, axis=1) for values in series]


class Learnt(NamedTuple):
    """What the steps that are learnt from tell."""

    #: The variables to fit a copula to, and their rankings.
    variables: list[Known]
    rankings: list[Ranking]
    #: Those steps as they are judged, and the margins behind them. In a baseline they keep any trend.
    judged: list[Known]
    learners: list[Learner]
    corrections: Results

    @property
    def to_fit(self) -> Ranked:
        """Of two variables."""
        return Ranked(Pairs.of(*self.variables), *self.rankings)


class Observed(NamedTuple):
    """The pairs to fit, and those of every step."""

    to_fit: Ranked
    every: Pairs
    #: None without a baseline.
    extrapolation: Extrapolation | None
    corrections: Results


def learn_margins(series: Sequence[np.ndarray], method: Method) -> Learnt:
    """From the series to learn from, which it may overwrite."""
    keeps_trend = method.has_baseline and any(own.detrend == "auto" for own in method.choices)
    variables, rankings, learners = learn(
        [values.copy() if keeps_trend else values for values in series], method.seasons, method.choices
    )
    done, judged = [learner.corrections() for learner in learners], variables
    if keeps_trend and np.any(np.bitwise_and(done, Correction.TREND)):
        without = [replace(own, detrend=False) for own in method.choices]
        judged, _, learners = learn(series, method.seasons, without)
    of_pair = {f"{name}_corrections": own for name, own in zip("xy", done, strict=False)}
    corrections = of_pair if len(done) == 2 else {"corrections": np.column_stack(done)}
    return Learnt(variables, rankings, judged, learners, corrections)


def observe(
    series: Sequence[np.ndarray], method: Method, given: Mapping[str, np.ndarray] | None = None
) -> Observed:
    """The steps that are learnt from get exact ranks, and the others go through the margins."""
    learnt = learn_margins(method.learnt_from(series, given), method)
    judged = Pairs.of(*learnt.judged)
    if method.placement is None:
        return Observed(learnt.to_fit, judged, None, learnt.corrections)
    if method.outside is not None and not len(method.outside):  # the baseline is the whole record
        none_beyond = Extrapolation(*(np.zeros(judged.u.shape, kind) for kind in (bool, float, float)))
        return Observed(learnt.to_fit, judged, none_beyond, learnt.corrections)
    kept = [learner.kept(method.knots) for learner in learnt.learners]
    margins = [
        Margin(own | for_thresholds(learner, own, choices.plain), choices, method.placement)
        for learner, own, choices in zip(learnt.learners, kept, method.choices, strict=True)
    ]
    if method.inside is None or method.outside is None:
        return Observed(learnt.to_fit, *as_pairs(place(series, margins)), learnt.corrections)

    later, beyond = as_pairs(place([values.take(method.outside, axis=1) for values in series], margins))
    order = np.argsort(np.append(method.inside, method.outside))

    def joined(own: np.ndarray, other: np.ndarray) -> np.ndarray:
        parts = (np.broadcast_to(own, judged.u.shape), np.broadcast_to(other, later.u.shape))
        return np.concatenate(parts, axis=1).take(order, axis=1)

    every = Pairs(*map(joined, judged, later))
    within = (np.zeros((), part.dtype) for part in beyond)
    return Observed(learnt.to_fit, every, Extrapolation(*map(joined, within, beyond)), learnt.corrections)


def place(series: Sequence[np.ndarray], margins: Sequence[Margin]) -> list[np.ndarray]:
    """Steps that the margins were not learnt from, of the drivers and perhaps of the response.

    It gives each one's probabilities, their widths, whether any driver lies beyond its range, and their
    excess scores. For two variables those are `Pairs` and an `Extrapolation`.
    """
    placed = [margin.uniform(values) for margin, values in zip(margins[:-1], series, strict=False)]
    beyond = reduce(np.logical_or, [each.beyond for each in placed])
    placed += [margins[-1].uniform(values, beyond) for values in series[len(placed) :]]
    drop_unshared([each.centre for each in placed])
    known = [
        Known.point(each.centre) if each.width is None else Known(each.centre, each.width) for each in placed
    ]
    centres, widths = zip(*with_like_widths(known), strict=True)
    return [*centres, *widths, beyond & np.isfinite(centres[0]), *(each.excess for each in placed)]


def as_pairs(placed: Sequence[np.ndarray]) -> tuple[Pairs, Extrapolation]:
    return Pairs(*placed[:4]), Extrapolation(*placed[4:])


def pair_variables(pairs: Pairs, extrapolation: Extrapolation | None, prefix: str = "") -> Results:
    """By name. Those that are all 0 are left out, as a result that is never written takes no memory."""
    found = pairs._asdict() | (extrapolation._asdict() if extrapolation else {})
    return {prefix + name: part for name, part in found.items() if name in ("u", "v") or part.any()}


def pairs_of(*series: np.ndarray, method: Method, given: Mapping[str, np.ndarray] | None = None) -> Results:
    """What `pseudo_observations` does to a batch. A span's pairs to fit are NaN outside it."""
    observed = observe(series, method, given)
    found = pair_variables(observed.every, observed.extrapolation)
    for name, part in (
        pair_variables(observed.to_fit.pairs, None, "baseline_").items() if method.inside is not None else ()
    ):
        found[name] = np.full(series[0].shape, 0.0 if name.endswith("width") else np.nan)
        found[name][:, method.inside] = part
    return found


def anomalies_of(
    values: np.ndarray, *, method: Method, given: Mapping[str, np.ndarray] | None = None
) -> Results:
    """What `standardize` does to a batch: the first stages of a margin, with every slot as a knot."""
    (learnt,), seasons, steps = method.learnt_from([values], given), method.seasons, method.placement
    moments = Moments.of(learnt, seasons)
    anomalies = (Moments(*map(steps.between, moments)) if steps else moments).anomalies(
        values, steps or seasons
    )
    if not method.choices[0].detrend:
        return {"anomaly": anomalies}
    trend, residuals = trends.lines(moments.anomalies(learnt, seasons) if steps else anomalies, seasons)
    if steps is None:
        return {"anomaly": residuals}
    mean, spread = trend.between(steps).curves(steps, extended=True)
    return {"anomaly": (anomalies - mean) / spread}

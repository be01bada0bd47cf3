"""What `goodness_test` does to one batch: a parametric bootstrap, which stops as soon as it can."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dcopula._numerics.batches import Results
from dcopula._numerics.ranks import rank_rows
from dcopula.series.dependence.kernels.copulas import Copulas
from dcopula.series.dependence.kernels.diagnostics import cramer_von_mises, distance_from_empirical
from dcopula.series.dependence.kernels.joint_law import JointLaw
from dcopula.series.dependence.kernels.seasonal_copulas import (
    Year,
    follows_season,
    kendall_of_waves,
    with_kendall,
)
from dcopula.series.dependence.kernels.selection import Fitting, Status, fit_rows
from dcopula.series.kernels.folding import Folding
from dcopula.series.kernels.memory import Memory, cell_generators
from dcopula.series.kernels.pairs import Known, Pairs, Ranked, checked_pairs

_FEWEST_EXCEEDANCES = 5
_GROUPS = 4  # of the parts of a year whose dependence follows the season
_VALUES_AT_ONCE = 2**17


def goodness_test(
    *parts: np.ndarray,
    given: Mapping[str, np.ndarray],
    fitting: Fitting,
    year: Year | None,
    months: Folding | None,
    replicates: int,
    seed: int,
) -> Results:
    """`months` has each step's month, if ties are those of a season."""
    pairs = checked_pairs(*parts)
    if year and year.separate:
        own = {name: table.reshape(-1) for name, table in given.items()}
        found = _by_family(pairs.folded(year.folding), own, _Bootstrap(fitting, None, None, replicates, seed))
        return year.folding.unfold(found)
    following = year if year and year.waves is not None else None
    return _by_family(pairs, given, _Bootstrap(fitting, following, months, replicates, seed))


def _by_family(pairs: Pairs, model: Mapping[str, np.ndarray], bootstrap: "_Bootstrap") -> Results:
    count = len(pairs.u)
    found = {name: np.full(count, np.nan) for name in ("p_value", "cramer_von_mises")}
    found["status"] = np.array(model.get("status", np.full(count, Status.TOO_FEW_SAMPLES)))
    seasonal = follows_season(model["tau_waves"]) if bootstrap.year else np.zeros(count, bool)
    for family, rows in Copulas.of(model, bootstrap.fitting.families).by_family():
        fitting = replace(bootstrap.fitting, families=(family,))
        for some, year in ((rows[~seasonal[rows]], None), (rows[seasonal[rows]], bootstrap.year)):
            if len(some):
                for name, values in (
                    replace(bootstrap, fitting=fitting, year=year).run(pairs.rows(some)).items()
                ):
                    found[name][some] = values
    return found


@dataclass(frozen=True)
class _Bootstrap:
    fitting: Fitting
    #: Given if the dependence may follow the season.
    year: Year | None
    months: Folding | None
    replicates: int
    seed: int

    def run(self, pairs: Pairs) -> Results:
        model, observed = self._fit(pairs)
        sides = [Known(pairs.u, pairs.u_width), Known(pairs.v, pairs.v_width)]
        memory = Memory.of(JointLaw(model, self.fitting.families, self.year).independent(sides))
        streams = cell_generators(
            self.seed, model["kendall"], model["n"], Ranked.of(pairs).spearman().astype(np.float32)
        )
        patterns = [_Pattern(side, self.months) for side in sides]

        # With so many distances as large, the p-value is over 0.05 whatever the rest are.
        enough = max(_FEWEST_EXCEEDANCES, (self.replicates + 1) // 20)
        exceeding, valid = np.zeros((2, len(observed)), int)
        rows, drawn, steps = np.flatnonzero(np.isfinite(observed)), 0, pairs.u.shape[1]
        while len(rows) and drawn < self.replicates:
            count = min(max(enough, drawn // 3), self.replicates - drawn, max(_VALUES_AT_ONCE // steps, 1))
            for some in np.array_split(
                rows, min(len(rows) * count * steps // _VALUES_AT_ONCE + 1, len(rows))
            ):
                repeated = np.repeat(some, count)
                law = JointLaw({k: v[repeated] for k, v in model.items()}, self.fitting.families, self.year)
                uniform = law.draw(list(memory.simulate(some, count, streams)))
                u, v = (own.in_order_of(p, repeated) for own, p in zip(patterns, uniform, strict=True))
                distances = self._fit(Pairs(u.centre, v.centre, u.width, v.width))[1].reshape(-1, count)
                for distance in distances.T:
                    counted = (exceeding[some] < enough) & np.isfinite(distance)
                    valid[some] += counted
                    exceeding[some] += counted & (distance >= observed[some])
            rows, drawn = rows[exceeding[rows] < enough], drawn + count
        unfinished = exceeding < enough
        p = (exceeding + unfinished) / (valid + unfinished)
        return {"p_value": p + 0.0 * observed, "cramer_von_mises": observed, "status": model["status"]}

    def _fit(self, pairs: Pairs) -> tuple[Results, np.ndarray]:
        """The fit, and its distance from the empirical copula."""
        ranked = Ranked.of(pairs)
        model = fit_rows(ranked, self.fitting, self.year)
        copulas = Copulas.of(model, self.fitting.families)
        if self.year is None:
            return model, cramer_von_mises(ranked, copulas)
        cdf = partial(_over_the_year, copulas, model["tau_waves"], self.year)
        return model, distance_from_empirical(ranked, cdf) + 0.0 * copulas.theta


def _over_the_year(
    copulas: Copulas, waves: np.ndarray, year: Year, u: np.ndarray, v: np.ndarray
) -> np.ndarray:
    """The copula of all seasons' pairs together, which is the mean of the seasons' own.

    Parts of the year that have about the same τ count as one, with their mean.
    """
    assert year.waves is not None
    parts, tau = len(year.column), kendall_of_waves(waves, year.waves)
    sizes = np.array([np.bincount(year.folding.part[np.isfinite(row)], minlength=parts) for row in u])
    total, found = np.maximum(sizes.sum(axis=1), 1), np.zeros(u.shape)
    for group in np.array_split(np.argsort(tau, axis=1), min(_GROUPS, parts), axis=1):
        own, steps = (np.take_along_axis(each, group, axis=1) for each in (tau, sizes))
        mean = (own * steps).sum(axis=1) / np.maximum(steps.sum(axis=1), 1)
        alike = with_kendall(copulas, np.where(follows_season(waves), mean, np.nan))
        found += (steps.sum(axis=1) / total)[:, None] * alike.evaluate("cdf", u, v)
    return found


class _Pattern:
    """One variable's probabilities, ties and all, to be dealt out in the order of a simulated record.

    Ties differ with the season, so a row that has any is dealt out month by month.
    """

    def __init__(self, observed: Known, months: Folding | None) -> None:
        self._has_widths = observed.width.shape == observed.centre.shape
        self._months, self._tied = months, (observed.width * np.isfinite(observed.centre) > 0).any(axis=1)
        width = np.broadcast_to(observed.width, observed.centre.shape)
        self._sorted = _in_order(observed.centre, width)
        if months and self._tied.any():
            self._by_month = _in_order(months.fold(observed.centre), months.fold(width, 0.0))

    def in_order_of(self, simulated: np.ndarray, rows: np.ndarray) -> Known:
        """`rows` names the observed row for each simulated one."""
        centre, width = _dealt(self._sorted, rows, simulated)
        if self._months and len(tied := np.flatnonzero(self._tied[rows])):
            count = self._months.count
            folded = (rows[tied, None] * count + np.arange(count)).ravel()
            dealt = _dealt(self._by_month, folded, self._months.fold(simulated[tied]))
            centre[tied], width[tied] = self._months.unfold(dealt._asdict(), Known._fields).values()
        return Known(centre, width if self._has_widths else np.zeros((len(rows), 1)))


def _in_order(centre: np.ndarray, width: np.ndarray) -> Known:
    order = np.argsort(centre, axis=1, kind="stable")
    return Known(*(np.take_along_axis(part, order, axis=1) for part in (centre, width)))


def _dealt(ordered: Known, rows: np.ndarray, simulated: np.ndarray) -> Known:
    missing = np.isnan(simulated)
    place = np.where(missing, 0, rank_rows(simulated).below) + rows[:, None] * simulated.shape[1]
    return Known(np.where(missing, np.nan, ordered.centre.take(place)), ordered.width.take(place) * ~missing)

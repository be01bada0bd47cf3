"""Fits a vine to each row: in every order of its drivers, to keep the one with the best criterion."""

from itertools import permutations

import numpy as np

from dcopula._numerics.batches import Results
from dcopula.series.dependence.kernels.seasonal_copulas import Fitted, Year
from dcopula.series.dependence.kernels.selection import Fitting, Status, fit_rows
from dcopula.series.dependence.kernels.sides import conditioned
from dcopula.series.dependence.kernels.vines import Conditionals, Path, pair_paths, under_copulas
from dcopula.series.kernels.pairs import Known, Pairs, Ranked, with_like_widths

#: The variables that a vine has once, as sums over its pairs.
TOTALS = ("loglik", "aic", "bic")

# Of each variable. The search keeps some thirty arrays of that size.
_VALUES_AT_ONCE = 2**16


def fit_vine(variables: list[Known], fitting: Fitting, year: Year | None) -> Results:
    """As `fit_rows`, for three variables or more. The variables of the pairs have an axis after the rows'."""
    rows, steps = variables[0].centre.shape
    size = max(_VALUES_AT_ONCE // steps, 1)
    found = [
        _Search(
            [Known(*(part[start : start + size] for part in each)) for each in variables], fitting, year
        ).best()
        for start in range(0, rows, size)
    ]
    return {name: np.concatenate([each[name] for each in found]) for name in found[0]}


class _Search:
    """Orders that share a pair share its fit."""

    def __init__(self, variables: list[Known], fitting: Fitting, year: Year | None) -> None:
        self._fitting, self._year, self._fits = fitting, year, dict[Path, Results]()
        *drivers, response = variables
        self._rows = np.arange(len(response.centre))
        # The drivers are numbered by their own values, so that how they were given changes not even a digit.
        likeness = np.array([np.nansum(each.centre * response.centre, axis=1) for each in drivers])
        self._numbers = np.vstack([likeness.argsort(axis=0, kind="stable"), 0 * self._rows + len(drivers)])
        parts = [np.stack(each) for each in zip(*variables, strict=True)]
        numbered = [Known(*(part[number, self._rows] for part in parts)) for number in self._numbers]
        self._conditionals = Conditionals(numbered, self._given)

    def best(self) -> Results:
        size = len(self._numbers)
        orders = [(*drivers, size - 1) for drivers in permutations(range(size - 1))]
        paths = [[order[places[0] : places[-1] + 1] for places in pair_paths(size)] for order in orders]
        for span in range(2, size + 1):
            self._fit(sorted({_as_fitted(path) for own in paths for path in own if len(path) == span}))

        def table(name: str) -> np.ndarray:
            """By order, row and pair."""
            return np.array([np.stack([self._fits[_as_fitted(p)][name] for p in own], 1) for own in paths])

        criterion = table(self._fitting.criterion).sum(axis=2)
        best = np.where(np.isnan(criterion), np.inf, criterion).argmin(axis=0)
        model = {name: table(name)[best, self._rows] for name in next(iter(self._fits.values()))}
        model["swapped"] = np.array([[path != _as_fitted(path) for path in own] for own in paths])[best]
        model["order"] = self._numbers[np.array(orders)[best], self._rows[:, None]]
        return _as_one(model)

    def _fit(self, paths: list[Path]) -> None:
        """All at once, as the rows of one batch."""
        ends = with_like_widths([end for path in paths for end in self._conditionals.ends_of(path)])
        pairs = Pairs.of(*(Known(*map(np.concatenate, zip(*ends[k::2], strict=True))) for k in (0, 1)))
        found = fit_rows(Ranked.of(pairs), self._fitting, self._year)
        for k, path in enumerate(paths):
            self._fits[path] = {name: np.split(values, len(paths))[k] for name, values in found.items()}

    def _given(self, path: Path, first: Known, last: Known) -> Known:
        fitted = _as_fitted(path)

        def kernel(pair: Fitted, u: np.ndarray, v: np.ndarray, *widths: np.ndarray) -> Results:
            copulas = pair.copulas.transposed() if fitted == path else pair.copulas
            found = conditioned(copulas, Known(u, widths[0]), Known(v, widths[1]))
            return {"centre": found.centre, "width": found.width + np.zeros(u.shape)}

        steps = [last.centre, first.centre, last.width, first.width]
        found = Known(**under_copulas(kernel, self._fits[fitted], self._fitting.families, self._year, steps))
        return found if found.width.any() else Known.point(found.centre)


def _as_fitted(path: Path) -> Path:
    """One fit serves a pair in both directions. Its u is the variable with the lower number."""
    return min(path, path[::-1])


def _as_one(model: Results) -> Results:
    """The pairs' figures as the vine's. It has a fit only if every pair has one."""
    status = model["status"]
    failed = (status != Status.OK) & (status != Status.AT_BOUND)
    # One failure leaves other pairs without steps, so any other reason than that is the cause.
    cause = np.where(failed, status, 0).max(axis=1)
    lost = failed.any(axis=1)
    for name, values in model.items():
        if values.dtype.kind == "f" and name not in ("rotation", "tau_waves"):
            values[lost] = np.nan
    model["family"][lost], model["rotation"][lost], model["tau_waves"][lost] = -1, 0, 0
    totals = {name: model[name].sum(axis=1) for name in TOTALS}
    return model | totals | {"n": model["n"][:, 0], "status": np.where(lost, cause, status.max(axis=1))}

"""Figures of y against x in one cell, with the quantiles of y given x."""

from collections.abc import Hashable, Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dcopula._labels.arguments import Series
from dcopula._labels.calendars import Dim, date_dims
from dcopula.families import AUTO
from dcopula.plot import style
from dcopula.plot.drawable import Result, checked, just_along, require_values
from dcopula.plot.one_cell import (
    ANOTHER,
    draw_points,
    in_months,
    mark,
    months_of,
    one_cell,
    require_fit,
)
from dcopula.series.dependence.kernels.copulas import copula_variables
from dcopula.series.dependence.model_families import families_of
from dcopula.series.dependence.year_parts import SEPARATE
from dcopula.series.model.month_lists import Months
from dcopula.series.probabilities import regression
from dcopula.series.probabilities.conditional import conditional_quantile, flag_anomalies

#: What the flags and the errors need of a model, besides its copula.
_OF_THE_FIT = ("status", "tau_waves", "kendall", "n")


def rank_scatter(
    model: Result,
    pairs: Result,
    *,
    months: Months = None,
    quantiles: Sequence[float] | None = None,
    alpha: float | None = None,
    rule: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One cell's pairs, with its copula's conditional quantiles and the flagged steps.

    Parameters
    ----------
    model
        The cell's, as `fit` or `sweep` gives it.
    pairs
        The cell's, as `pseudo_observations` gives them.
    months
        Show only the steps of these, such as 7 or "JJA", under the copula of their middle. By default
        those of a season or month that was selected from the model; or else all steps, under the whole
        year's copula. Each step's flag is always by its own time of year.
    quantiles
        Of the curves. By default alpha, 0.5 and 1 − alpha.
    alpha, rule
        As for `flag_anomalies`. By default the sweep's own, or else 0.05 and "opposite".
    ax
        By default, those of a new figure.

    Examples
    --------
    >>> pairs = dc.pseudo_observations(x[:, 0, 0], y[:, 0, 0])
    >>> dc.plot.rank_scatter(dc.fit(pairs, family="frank"), pairs).get_xlabel()
    'u, the quantile of x'
    """
    model = checked(model, copula_variables(AUTO), "fit", "model")
    pairs = checked(pairs, ["u", "v"], "pseudo_observations", "pairs")
    steps: list[Hashable] = [*str(pairs.attrs.get("dim", "")).split()]
    steps = steps or date_dims(pairs) or list(pairs.u.dims[:1])
    pairs = just_along(pairs, steps, "pairs", "one cell").compute()
    months = _months_of_copula(model) if months is None else months
    pairs = in_months(pairs, months, "pairs")
    kept = [name for name in (*copula_variables(families_of(model)), *_OF_THE_FIT) if name in model]
    own = ["wave"] if months is None else ["wave", *SEPARATE]
    labels = {"month": model.month.variable} if "month" in model.coords else {}
    model = just_along(model[kept], own, "model", "one copula").assign_coords(labels).compute()
    require_values(pairs.u + pairs.v, "the cell's u or v", ANOTHER)
    require_fit(model)
    alpha = model.attrs.get("alpha", 0.05) if alpha is None else alpha
    flag = flag_anomalies(model, pairs, alpha=alpha, rule=rule or model.attrs.get("rule", "opposite"))
    along = np.linspace(0.001, 0.999, 300)
    levels = np.atleast_1d([alpha, 0.5, 1 - alpha] if quantiles is None else quantiles)
    if months is None:
        curves = conditional_quantile(model, along, levels)
    else:
        curves = _curves_in_season(model, pairs, along, levels)

    ax = style.axes(ax, (4.8, 4.8))
    u, v, marks = (each.transpose(*pairs.u.dims).values.ravel() for each in (pairs.u, pairs.v, flag))
    draw_points(ax, u[abs(marks) != 1], v[abs(marks) != 1])
    _quantile_curves(ax, along, curves)
    mark(ax, u, v, marks)
    ax.set(xlabel="u, the quantile of x", ylabel="v, the quantile of y", xlim=(0, 1), ylim=(0, 1), aspect=1)
    style.legend_above(ax, 5)
    return ax


def quantile_regression(
    x: Series, y: Series, curves: xr.DataArray | None = None, *, dim: Dim = "time", ax: Axes | None = None
) -> Axes:
    """One cell's values in their own units, with the quantiles of y given x.

    Parameters
    ----------
    x, y
        The cell's series.
    curves
        As `dc.quantile_regression` gives them for these series, with or without `at`. By default, with its
        defaults.
    dim
        The dimension that the series run along, or a list to pool.
    ax
        By default, those of a new figure.

    Examples
    --------
    >>> air, water = x[:, 0, 0], y[:, 0, 0]
    >>> curves = dc.quantile_regression(air, water, family="frank")
    >>> dc.plot.quantile_regression(air, water, curves).get_xlabel()
    'air (K)'
    """
    x, y, dims = one_cell(x, y, dim)
    curves = regression.quantile_regression(x, y, dims) if curves is None else curves
    if not isinstance(curves, xr.DataArray) or "quantile" not in curves.dims:
        raise TypeError("curves must be a DataArray along quantile, as dc.quantile_regression gives.")
    if "per" in curves.attrs and "at" not in curves.dims:
        raise ValueError("curves has a copula per season. Compute it with at=, and select one season.")
    along = ["at"] if "at" in curves.dims else dims
    curves = just_along(curves, [*along, "quantile"], "curves", "one cell").compute()
    require_values(curves, "the regression, for lack of a fit,", ANOTHER)
    at = curves["at"].values if "at" in curves.dims else x.values.ravel()
    if at.size * curves.sizes["quantile"] != curves.size:
        raise ValueError(f"curves must have the {at.size:,} steps of x and y, not {dict(curves.sizes)}.")

    ax = style.axes(ax)
    draw_points(ax, x.values.ravel(), y.values.ravel())
    _quantile_curves(ax, at, curves.transpose(*along, "quantile"))
    ax.set(xlabel=style.label(x, "x"), ylabel=style.label(y, "y"))
    style.legend_above(ax, 5)
    return ax


def _months_of_copula(model: xr.Dataset) -> list[int] | None:
    """Those of the one season or month that was selected from a model."""
    if "season" in model.coords and model.season.size == 1 and model.season.item() in SEPARATE["season"]:
        middle = 1 + 3 * SEPARATE["season"].tolist().index(model.season.item())
        return [middle - 1 or 12, middle, middle + 1]
    is_selected = "month" in model.coords and not model.month.ndim
    return [int(model.month)] if is_selected or model.theta.sizes.get("month") == 1 else None


def _curves_in_season(
    model: xr.Dataset, pairs: xr.Dataset, along: np.ndarray, levels: np.ndarray
) -> xr.DataArray:
    """The quantiles under the copula of the step that lies most in the middle of the pairs' season."""
    month = months_of(pairs, "pairs")
    time, angle = month.dims[0], np.exp(2j * np.pi * month.values / 12)
    middle = pairs[time].isel({time: [np.abs(angle - angle.mean()).argmin()]})
    u = xr.DataArray([along], {time: middle.variable}, (time, "u"))
    return conditional_quantile(model, u, levels).isel({time: 0}).transpose("u", ...)


def _quantile_curves(ax: Axes, at: np.ndarray, curves: xr.DataArray) -> None:
    order = np.argsort(at)
    for level, curve in zip(curves["quantile"].values, curves.values.reshape(len(at), -1).T, strict=True):
        colour, dashes = (style.VERMILION, "--") if level < 0.5 else (style.BLUE, "-.")
        colour, dashes = ("black", "-") if level == 0.5 else (colour, dashes)
        known = order[np.isfinite(curve[order])]
        ax.plot(at[known], curve[known], dashes, color=colour, lw=1.4, label=f"{100 * level:g}%")

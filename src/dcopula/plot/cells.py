"""Figures of the two series in one cell."""

from collections.abc import Hashable, Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dcopula.labels.arguments import Series
from dcopula.labels.calendars import Dim, date_dims
from dcopula.labels.matching import match
from dcopula.plot import style
from dcopula.plot.results import NothingToDraw, Result, checked, just_along, require_values
from dcopula.series import regression
from dcopula.series.anomalies import standardize
from dcopula.series.conditional import conditional_quantile, flag_anomalies
from dcopula.series.preparing import Span

_ANOTHER = "Choose another cell."
_COLOURS = {"x": "#333333", "y": style.GREEN}
_MODEL = ["family", "rotation", "theta", "df"]


def anomalies(
    x: Series,
    y: Series,
    dim: Dim = "time",
    *,
    flag: xr.DataArray | xr.Dataset | None = None,
    by: str | None = "auto",
    baseline: Span = None,
    detrend: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """One cell's standardised anomalies over time, with the flagged steps marked on y.

    Parameters
    ----------
    x, y
        The cell's series, with their seasonal cycles.
    dim, by, baseline, detrend
        As for `pseudo_observations`.
    flag
        The cell's `flag`, or its result from `sweep`.
    ax
        By default, those of a new figure.

    Examples
    --------
    >>> air, water = x[:, 0, 0], y[:, 0, 0]
    >>> dc.plot.anomalies(air, water, flag=dc.sweep(air, water)).get_ylabel()
    'standardised anomaly'
    """
    series = _standardized(x, y, dim, by, baseline, detrend)
    second = just_along(series["y"], series["y"].dims[-1:], "y", "one series")
    time, marks = second.dims[0], np.zeros(second.size)
    if flag is not None:
        flag = flag if isinstance(flag, xr.DataArray) else checked(flag, ["flag"], "sweep", "flag").flag
        flag = just_along(flag, date_dims(flag) or [time], "flag", "one cell")
        if flag.size != second.size:
            raise ValueError(f"flag has {flag.size:,} steps, but x and y share {second.size:,}. Use theirs.")
        marks = flag.values

    ax, (steps, name) = style.axes(ax, (8.0, 3.0)), style.time_axis(second, time)
    ax.axhline(0, color=style.GREY, lw=0.5)
    for side, values in series.items():
        ax.plot(
            *style.broken_at_gaps(steps, values.values.ravel()),
            color=_COLOURS[side],
            lw=0.8,
            label=values.name,
        )
    _mark(ax, steps, second.values, marks)
    limit = 1.08 * max(float(abs(values).max()) for values in series.values())
    ax.set(xlabel=name, ylabel="standardised anomaly", ylim=(-limit, limit), xmargin=0.01)
    style.legend_above(ax)
    return ax


def margins(
    x: Series,
    y: Series,
    dim: Dim = "time",
    *,
    by: str | None = "auto",
    baseline: Span = None,
    detrend: bool = False,
    bins: int = 30,
    ax: Axes | None = None,
) -> Axes:
    """Histograms of one cell's standardised anomalies, beside the standard normal density.

    Parameters
    ----------
    x, y, dim, by, baseline, detrend, ax
        As for `anomalies`.
    bins
        How many, over the range of both series.

    Examples
    --------
    >>> dc.plot.margins(x[:, 0, 0], y[:, 0, 0]).get_ylabel()
    'probability density'
    """
    series = _standardized(x, y, dim, by, baseline, detrend)
    limit = max(3.0, *(float(abs(values).max()) for values in series.values()))
    ax, score = style.axes(ax), np.linspace(-limit, limit, 201)
    for side, values in series.items():
        density, edges = np.histogram(values.values, bins, (-limit, limit), density=True)
        ax.stairs(density, edges, color=_COLOURS[side], lw=1.5, label=values.name)
    ax.plot(score, np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi), "--", color=style.GREY, label="normal")
    ax.set(xlabel="standardised anomaly", ylabel="probability density")
    style.legend_above(ax)
    return ax


def rank_scatter(
    model: Result,
    pairs: Result,
    *,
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
    model = checked(model, _MODEL, "fit", "model")
    pairs = checked(pairs, ["u", "v"], "pseudo_observations", "pairs")
    steps: list[Hashable] = [*str(pairs.attrs.get("dim", "")).split()]
    steps = steps or date_dims(pairs) or list(pairs.u.dims[:1])
    pairs = just_along(pairs, steps, "pairs", "one cell").compute()
    kept = [name for name in (*_MODEL, "status") if name in model]
    model = just_along(model[kept], [], "model", "one copula").compute()
    require_values(pairs.u + pairs.v, "the cell's u or v", _ANOTHER)
    if model.family < 0:
        reason = f": its status is {_meaning(model.status)}" if "status" in model else ""
        raise NothingToDraw(f"The cell has no fit{reason}. {_ANOTHER}")
    alpha = model.attrs.get("alpha", 0.05) if alpha is None else alpha
    flag = flag_anomalies(model, pairs, alpha=alpha, rule=rule or model.attrs.get("rule", "opposite"))
    along, levels = (
        np.linspace(0.001, 0.999, 300),
        [alpha, 0.5, 1 - alpha] if quantiles is None else quantiles,
    )
    curves = conditional_quantile(model, along, np.atleast_1d(levels))

    ax = style.axes(ax, (4.8, 4.8))
    u, v, marks = (each.transpose(*pairs.u.dims).values.ravel() for each in (pairs.u, pairs.v, flag))
    _points(ax, u[abs(marks) != 1], v[abs(marks) != 1])
    _quantile_curves(ax, along, curves)
    _mark(ax, u, v, marks)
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
    x, y, dims = _one_cell(x, y, dim)
    curves = regression.quantile_regression(x, y, dims) if curves is None else curves
    if not isinstance(curves, xr.DataArray) or "quantile" not in curves.dims:
        raise TypeError("curves must be a DataArray along quantile, as dc.quantile_regression gives.")
    if "per" in curves.attrs and "at" not in curves.dims:
        raise ValueError("curves has a copula per season. Compute it with at=, and select one season.")
    along = ["at"] if "at" in curves.dims else dims
    curves = just_along(curves, [*along, "quantile"], "curves", "one cell").compute()
    require_values(curves, "the regression, for lack of a fit,", _ANOTHER)
    at = curves["at"].values if "at" in curves.dims else x.values.ravel()
    if at.size * curves.sizes["quantile"] != curves.size:
        raise ValueError(f"curves must have the {at.size:,} steps of x and y, not {dict(curves.sizes)}.")

    ax = style.axes(ax)
    _points(ax, x.values.ravel(), y.values.ravel())
    _quantile_curves(ax, at, curves.transpose(*along, "quantile"))
    ax.set(xlabel=style.label(x, "x"), ylabel=style.label(y, "y"))
    style.legend_above(ax, 5)
    return ax


def _one_cell(x: Series, y: Series, dim: Dim) -> tuple[xr.DataArray, xr.DataArray, list[Hashable]]:
    first, second, dims, _ = match(x, y, dim)
    found = []
    for name, array in (("x", first), ("y", second)):
        array = just_along(array, dims, name, "one cell").transpose(*dims).compute()
        found.append(array.where(np.isfinite(array)).assign_attrs(array.attrs))
        require_values(found[-1], f"the cell's {name}", _ANOTHER)
    return found[0], found[1], list(dims)


def _standardized(
    x: Series, y: Series, dim: Dim, by: str | None, baseline: Span, detrend: bool
) -> dict[str, xr.DataArray]:
    """Both anomalies, each named as in a legend."""
    x, y, dims = _one_cell(x, y, dim)
    spans = [baseline, baseline]
    if isinstance(baseline, list | tuple) and len(baseline) == 2 and np.ndim(baseline[0]):
        spans = list(baseline)  # a historical array for each
    found = {}
    for side, array, span in zip("xy", (x, y), spans, strict=True):
        anomaly = standardize(array, dims, by=by, baseline=span, detrend=detrend).compute()
        require_values(anomaly, f"the anomaly of {side}, which is constant or too short,", _ANOTHER)
        found[side] = anomaly.rename(f"{side}: {name}" if (name := style.name_of(array)) else side)
    return found


def _meaning(code: xr.DataArray) -> str:
    meanings = str(code.attrs.get("flag_meanings", "")).split()
    return dict(zip(code.attrs.get("flag_values", []), meanings, strict=False)).get(int(code), str(int(code)))


def _points(ax: Axes, x: np.ndarray, y: np.ndarray) -> None:
    many = len(x) > 3000
    ax.scatter(x, y, 2 if many else 9, style.GREY, alpha=0.3 if many else 0.6, lw=0, rasterized=many)


def _mark(ax: Axes, x: np.ndarray, y: np.ndarray, flag: np.ndarray) -> None:
    for sign, (name, colour, marker) in style.FLAGS.items():
        if (chosen := flag == sign).any():
            size = 8 if chosen.sum() > 200 else 26
            ax.scatter(x[chosen], y[chosen], size, colour, marker=marker, lw=0, zorder=3, label=name)


def _quantile_curves(ax: Axes, at: np.ndarray, curves: xr.DataArray) -> None:
    order = np.argsort(at)
    for level, curve in zip(curves["quantile"].values, curves.values.reshape(len(at), -1).T, strict=True):
        colour, dashes = (style.VERMILION, "--") if level < 0.5 else (style.BLUE, "-.")
        colour, dashes = ("black", "-") if level == 0.5 else (colour, dashes)
        known = order[np.isfinite(curve[order])]
        ax.plot(at[known], curve[known], dashes, color=colour, lw=1.4, label=f"{100 * level:g}%")

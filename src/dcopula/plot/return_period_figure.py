"""Contours of the joint return period of two variables, in their own units."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from dcopula._labels.arguments import finite_numbers, listing, one_of
from dcopula._labels.matching import match
from dcopula.plot import style
from dcopula.plot.drawable import NothingToDraw, Result
from dcopula.plot.one_cell import draw_points, month_names
from dcopula.plot.trained_cell import TrainedCell, axis_label, name_of
from dcopula.series.model.month_lists import Months, month_numbers
from dcopula.series.probabilities.chances import probability
from dcopula.series.probabilities.conditions import above, below

_SIDES = {"high": above, "low": below}
_CORNERS = [f"{first}-{second}" for first in _SIDES for second in _SIDES]
#: Along each axis there are so many evenly spaced thresholds, and as many that follow the values.
_THRESHOLDS = 32


def return_periods(
    model: Result,
    x: xr.DataArray | None = None,
    y: xr.DataArray | None = None,
    *,
    corner: str = "high-high",
    periods: Sequence[float] = (2, 10, 100),
    months: Months = None,
    year: int | None = None,
    variables: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The pairs of thresholds that one cell passes together once in so many years, over any data.

    Each point of a contour is an event whose `return_period` from `probability` is that contour's.

    Parameters
    ----------
    model
        The cell's, as `train` gives it.
    x, y
        The cell's series, to be drawn as points.
    corner
        The side of x and then that of y, as for `compound`: hot and dry is "high-low".
    periods
        Of the contours, in years.
    months, year
        As for `probability`. The points are those of these months, in all years.
    variables
        The names of the two to draw. By default the model's first and its last.
    ax
        By default, those of a new figure.

    Examples
    --------
    >>> air, water = x[:, 0, 0], y[:, 0, 0]
    >>> dc.plot.return_periods(dc.train(air, water), air, water, corner="high-low", months=7).get_xlabel()
    'air (K)'
    """
    cell, sides = TrainedCell.of(model), one_of("corner", corner, _CORNERS).split("-")
    if (levels := np.unique(finite_numbers("periods", periods))).min(initial=np.inf) <= 0 or not levels.size:
        raise ValueError(f"periods must be numbers of years above 0, not {periods!r}.")
    names = [cell.training.variables[k].name for k in (0, -1)] if variables is None else variables
    if len(pair := list(dict.fromkeys(map(cell.variable, names)))) != 2:
        raise ValueError(f"variables must name two of the model's, not {variables!r}.")
    if (x is None) != (y is None):
        raise TypeError("Give both x and y, or neither.")
    points = []
    if x is not None and y is not None:
        x, y = cell.observed(x, pair[0], months, "x"), cell.observed(y, pair[1], months, "y")
        points = [each.transpose(*x.dims).values.ravel() for each in match(x, y, list(x.dims))[:2]]

    def years(event: dict[str, object]) -> np.ndarray:
        return probability(cell.model, event, months=months, year=year).return_period.values

    draws, thresholds = cell.draws(months, year), []
    for k, (variable, side) in enumerate(zip(pair, sides, strict=True)):
        drawn = draws[variable.name].values
        candidates = _candidates(drawn, points[k] if points else drawn[:0], side)
        alone = years({variable.name: _SIDES[side](candidates)})
        thresholds.append(_thresholds(drawn, candidates, alone > 2 * levels[-1]))
    joint = years({v.name: _SIDES[side](at) for v, side, at in zip(pair, sides, thresholds, strict=True)})
    if np.isnan(joint).all():
        raise NothingToDraw(
            "There is nothing to draw: return periods need a model that was trained on dates."
        )
    # The result has the variables in the model's order, and contour wants y first.
    is_in_order = cell.training.variables.index(pair[0]) < cell.training.variables.index(pair[1])

    ax = style.axes(ax, (5.6, 4.6))
    if points:
        draw_points(ax, points[0], points[1])
    _contours(ax, thresholds, joint.T if is_in_order else joint, levels)
    ax.set(xlabel=axis_label(pair[0]), ylabel=axis_label(pair[1]))
    event = " and ".join(f"{name_of(v)} {_SIDES[side].__name__}" for v, side in zip(pair, sides, strict=True))
    season = "" if months is None else f", in {listing(month_names(month_numbers('months', months)))}"
    ax.set_title(event + season, fontsize="medium", pad=22)
    return ax


def _candidates(drawn: np.ndarray, observed: np.ndarray, side: str) -> np.ndarray:
    """Thresholds from the usual end of the values to far beyond the rare one, but not into negative rain."""
    values = np.append(observed, np.quantile(drawn, [0.001, 0.999]))
    least, most = np.nanmin(values), np.nanmax(values)
    beyond = 3 * (most - least)
    if side == "high":
        return np.linspace(least, most + beyond, 200)
    return np.linspace(most, max(least - beyond, 0.0) if drawn.min() >= 0 else least - beyond, 200)


def _thresholds(drawn: np.ndarray, candidates: np.ndarray, too_rare: np.ndarray) -> np.ndarray:
    """Up to the first candidate that is by itself too rare for any contour, and closer where values crowd."""
    least, most = sorted((candidates[0], candidates[too_rare.argmax() if too_rare[1:].any() else -1]))
    crowded = np.quantile(drawn, (1 - np.cos(np.linspace(0, np.pi, _THRESHOLDS))) / 2)
    return np.union1d(np.linspace(least, most, _THRESHOLDS), crowded.clip(least, most))


def _contours(ax: Axes, thresholds: list[np.ndarray], years: np.ndarray, levels: np.ndarray) -> None:
    colours = colormaps["plasma"](np.linspace(0.75, 0, len(levels)))
    # Logarithms change evenly between the thresholds, where the periods do not.
    heights = np.log(years.clip(max=1e3 * levels[-1]))
    ax.use_sticky_edges = False
    ax.contour(*thresholds, heights, np.log(levels), colors=colours, linewidths=1.6, linestyles="solid")
    for level, colour in zip(levels, colours, strict=True):
        ax.add_line(Line2D([], [], color=colour, lw=1.6, label=f"{level:g} year{'' if level == 1 else 's'}"))
    ax.margins(0.02)
    style.legend_above(ax, 5)

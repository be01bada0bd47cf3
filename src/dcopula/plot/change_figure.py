"""What `compare` found: a change of probability, and its causes."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dcopula.plot import style
from dcopula.plot.averaging import mean_over_cells
from dcopula.plot.drawable import Result, cell_dims, checked, just_along, require_values

_SHOWN = ["first", "second", "contribution"]


def compare(result: Result, *, ax: Axes | None = None) -> Axes:
    """Bars that lead from an event's first probability to its second, with a step for each cause.

    One cell's bars have any intervals as whiskers. Of several cells the figure shows the mean, by area on a
    grid; it has no whiskers, as a mean of the cells' intervals is none for the region.

    Parameters
    ----------
    result
        As `dc.compare` gives it.
    ax
        By default, those of a new figure.

    Examples
    --------
    >>> early, late = (dc.train({"air": air, "water": y}) for air in (x, x + 1))
    >>> change = dc.compare(early, late, {"air": dc.above(quantile=0.9), "water": dc.below(quantile=0.1)})
    >>> [label.get_text() for label in dc.plot.compare(change).get_xticklabels()]
    ['first', 'air', 'water', 'dependence', 'second']
    """
    result = checked(result, _SHOWN, "compare")
    dims = cell_dims(result["first"])
    ends = [f"{name}_{end}" for name in _SHOWN for end in ("low", "high") if f"{name}_{end}" in result]
    result = just_along(result[_SHOWN + ends], [*dims, "cause"], "the result", "one event").compute()
    require_values(result["first"] + result["second"], "the probability", "The result's status says why.")
    result = result.where(answered := (result["first"] + result["second"]).notnull())
    mean, cells = result.map(mean_over_cells), int(answered.sum())

    heights = _in_a_row(mean, "")
    bottoms = np.array([0, *heights.cumsum()[:-2], 0])
    steps = [style.VERMILION if height > 0 else style.BLUE for height in heights[1:-1]]
    ax, places = style.axes(ax), np.arange(len(heights))
    bars = ax.bar(places, heights, 0.6, bottoms, color=[style.GREY, *steps, style.GREY])
    for step in bars[1:-1]:
        step.sticky_edges.y.clear()  # or the axis could end at a step's foot
    tops = bottoms + heights
    ax.hlines(tops[:-1], places[:-1] + 0.3, places[1:] - 0.3, "black", lw=0.6)
    highest = np.maximum(tops, bottoms)
    if ends and cells == 1:
        low, high = (bottoms + _in_a_row(mean, end) for end in ("_low", "_high"))
        ax.vlines(places, low, high, "black", lw=1.2, label="_intervals")
        highest = np.fmax(highest, high)
    for place, height, top in zip(places, heights, highest, strict=True):
        text = f"{height:{'+' if 0 < place < places[-1] else ''}.2g}".replace("-", "−")
        ax.annotate(text, (place, top), (0, 3), textcoords="offset points", ha="center", fontsize="small")
    ax.set_xticks(
        places, [_model(result, "first"), *map(style.plain, result.cause.values), _model(result, "second")]
    )
    ax.set_ylabel("probability in one step" + f", mean of {cells:,} cells" * (cells > 1))
    ax.set_title(style.plain(result.attrs.get("event", "")), fontsize="medium")
    ax.margins(y=0.12)
    return ax


def _in_a_row(result: xr.Dataset, ending: str) -> np.ndarray:
    return np.hstack([result[name + ending].values for name in ("first", "contribution", "second")])


def _model(result: xr.Dataset, which: str) -> str:
    """With the span that it was trained on, if that tells it from the other."""
    spans = {name: str(result.attrs.get(f"{name}_span", "")) for name in ("first", "second")}
    if spans["first"] == spans["second"]:
        return which
    return "\n".join([which, *map(style.plain, spans[which].replace(" to ", " to|").split("|"))])

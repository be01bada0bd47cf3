"""How the dependence changes through the year."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dcopula.plot import style
from dcopula.plot.drawable import Result, cell_dims, checked, just_along, names_along, require_values
from dcopula.plot.one_cell import month_names
from dcopula.series.dependence.year_parts import SEPARATE


def seasonal_dependence(model: Result, *, ax: Axes | None = None) -> Axes:
    """Kendall's τ of the copula through the year.

    One cell has its curve, with the whole year's τ dashed. Up to six cells, or the pairs of one cell's vine,
    have a curve each. More cells have their median, in a band that holds 80% of them.

    Parameters
    ----------
    model
        As `train`, `fit` or `sweep` gives it, with `per` "auto", "season" or "month".
    ax
        By default, those of a new figure.

    Examples
    --------
    >>> dc.plot.seasonal_dependence(dc.train(x, y).sel(lat=30, lon=60)).get_ylabel()
    "Kendall's τ of the copula"
    """
    model = checked(model, ["tau"], "train, fit or sweep", "model")
    tau = model.get("tau_by_month", model.tau)
    if (part := next((dim for dim in SEPARATE if dim in tau.dims), None)) is None:
        raise ValueError('The model has one copula for the whole year. Fit it with per="auto" or "season".')
    dims = [dim for dim in cell_dims(tau) if tau.sizes[dim] > 1] or [
        dim for dim in ["pair"] if dim in tau.dims
    ]
    tau = _in_order(just_along(tau, [*dims, part], "the model", "one set of cells").compute(), part)
    require_values(tau, "tau", "The model's status says why.")

    ax, steps = style.axes(ax), np.arange(tau.sizes[part])
    curves = tau.transpose(..., part).values.reshape(-1, len(steps))
    ax.axhline(0, color=style.GREY, lw=0.5)
    if len(curves) > len(style.CURVES):
        fitted = curves[np.isfinite(curves).any(axis=1)]
        low, median, high = xr.DataArray(fitted).to_pandas().quantile([0.1, 0.5, 0.9]).to_numpy()
        ax.fill_between(steps, low, high, color=style.SKY, alpha=0.4, lw=0, label="10% to 90%")
        ax.plot(steps, median, "o-", color=style.BLUE, ms=4, label=f"median of {len(fitted):,} cells")
    else:
        names = names_along(tau.isel({part: 0})) if len(dims) == 1 else []
        names = names or [f"cell {k + 1}" if dims else f"by {part}" for k in range(len(curves))]
        for curve, name, colour in zip(curves, names, style.CURVES, strict=False):
            ax.plot(steps, curve, "o-", color=colour, ms=4, label=style.plain(name))
    if model.tau.size == 1:
        ax.axhline(model.tau.values.item(), color="black", ls="--", lw=1, label="whole year")
    ax.set_xticks(steps, month_names(tau.month.values) if part == "month" else tau.season.values)
    ax.set(ylabel=style.label(tau))
    style.legend_above(ax, 3)
    return ax


def _in_order(tau: xr.DataArray, part: str) -> xr.DataArray:
    """The months of a winter run from December, rather than have a gap before it."""
    if part != "month":
        return tau
    gaps = np.diff(tau.month.values, prepend=tau.month.values[-1] - 12)
    return tau.roll(month=-int(gaps.argmax()), roll_coords=True)

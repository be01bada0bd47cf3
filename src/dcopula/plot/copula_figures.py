"""A field's pair copula at one separation, against the Gaussian copula."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D

from dcopula._labels.arguments import listing
from dcopula.plot import style
from dcopula.plot.drawable import Result, checked, just_along, require_values

_LEVELS = (0.1, 0.3, 0.5, 0.7, 0.9)


def copula(result: Result, separation: float | None = None, *, ax: Axes | None = None) -> Axes:
    """Contours at C = 0.1, 0.3, 0.5, 0.7 and 0.9: measured solid, Gaussian dashed, as in Scherrer et al.

    Parameters
    ----------
    result
        As `fields.pair_copula` gives it.
    separation
        One of the result's. It may be left out if there is only one.
    ax
        By default, those of a new figure.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(16, 16, 16))
    >>> dc.plot.copula(dc.fields.pair_copula(noise, [2, 4], bins=10), 2).get_title()
    'separation 2 cells, ρ = 0.00'
    """
    row = _row(result, ["copula", "gaussian"], ["u", "v"], separation)
    ax = style.axes(ax, (4.5, 4.5))
    # The dashes lie on a wider, lighter line, so that both show where they agree.
    lines = {
        "copula": ("measured", style.SKY, "solid", 2.6),
        "gaussian": ("Gaussian", "black", "dashed", 1.0),
    }
    for name, (_, colour, dashes, width) in lines.items():
        values = row[name].transpose("v", "u").values
        ax.contour(row.u, row.v, values, _LEVELS, colors=colour, linestyles=dashes, linewidths=width)
    for level in _LEVELS:
        # Every copula's contour meets the top edge at u = C.
        ax.text(level - 0.012, 0.985, f"{level:g}", ha="right", va="top", fontsize="small")
    keys = [
        Line2D([], [], color=c, ls=dashes, lw=width, label=text) for text, c, dashes, width in lines.values()
    ]
    ax.legend(handles=keys, loc="lower left", ncols=2, frameon=False, fontsize="small", borderaxespad=0.1)
    return _unit_square(ax, row)


def density_ratio(result: Result, separation: float | None = None, *, ax: Axes | None = None) -> Axes:
    """The copula's density over the Gaussian copula's, on a logarithmic scale that is centred on 1.

    Parameters
    ----------
    result, separation, ax
        As for `copula`.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(16, 16, 16))
    >>> ax = dc.plot.density_ratio(dc.fields.pair_copula(noise, [2], bins=10))
    """
    row = _row(result, ["density_ratio"], ["u_bin", "v_bin"], separation)
    ratio = row.density_ratio.transpose("v_bin", "u_bin").values
    logs = np.abs(np.log(ratio[np.isfinite(ratio) & (ratio > 0)]))
    # The far corners hold few pairs, and their noise would otherwise set the scale.
    limit = float(np.exp(np.clip(np.quantile(logs, 0.98) if logs.size else 0, 0.05, np.log(10))))
    ax, edges = style.axes(ax, (5.4, 4.5)), np.linspace(0, 1, len(ratio) + 1)
    # An empty bin belongs below the scale, but a logarithm would call it missing.
    shown, norm = ratio.clip(1e-9, 1e9), LogNorm(1 / limit, limit)
    drawn = ax.pcolormesh(edges, edges, shown, cmap=style.SIGNED, norm=norm, rasterized=True)
    ax.set_facecolor(style.MISSING)
    bar = style.colorbar(ax, drawn, "density / Gaussian density", "both")
    ticks = limit ** np.linspace(-1, 1, 5)
    bar.set_ticks(ticks.tolist(), labels=[f"{tick:.2f}" for tick in ticks])
    bar.minorticks_off()
    return _unit_square(ax, row)


def _row(result: Result, names: list[str], dims: list[str], separation: float | None) -> xr.Dataset:
    needed = [*names, "spearman"]
    result = checked(result, needed, "fields.pair_copula")[needed]
    if "separation" not in result.coords:
        raise TypeError("result must have separations, as fields.pair_copula gives, but it has none.")
    offered = np.atleast_1d(result.separation.values)
    rows = np.flatnonzero(np.isclose(offered, offered if separation is None else separation, rtol=1e-3))
    if len(rows) != 1:
        raise ValueError(
            f"separation must pick one of the result's, {listing(f'{each:g}' for each in offered)}, not "
            f"{separation!r}. Give it, or select a row with .isel(separation=0)."
        )
    row = result.isel(separation=rows[0], missing_dims="ignore")
    row = just_along(row, dims, "the result", "one copula").compute()
    require_values(row[names[0]], names[0], "The field is constant, or has no pairs at this separation.")
    return row


def _unit_square(ax: Axes, row: xr.Dataset) -> Axes:
    units = str(row.separation.attrs.get("units", "1"))
    length = f"{float(row.separation):.4g}" + f" {style.plain(units)}" * (units != "1")
    ax.set(xlabel="u, the quantile at one point", ylabel="v, the quantile at the other", aspect=1)
    ax.set(xlim=(0, 1), ylim=(0, 1), title=f"separation {length}, ρ = {float(row.spearman):z.2f}")
    return ax

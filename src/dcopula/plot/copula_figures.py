"""A field's pair copula at one separation, against the Gaussian copula."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D

from dcopula._labels.arguments import listing
from dcopula._labels.lattice import offset_label
from dcopula.plot import style
from dcopula.plot.drawable import Result, bin_holding, checked, just_along, offsets_of, require_values

_LEVELS = (0.1, 0.3, 0.5, 0.7, 0.9)


def copula(
    result: Result,
    separation: float | None = None,
    *,
    offset: Sequence[int] | str | None = None,
    mu: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Contours at C = 0.1, 0.3, 0.5, 0.7 and 0.9: measured solid, Gaussian dashed, as in Scherrer et al.

    Parameters
    ----------
    result
        As `fields.pair_copula` gives it.
    separation
        One of the result's. It may be left out if there is only one.
    offset
        Instead, for a result by `offsets`, one of those, such as (4, 0, 0).
    mu
        For a result with `mu_bins`: a cosine from 0 to 1, whose bin is drawn.
    ax
        By default, those of a new figure.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(16, 16, 16))
    >>> dc.plot.copula(dc.fields.pair_copula(noise, [2, 4], bins=10), 2).get_title()
    'separation 2 cells, ρ = 0.00'
    """
    row = _row(result, ["copula", "gaussian"], ["u", "v"], separation, offset, mu)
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
    return unit_square(ax, _title(row))


def density_ratio(
    result: Result,
    separation: float | None = None,
    *,
    offset: Sequence[int] | str | None = None,
    mu: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The copula's density over the Gaussian copula's, on a logarithmic scale that is centred on 1.

    Parameters
    ----------
    result, separation, offset, mu, ax
        As for `copula`.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(16, 16, 16))
    >>> ax = dc.plot.density_ratio(dc.fields.pair_copula(noise, [2], bins=10))
    """
    row = _row(result, ["density_ratio"], ["u_bin", "v_bin"], separation, offset, mu)
    return unit_square(draw_ratio(row.density_ratio, row.density_ratio.values, ax), _title(row))


def draw_ratio(square: xr.DataArray, scale_by: np.ndarray, ax: Axes | None) -> Axes:
    """Colour the bins of a `square` of ratios, on a scale that suits the ratios `scale_by`."""
    ratio = square.transpose("v_bin", "u_bin").values
    logs = np.abs(np.log(scale_by[np.isfinite(scale_by) & (scale_by > 0)]))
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
    return ax


def unit_square(ax: Axes, title: str) -> Axes:
    ax.set(xlabel="u, the quantile at one point", ylabel="v, the quantile at the other", aspect=1)
    ax.set(xlim=(0, 1), ylim=(0, 1), title=title)
    return ax


def _at_separation(
    result: xr.Dataset, separation: float | None, offset: Sequence[int] | str | None = None
) -> xr.Dataset:
    """The row of a result at this separation or offset."""
    if "separation" not in result.coords:
        raise TypeError(
            "result must have separations, as fields.pair_copula gives, but it has none."
            + " Draw a three-point copula with triplet_ratio or triplet_diagonal." * ("w_bin" in result.dims)
        )
    offered, labels = np.atleast_1d(result.separation.values), list(map(offset_label, offsets_of(result)))
    fits = np.isclose(offered, offered if separation is None else separation, rtol=1e-3)
    if offset is not None:
        if not labels:
            raise ValueError("offset picks a row of a result by offsets, and this is none. Give separation.")
        fits &= np.array(labels) == (offset if isinstance(offset, str) else offset_label(np.ravel(offset)))
    if fits.sum() == 1:
        return result.isel(separation=fits.argmax(), missing_dims="ignore")
    if labels:
        raise ValueError(
            f"offset must pick one of the result's, {listing(labels)}, not {offset!r}. "
            "Give it, or select a row with .isel(separation=0)."
        )
    raise ValueError(
        f"separation must pick one of the result's, {listing(f'{each:g}' for each in offered)}, not "
        f"{separation!r}. Give it, or select a row with .isel(separation=0)."
    )


def _row(
    result: Result,
    names: list[str],
    dims: list[str],
    separation: float | None,
    offset: Sequence[int] | str | None,
    mu: float | None,
) -> xr.Dataset:
    needed = [*names, "spearman"]
    row = _at_separation(checked(result, needed, "fields.pair_copula"), separation, offset)[needed]
    if "mu" in row.dims and (mu is not None or row.sizes["mu"] > 1):
        row = row.isel(mu=bin_holding("mu", mu, row.mu, row.attrs.get("mu_bins", row.sizes["mu"])))
    elif mu is not None:
        raise ValueError("mu picks a bin of a result with mu_bins, and this has none. Leave it out.")
    row = just_along(row, dims, "the result", "one copula").compute()
    require_values(row[names[0]], names[0], "The field is constant, or has no pairs at this separation.")
    return row


def _title(row: xr.Dataset) -> str:
    place = f"separation {style.length(float(row.separation), row.separation)}"
    if len(offsets := offsets_of(row)):
        place = f"offset {offset_label(offsets[0])}"
    direction = f", μ = {float(row.mu):.2g}" if "mu" in row.coords else ""
    return f"{place}{direction}, ρ = {float(row.spearman):z.2f}"

"""A field's statistics that are curves: against value, separation and threshold."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dcopula.plot import style
from dcopula.plot.drawable import Result, checked, just_along, require_values


def one_point(result: Result, *, log: bool = True, label: str | None = None, ax: Axes | None = None) -> Axes:
    """The one-point PDF.

    Parameters
    ----------
    result
        As `fields.one_point` gives it.
    log
        Whether the density's axis is logarithmic.
    label
        Its name in a legend, for several curves on one `ax`.
    ax
        By default, those of a new figure.

    Examples
    --------
    >>> dc.plot.one_point(dc.fields.one_point(np.arange(100.0), bins=5)).get_yscale()
    'log'
    """
    curve = _curve(checked(result, ["pdf"], "fields.one_point"), ["pdf"], "bin")
    centres, widths = curve["value"].values, curve["width"].values
    edges = np.append(centres - widths / 2, centres[-1] + widths[-1] / 2)
    ax = style.axes(ax)
    density = curve.pdf.values
    heights = np.append(density, density[-1])
    ax.step(edges, heights, where="post", color=_next_colour(ax), label=label)
    ax.set(xlabel=style.with_units("value", curve["value"]), ylabel=style.label(curve.pdf))
    ax.set_yscale("log" if log and (density > 0).any() else "linear")
    if label:
        ax.legend(frameon=False)
    return ax


def rank_correlation(result: Result, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Spearman's ρ against separation, with jackknife errors if the result has them.

    Parameters
    ----------
    result
        As `fields.rank_correlation` or `fields.pair_copula` gives it.
    label, ax
        As for `one_point`.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(16, 16, 16))
    >>> dc.plot.rank_correlation(dc.fields.pair_copula(noise, [1, 2, 4], bins=4)).get_xlabel()
    'separation (cells)'
    """
    result = checked(result, ["spearman", "pairs"], "fields.rank_correlation")
    curve = _curve(result, ["spearman", "spearman_se"], "separation").sortby("separation")
    ax = style.axes(ax)
    _measured(ax, curve.separation, curve.spearman, curve.get("spearman_se"), label)
    ax.set(xlabel=style.label(curve.separation), ylabel="Spearman's ρ")
    if label:
        ax.legend(frameon=False)
    return ax


def genus(result: Result, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """The genus against the threshold ν, with a Gaussian field's dashed.

    Parameters
    ----------
    result
        As `fields.minkowski` gives it.
    label, ax
        As for `one_point`.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(16, 16, 16))
    >>> dc.plot.genus(dc.fields.minkowski(noise, [0.1, 0.5, 0.9])).get_ylabel()
    'genus of the box'
    """
    needed = ["genus", "gaussian_genus", "nu"]
    curve = _curve(checked(result, needed, "fields.minkowski"), [*needed, "genus_se"], "fraction")
    curve, ax = curve.sortby("nu"), style.axes(ax)
    colour = _measured(ax, curve.nu, curve.genus, curve.get("genus_se"), label or "measured")
    reference = f"{label}, Gaussian" if label else "Gaussian"
    ax.plot(curve.nu, curve.gaussian_genus, "--", color=colour if label else "black", lw=1, label=reference)
    ax.set(xlabel="threshold ν, by volume fraction", ylabel="genus of the box")
    ax.legend(frameon=False)
    return ax


def _curve(result: xr.Dataset, names: list[str], dim: str) -> xr.Dataset:
    curve = result[[name for name in names if name in result]]
    curve = just_along(
        curve if dim in curve.dims else curve.expand_dims(dim), [dim], "the result", "one curve"
    )
    curve = curve.compute()
    require_values(curve[names[0]], names[0], "The field is constant or has no values.")
    return curve


def _next_colour(ax: Axes) -> str:
    used = {line.get_color() for line in ax.lines}
    colours = (style.BLUE, style.VERMILION, style.GREEN, style.PURPLE, style.ORANGE, style.SKY)
    return next((colour for colour in colours if colour not in used), "black")


def _measured(
    ax: Axes, x: xr.DataArray, y: xr.DataArray, error: xr.DataArray | None, label: str | None
) -> str:
    """Draw the points, and give their colour."""
    colour = _next_colour(ax)
    ax.axhline(0, color=style.GREY, lw=0.5)
    ax.plot(x.values, y.values, "o-", color=colour, ms=3.5, lw=1.2, label=label)
    if error is not None:
        ax.vlines(x.values, (y - error).values, (y + error).values, colour, lw=1)
    return colour

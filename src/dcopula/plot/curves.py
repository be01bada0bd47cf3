"""A field's statistics that are curves: against value, separation, direction, threshold and wavenumber."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dcopula._labels.lattice import offset_label
from dcopula.plot import style
from dcopula.plot.drawable import Result, checked, just_along, offsets_of, require_values

_CORRELATION = ["spearman", "spearman_se", "mean_separation"]
_MANY_DIRECTIONS = "single offsets"


def one_point(result: Result, *, log: bool = True, label: str | None = None, ax: Axes | None = None) -> Axes:
    """The one-point PDF. Logarithmic bins get a logarithmic axis, of 1 + δ for a density contrast.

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
    curve = curves_of(checked(result, ["pdf"], "fields.one_point"), ["pdf", "origin"], "bin")
    centres, widths = curve["value"].values, curve["width"].values
    edges = np.append(centres - widths / 2, centres[-1] + widths[-1] / 2)
    ax = style.axes(ax)
    density, name = curve.pdf.values, style.with_units("value", curve["value"])
    if "origin" in curve:
        edges, name = edges - float(curve.origin), "1 + δ" if curve.origin else name
        # Empty cells have no place on such an axis.
        if edges[0] < 1e-9 * edges[1]:
            label = f"{label + ', ' if label else ''}{100 * density[0] * widths[0]:.2g}% of the cells empty"
            edges, density = edges[1:], density[1:]
        density = np.where(density > 0, density, np.nan) if log else density  # counts leave low bins empty
        ax.set_xscale("log")
    heights = np.append(density, density[-1])
    ax.step(edges, heights, where="post", color=_next_colour(ax), label=label)
    ax.set(xlabel=name, ylabel=style.label(curve.pdf))
    ax.set_yscale("log" if log and (density > 0).any() else "linear")
    if label:
        ax.legend(frameon=False)
    return ax


def rank_correlation(result: Result, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Spearman's ρ against separation, with jackknife errors if the result has them.

    Each point lies at the mean length of its offsets. A result with `mu_bins` has a curve for each bin, and
    one by `offsets` a curve for each direction.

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
    ax, curves = style.axes(ax), _by_direction(result)
    for direction, rows in curves.items():
        at = rows.get("mean_separation", rows.separation)
        name = ", ".join(filter(None, (label, direction))) or None
        measured(ax, at, rows.spearman, rows.get("spearman_se"), name, joined=direction != _MANY_DIRECTIONS)
    ax.set(xlabel=style.label(result.separation), ylabel="Spearman's ρ")
    if label or any(curves):
        ax.legend(frameon=False)
    return ax


def anisotropy(result: Result, *, ax: Axes | None = None) -> Axes:
    """Spearman's ρ against μ, the cosine to the line of sight, with a curve for each separation.

    The curves of an isotropic field are flat. Only, the few offsets of a short separation are longer in some
    bins than in others: a point whose mean length is off by over 1% has that length written beside it.

    Parameters
    ----------
    result
        As `fields.pair_copula` gives it with `mu_bins`.
    ax
        By default, those of a new figure.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(16, 16, 16))
    >>> dc.plot.anisotropy(dc.fields.pair_copula(noise, [4, 6], bins=4, mu_bins=3)).get_xlabel()
    'μ, the cosine to the line of sight (z)'
    """
    result = checked(result, ["spearman", "mean_mu"], "fields.pair_copula with mu_bins")
    rows, ax = curves_of(result, [*_CORRELATION, "mean_mu"], "separation", "mu"), style.axes(ax)
    for k, separation in enumerate(rows.separation.values):
        row = rows.isel(separation=k).dropna("mu", subset=["spearman"])
        name = style.length(separation, rows.separation)
        colour = measured(ax, row.mean_mu, row.spearman, row.get("spearman_se"), name)
        for mu, rho, length in zip(
            *(row[n].values for n in ("mean_mu", "spearman", "mean_separation")), strict=True
        ):
            if abs(length / separation - 1) > 0.01:
                place = (float(mu), float(rho))
                ax.annotate(
                    style.rounded(length, 3),
                    place,
                    (0, 5),
                    textcoords="offset points",
                    ha="center",
                    size=7,
                    c=colour,
                )
    los = {"dim_0": "x", "dim_1": "y", "dim_2": "z"}.get(los := result.attrs.get("los", ""), los)
    ax.set(xlabel="μ, the cosine to the line of sight" + f" ({style.plain(los)})" * bool(los))
    ax.set(xlim=(-0.06, 1.06), ylabel="Spearman's ρ")
    ax.margins(y=0.1)
    style.legend_above(ax)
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
    curve = curves_of(checked(result, needed, "fields.minkowski"), [*needed, "genus_se"], "fraction")
    curve, ax = curve.sortby("nu"), style.axes(ax)
    colour = measured(ax, curve.nu, curve.genus, curve.get("genus_se"), label or "measured")
    reference = f"{label}, Gaussian" if label else "Gaussian"
    ax.plot(curve.nu, curve.gaussian_genus, "--", color=colour if label else "black", lw=1, label=reference)
    ax.set(xlabel="threshold ν, by volume fraction", ylabel="genus of the box")
    ax.legend(frameon=False)
    return ax


def power_spectrum(result: Result, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """The power against the mean wavenumber of each shell, on logarithmic axes.

    Parameters
    ----------
    result
        As `fields.power_spectrum` gives it. The power of an `other` field is drawn too.
    label, ax
        As for `one_point`.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(16, 16))
    >>> dc.plot.power_spectrum(dc.fields.power_spectrum(noise)).get_xscale()
    'log'
    """
    result = checked(result, ["power", "mean_k"], "fields.power_spectrum")
    curve, ax = curves_of(result, ["power", "other_power", "mean_k"], "k"), style.axes(ax)
    require_values(curve.power.where(curve.power > 0), "power above 0", "The field is constant.")
    names = {"power": label}
    if "other_power" in curve:
        names = {"power": label or "field", "other_power": f"{label}, other" if label else "other"}
    for name, text in names.items():
        power = curve[name].where(curve[name] > 0)
        ax.loglog(curve.mean_k, power, "o-", color=_next_colour(ax), ms=3, lw=1.2, label=text)
    ax.set(xlabel=style.with_units("wavenumber k", curve.k), ylabel=style.with_units("P(k)", curve.power))
    if any(names.values()):
        ax.legend(frameon=False)
    return ax


def curves_of(result: xr.Dataset, names: list[str], *dims: str) -> xr.Dataset:
    """Those of the variables `names` that the result has, computed, and along just these dimensions."""
    curve = result[[name for name in names if name in result]]
    curve = curve.expand_dims([dim for dim in dims if dim not in curve.dims])
    curve = just_along(curve, dims, "the result", "one curve" if len(dims) == 1 else "one field").compute()
    require_values(curve[names[0]], names[0], "The field is constant or has no values.")
    return curve


def _by_direction(result: xr.Dataset) -> dict[str, xr.Dataset]:
    """The rows of each curve by its name, in the order of their separations."""
    if "mu" in result.dims:
        rows = curves_of(result, _CORRELATION, "separation", "mu").sortby("separation")
        return {
            f"μ = {mu:.2g}": rows.isel(mu=k).dropna("separation", subset=["spearman"])
            for k, mu in enumerate(rows.mu.values)
        }
    rows = curves_of(result, _CORRELATION, "separation").sortby("separation")
    if not len(offsets := offsets_of(rows)):
        return {"": rows}
    steps = offsets // np.maximum(np.gcd.reduce(offsets, axis=1, keepdims=True), 1)
    names = np.array([f"along {offset_label(step)}" if step.any() else "no offset" for step in steps])
    if len(set(names)) > len(style.CURVES):
        return {_MANY_DIRECTIONS: rows}
    return {name: rows.isel(separation=names == name) for name in dict.fromkeys(names.tolist())}


def _next_colour(ax: Axes) -> str:
    used = {line.get_color() for line in ax.lines}
    return next((colour for colour in style.CURVES if colour not in used), "black")


def measured(
    ax: Axes,
    x: xr.DataArray,
    y: xr.DataArray,
    error: xr.DataArray | None,
    label: str | None,
    joined: bool = True,
) -> str:
    """Draw the points, and give their colour."""
    colour = _next_colour(ax)
    ax.axhline(0, color=style.GREY, lw=0.5)
    ax.plot(x.values, y.values, "o-" if joined else "o", color=colour, ms=3.5, lw=1.2, label=label)
    if error is not None:
        ax.vlines(x.values, (y - error).values, (y + error).values, colour, lw=1)
    return colour

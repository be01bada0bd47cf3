"""How far a field lies from its surrogates, which have a Gaussian copula."""

import numpy as np
from matplotlib.axes import Axes

from dcopula.plot import style
from dcopula.plot.curves import curves_of, measured
from dcopula.plot.drawable import Result, checked


def gaussianity(result: Result, *, ax: Axes | None = None) -> Axes:
    """Each co-moment's residual against separation, in units of its scatter among the surrogates.

    Under a Gaussian copula about 95% of the points lie in the grey band. The title gives the verdict of all
    of them together.

    Parameters
    ----------
    result
        As `fields.gaussianity` gives it.
    ax
        By default, those of a new figure.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(16, 16))
    >>> dc.plot.gaussianity(dc.fields.gaussianity(noise, [2], surrogates=9)).get_ylabel()
    'residual / scatter of the surrogates'
    """
    needed = ["residual", "residual_sd", "p_overall", "sigma_overall"]
    rows = curves_of(checked(result, needed, "fields.gaussianity"), needed, "separation", "moment")
    rows, ax = rows.sortby("separation"), style.axes(ax)
    ax.axhspan(-2, 2, color=style.MISSING, alpha=0.6, lw=0)
    for moment in rows.moment.values:
        own = rows.sel(moment=moment)
        measured(
            ax, own.separation, own.residual / own.residual_sd, None, f"co-moment ({style.plain(moment)})"
        )
    p, sigma = (np.ravel(rows[name])[0] for name in ("p_overall", "sigma_overall"))
    ax.set(xlabel=style.label(rows.separation), ylabel="residual / scatter of the surrogates")
    ax.set_title(f"all together: p = {p:.2g}, or {sigma:.1f}σ", pad=22)
    style.legend_above(ax)
    return ax

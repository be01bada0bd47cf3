"""Figures of results, on matplotlib.

Each function draws on `ax`, or on a new figure, and returns the axes. It computes what it shows. A result
may be given as the path that it was written to.
"""

from dcopula.plot.anomaly_figures import anomalies, margins
from dcopula.plot.area_figure import flagged_area
from dcopula.plot.change_figure import compare
from dcopula.plot.copula_figures import copula, density_ratio
from dcopula.plot.curves import anisotropy, genus, one_point, power_spectrum, rank_correlation
from dcopula.plot.maps.mapping import map
from dcopula.plot.margin_figure import trained_margin
from dcopula.plot.return_period_figure import return_periods
from dcopula.plot.scatters import quantile_regression, rank_scatter
from dcopula.plot.season_figure import seasonal_dependence
from dcopula.plot.triplet_figures import triplet_diagonal, triplet_ratio
from dcopula.plot.verdict_figures import gaussianity

__all__ = [
    "anisotropy",
    "anomalies",
    "compare",
    "copula",
    "density_ratio",
    "flagged_area",
    "gaussianity",
    "genus",
    "map",
    "margins",
    "one_point",
    "power_spectrum",
    "quantile_regression",
    "rank_correlation",
    "rank_scatter",
    "return_periods",
    "seasonal_dependence",
    "trained_margin",
    "triplet_diagonal",
    "triplet_ratio",
]

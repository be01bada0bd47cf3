"""Every output variable, declared once: its meaning, its type and its flags."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dcopula.families import FAMILIES
from dcopula.kernels.copulas import NO_FAMILY
from dcopula.kernels.fitting import Status


@dataclass(frozen=True)
class Declaration:
    long_name: str
    dtype: str = "float64"
    per_step: bool = False
    #: The dimensions of its own, which come after those that it has from the inputs.
    dims: tuple[str, ...] = ()
    #: The power of the input's units that it has.
    power: int = 0
    flags: Mapping[int, str] = field(default_factory=dict)
    encoding: Mapping[str, Any] = field(default_factory=dict)


_ROW, _EDGES, _BINS = ("separation",), ("separation", "u", "v"), ("separation", "u_bin", "v_bin")

SERIES = {
    "anomaly": Declaration("standardised anomaly", per_step=True),
    "rank": Declaration("mean rank", per_step=True),
    "uniform": Declaration("rank / (n + 1)", per_step=True),
    "normal_score": Declaration("normal score of the rank", per_step=True),
    "u": Declaration("pseudo-observation of x", per_step=True),
    "v": Declaration("pseudo-observation of y", per_step=True),
    "u_width": Declaration("width of the tied interval around u", per_step=True),
    "v_width": Declaration("width of the tied interval around v", per_step=True),
    "spearman": Declaration("Spearman's rho"),
    "kendall": Declaration("Kendall's tau-b"),
    "family": Declaration(
        "copula family",
        "int8",
        flags={NO_FAMILY: "none"} | {family.code: name for name, family in FAMILIES.items()},
    ),
    "rotation": Declaration("rotation of the copula in degrees", "int16"),
    "theta": Declaration("copula parameter"),
    "df": Declaration("degrees of freedom of the copula"),
    "loglik": Declaration("log-likelihood"),
    "aic": Declaration("Akaike information criterion"),
    "bic": Declaration("Bayesian information criterion"),
    "theta_se": Declaration("standard error of the copula parameter"),
    "cramer_von_mises": Declaration("Cramer-von Mises distance from the empirical copula"),
    "copula": Declaration("empirical copula", dims=("u", "v")),
    "density": Declaration("density of the empirical copula", dims=("u_bin", "v_bin")),
    "y_quantile": Declaration(
        "conditional quantile of y given x", per_step=True, dims=("quantile",), power=1
    ),
    "y_quantile_at": Declaration("conditional quantile of y given x", dims=("at", "quantile"), power=1),
    "n": Declaration("number of pairs", "int32"),
    "status": Declaration(
        "status of the fit", "int8", flags={status: status.name.lower() for status in Status}
    ),
    "n_low": Declaration("number of steps flagged low", "int32"),
    "n_high": Declaration("number of steps flagged high", "int32"),
    "flag": Declaration(
        "y is improbably low or high given x",
        "float32",
        per_step=True,
        flags={-1: "low", 0: "ordinary", 1: "high"},
        encoding={"dtype": "int8", "_FillValue": np.int8(-128)},
    ),
    "p": Declaration("probability of v or less, given u", per_step=True),
    "p_value": Declaration("two-sided p-value of Spearman's rho, allowing for serial correlation"),
    "n_effective": Declaration("effective number of independent pairs"),
    "significant": Declaration("significant under false-discovery control", "bool"),
    "probability": Declaration("probability that both pass their thresholds", per_step=True),
    "lmf": Declaration("likelihood multiplication factor against independence", per_step=True),
    "return_and": Declaration("return period in steps of both passing", per_step=True),
    "return_or": Declaration("return period in steps of either passing", per_step=True),
    "return_kendall": Declaration("Kendall's return period in steps", per_step=True),
    "chi": Declaration("tail dependence chi at the threshold", per_step=True),
    "chi_bar": Declaration("tail dependence chi-bar at the threshold", per_step=True),
    "joint_index": Declaration("joint extremeness as a normal score", per_step=True),
    "low": Declaration("share of the valid area flagged low"),
    "high": Declaration("share of the valid area flagged high"),
    "conditional_quantile": Declaration("conditional quantile of v given u", per_step=True),
}

PAIR_COPULA = {
    "copula": Declaration("pair copula", dims=_EDGES),
    "density": Declaration("density of the pair copula", dims=_BINS),
    "gaussian": Declaration("Gaussian copula with the same Spearman's rho and ties", dims=_EDGES),
    "density_ratio": Declaration("density relative to the Gaussian copula's", dims=_BINS),
    "spearman": Declaration("Spearman's rho", dims=_ROW),
    "gaussian_r": Declaration("correlation of the Gaussian copula", dims=_ROW),
    "max_deviation": Declaration("largest distance from the Gaussian copula", dims=_ROW),
    "xi": Declaration("covariance of the two values", dims=_ROW, power=2),
    "pairs": Declaration("number of ordered pairs", "int64", dims=_ROW),
    "tied_fraction": Declaration("share of the cells that hold the commonest value", dims=_ROW),
    "spearman_se": Declaration("jackknife error of Spearman's rho", dims=_ROW),
    "copula_se": Declaration("jackknife error of the copula", dims=_EDGES),
    "density_se": Declaration("jackknife error of the density", dims=_BINS),
}

_THREE_POINTS = {_EDGES: ("u", "v", "w"), _BINS: ("u_bin", "v_bin", "w_bin"), _ROW: ()}
TRIPLET_COPULA = {
    name: replace(d, long_name=d.long_name.replace("pair", "three-point"), dims=_THREE_POINTS[d.dims])  # type: ignore[index]
    for name, d in PAIR_COPULA.items()
    if name not in ("xi", "pairs", "spearman_se")
} | {
    "spearman": Declaration("Spearman's rho along the side", dims=("side",)),
    "gaussian_r": Declaration("correlation of the Gaussian copula along the side", dims=("side",)),
    "triplets": Declaration("number of triangles", "int64"),
}

_FUNCTIONALS = {
    "surface": "area of the boundary per volume",
    "curvature": "integrated mean curvature per volume",
    "euler": "Euler characteristic",
    "genus": "genus",
}
MINKOWSKI = {
    "volume": Declaration("volume fraction reached", dims=("fraction",)),
    "nu": Declaration("threshold as a normal score of the volume fraction", dims=("fraction",)),
    **{
        pattern.format(name): Declaration(meaning.format(long_name), dims=("fraction",))
        for pattern, meaning in (
            ("{}", "{}"),
            ("gaussian_{}", "Gaussian {}"),
            ("{}_se", "jackknife error of the {}"),
        )
        for name, long_name in _FUNCTIONALS.items()
    },
    "genus_shift": Declaration("shift of the genus curve in nu"),
    "genus_shift_se": Declaration("jackknife error of the shift of the genus curve"),
}

ONE_POINT = {
    "pdf": Declaration("probability density", dims=("bin",), power=-1),
    "value": Declaration("centre of the bin", dims=("bin",), power=1),
    "width": Declaration("width of the bin", dims=("bin",), power=1),
    "n": Declaration("number of cells", "int64"),
    "mean": Declaration("mean", power=1),
    "variance": Declaration("variance", power=2),
    "skewness": Declaration("skewness"),
    "kurtosis": Declaration("excess kurtosis"),
    "s3": Declaration("third cumulant over the variance squared", power=-1),
    "s4": Declaration("fourth cumulant over the variance cubed", power=-2),
}

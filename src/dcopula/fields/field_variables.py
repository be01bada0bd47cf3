"""Every output variable of fields, declared once."""

from dataclasses import replace

from dcopula._labels.declaration import Declaration

_ROW, _EDGES, _BINS = ("separation",), ("separation", "u", "v"), ("separation", "u_bin", "v_bin")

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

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


def _verdict(dims: tuple[str, ...]) -> dict[str, Declaration]:
    """Of a test against surrogates for each row along `dims`, if any, and of one for all the rows."""
    overall = {
        "p_overall": Declaration("p-value of all rows together"),
        "sigma_overall": Declaration("p-value of all rows together, in standard deviations"),
    }
    return {
        "p_value": Declaration("p-value of the hypothesis of a Gaussian copula", dims=dims),
        "sigma": Declaration("two-sided p-value in standard deviations", dims=dims),
        **(overall if dims else {}),
        "counts": Declaration(
            "whether the field was taken as a Poisson sample", "int8", flags={0: "values", 1: "counts"}
        ),
    }


def _residual(name: str, of: str, dims: tuple[str, ...]) -> dict[str, Declaration]:
    return {
        name: Declaration(f"{of} less that of the surrogates", dims=dims),
        f"{name}_sd": Declaration(f"scatter of the residual {of} among the surrogates", dims=dims),
    }


GAUSSIANITY = _verdict(_ROW) | _residual("residual", "Hermite co-moment", (*_ROW, "moment"))
TRIPLET_TEST = _verdict(()) | _residual("residual", "copula density", _THREE_POINTS[_BINS])
MINKOWSKI_TEST = _verdict(("fraction",)) | {
    name: declaration
    for functional, long_name in _FUNCTIONALS.items()
    for name, declaration in _residual(f"{functional}_residual", long_name, ("fraction",)).items()
}

POWER_SPECTRUM = {
    "power": Declaration("power spectrum", dims=("k",), power=2),
    "modes": Declaration("number of Fourier modes", "int64", dims=("k",)),
    "mean_k": Declaration("mean wavenumber of the modes", dims=("k",)),
}
CROSS_SPECTRUM = {
    "other_power": Declaration("power spectrum of the other field", dims=("k",)),
    "cross_power": Declaration("cross power spectrum", dims=("k",)),
    "correlation": Declaration("correlation of the two fields' modes", dims=("k",)),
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

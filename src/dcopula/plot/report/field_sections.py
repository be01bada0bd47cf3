"""The sections of the page about a field's statistics."""

from collections.abc import Hashable, Iterator
from functools import partial

import numpy as np
import xarray as xr

from dcopula._labels.verdicts import verdict_in_words
from dcopula.plot import copula_figures, curves, triplet_figures, verdict_figures
from dcopula.plot.report.parts import Picture, Section, Table, number, picture, place

TITLE = "Field statistics"

_MOST_COPULAS = 6
_COLUMNS = {
    "separation": (
        *("spearman", "spearman_se", "gaussian_r", "max_deviation", "xi", "pairs"),
        *("mean_separation", "mean_mu", "tied_fraction"),
    ),
    "side": ("mean_side", "spearman", "gaussian_r"),
    "k": ("mean_k", "modes", "power", "other_power", "cross_power", "correlation"),
}
#: The dimension that each kind of result runs along, and the variables that tell it.
_KINDS = (
    ("separation", ("spearman", "pairs")),
    ("separation", ("p_value", "p_overall")),
    ("side", ("spearman", "triplets")),
    ("bin", ("pdf", "variance")),
    ("fraction", ("genus", "gaussian_genus")),
    ("k", ("power", "modes")),
)
#: By the variable that it shows: a curve, and its caption.
_CURVES = {
    "pairs": (curves.rank_correlation, "Spearman's ρ against separation."),
    "pdf": (curves.one_point, "The one-point distribution."),
    "genus": (curves.genus, "The genus curve."),
    "power": (curves.power_spectrum, "The power spectrum."),
}
_RATIO = "The copula's density over the Gaussian one's. Red marks an excess."


def describes(result: xr.Dataset) -> bool:
    return _kind(result) is not None


def _kind(result: xr.Dataset) -> tuple[str, str] | None:
    """The dimension that the result runs along, and one of its variables."""
    kinds = ((dim, names[0]) for dim, names in _KINDS if set(names) <= set(result.data_vars))
    return next((kind for kind in kinds if kind[0] in result.dims), None)


def sections(result: xr.Dataset) -> Iterator[Section]:
    kind = _kind(result)
    assert kind
    along, name = kind
    first = {dim: 0 for dim in result[name].dims if dim not in (along, "mu")}
    notes = [f"This page shows only {place(result, first)}. Draw the rest with dc.plot."] if first else []
    result = result.isel(first)
    if "p_value" in result:
        yield Section("Is the copula Gaussian?", [*notes, *_verdict(result, along)])
    if name != "p_value":
        yield Section("Summary", [*notes, *_summary(result, along)])
    if "copula" in result:
        yield Section("Against the Gaussian copula", _triplets(result) if along == "side" else _pairs(result))


def _verdict(result: xr.Dataset, along: str) -> Iterator[str | Table | Picture]:
    yield verdict_in_words(result)
    yield (
        "The surrogates are random fields with this one's values and correlations, and a Gaussian copula. "
        "A small p says that the field differs from them by more than they differ from each other."
    )
    if along in result.p_value.dims:
        yield _rows(result, result.p_value.dims, ["p_value", "sigma"])
    if along == "separation":
        caption = "What pairs show beyond their correlation. The grey band is twice the surrogates' scatter."
        yield picture(caption, verdict_figures.gaussianity, result)


def _summary(result: xr.Dataset, along: str) -> Iterator[str | Table | Picture]:
    if along in _COLUMNS:
        offsets = [str(name) for name in result.coords if str(name).startswith("offset_")]
        names = [*offsets, *(name for name in _COLUMNS[along] if name in result.variables)]
        yield _rows(result, (along, "mu") if "mu" in result.dims else (along,), names)
    if scalars := [
        [name, number(array.values)] for name, array in result.data_vars.items() if not array.ndim
    ]:
        yield Table(["variable", "value"], scalars)
    for name, (draw, caption) in _CURVES.items():
        if name in result and result.sizes[along] > 1:
            yield picture(caption, draw, result)
    if "mean_mu" in result:
        caption = (
            "Spearman's ρ by direction. A number is the pairs' mean distance, where that is off by over 1%."
        )
        yield picture(caption, curves.anisotropy, result)


def _pairs(result: xr.Dataset) -> list[str | Picture]:
    """Of the bins of μ, those most across and most along the line of sight."""
    rows = [result.isel(separation=k) for k in range(result.sizes["separation"])]
    count = result.spearman.size
    if "mu" in result.dims:
        rows = [row.isel(mu=k) for row in rows for k in sorted({0, result.sizes["mu"] - 1})]
    chosen = np.linspace(0, len(rows) - 1, min(len(rows), _MOST_COPULAS)).round().astype(int)
    contours = "Contours of the copula, and of the Gaussian copula with the same ρ."
    pictures = [
        picture(caption, draw, rows[k])
        for k in chosen
        for caption, draw in ((contours, copula_figures.copula), (_RATIO, copula_figures.density_ratio))
    ]
    what = "copulas" if "mu" in result.dims else "separations"
    notes = [f"These are {len(chosen)} of the {count:,} {what}."] if len(chosen) < count else []
    return [*notes, *pictures]


def _triplets(result: xr.Dataset) -> list[str | Picture]:
    caption = "How much more often all three corners lie below a quantile than under the Gaussian copula."
    slices = [picture(_RATIO, partial(triplet_figures.triplet_ratio, w=w), result) for w in (0, 0.5, 1)]
    return [picture(caption, triplet_figures.triplet_diagonal, result), *slices]


def _rows(result: xr.Dataset, dims: tuple[Hashable, ...], names: list[str]) -> Table:
    """A row for each place along `dims`."""
    arrays = xr.broadcast(*(result[name].reset_coords(drop=True) for name in (*dims, *names)))
    columns = [
        [value if isinstance(value, str) else number(value) for value in array.transpose(*dims).values.flat]
        for array in arrays
    ]
    units = {dim: result[dim].attrs.get("units", "1") for dim in dims}
    header = [dim if unit == "1" else f"{dim} ({unit})" for dim, unit in units.items()]
    return Table([*header, *names], list(zip(*columns, strict=True)), words=0)

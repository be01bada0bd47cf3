"""What `dcopula field` prints about its result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dcopula.cli.text import table

if TYPE_CHECKING:
    import xarray as xr

#: By the dimension that a result runs along, the columns of its table and their formats.
_COLUMNS = {
    "separation": {"mean_separation": ".3f", "pairs": ",d", "spearman": ".4f", "spearman_se": ".4f"}
    | {"gaussian_r": ".4f", "xi": ".4g", "max_deviation": ".4f", "p_value": ".2g", "sigma": ".1f"},
    "side": {"mean_side": ".3f", "spearman": ".4f", "gaussian_r": ".4f"},
    "fraction": {"nu": "z.2f", "genus": ",.0f", "genus_se": ",.1f", "gaussian_genus": ",.1f", "sigma": ".1f"},
    "k": {"mean_k": ".4g", "modes": ",d", "power": ".4g", "other_power": ".4g", "correlation": ".4f"},
    "bin": {},
}
#: The same for the numbers that a field has one of.
_SINGLE = {
    "side": {"triplets": ",d", "max_deviation": ".4f"},
    "fraction": {"genus_shift": ".3f", "genus_shift_se": ".3f"},
    "bin": {"n": ",d"} | dict.fromkeys(("mean", "variance", "skewness", "kurtosis", "s3", "s4"), ".4g"),
}


def summary(result: xr.Dataset) -> str:
    """A line for each row, the single numbers, and any verdict."""
    from dcopula._labels.verdicts import verdict_in_words

    along = next(dim for dim in _COLUMNS if dim in result.dims)
    parts = [_table(result, formats) for formats in (_COLUMNS[along], _SINGLE.get(along, {}))]
    if "tied_fraction" in result:
        parts.append(f"The commonest value holds {float(result.tied_fraction.max()):.2%} of the cells.")
    if "p_value" in result:
        import numpy as np

        dims = result["counts"].dims
        for index in np.ndindex(result["counts"].shape):
            own = result.isel(dict(zip(dims, index, strict=True)))
            place = _place([own[dim].values[()] for dim in dims])
            parts.append(f"{place}: " * bool(dims) + verdict_in_words(own))
    return "\n".join(filter(None, parts))


def _table(result: xr.Dataset, formats: dict[str, str]) -> str:
    formats = {name: spec for name, spec in formats.items() if name in result.variables}
    if not formats:
        return ""
    columns = result.reset_coords()[list(formats)].compute()
    dims = max((column.dims for column in columns.values()), key=len)
    if not dims:
        return table([[name, format(columns[name].item(), spec)] for name, spec in formats.items()])
    units = {dim: str(result[dim].attrs.get("units", "1")) for dim in dims}
    rows = [[", ".join(str(dim) + f" ({unit})" * (unit != "1") for dim, unit in units.items()), *formats]]
    for labels, *values in columns.to_dataframe(dims)[list(formats)].itertuples():
        rows.append([_place(labels if len(dims) > 1 else [labels]), *map(format, values, formats.values())])
    return table(rows)


def _place(labels: list[object]) -> str:
    return ", ".join(f"{label:g}" if isinstance(label, float) else str(label) for label in labels)

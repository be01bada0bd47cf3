"""The few lines that the commands of two series print about their result."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import dcopula as dc

if TYPE_CHECKING:
    import xarray as xr

_INDENT = 10


def of_model(result: xr.Dataset) -> list[str]:
    """On a trained model or a sweep."""
    from dcopula.series.corrections import ON_MASSES, count_corrections, has_masses

    cells, attrs = result[["status", "family", "theta", "spearman"]].compute(), result.attrs
    groups = cells.status.sizes.get(attrs["per"], 1)
    each = f" × {groups} {attrs['per']}s" if attrs["per"] in cells.status.dims else ""
    lines = [_steps(result), f"Cells     {cells.status.size // groups:,}{each}: {_counts(cells.status)}"]
    done = count_corrections(result)
    for subject, counts in done.items():
        said = ", ".join(f"{words} in {count:,}" for words, count in counts.items())
        lines += [f"{subject.capitalize():{_INDENT}}{said}"] if said else []

    fitted = cells.theta.notnull().values
    if fitted.any():
        lines.append(f"Spearman  {_range(cells.spearman.values[fitted])}")
        # The parameters of different families have no common scale.
        if attrs["family"] in dc.families.FAMILIES:
            lines.append(
                f"Theta     {_range(cells.theta.values[fitted])} ({attrs['family']}, {attrs['method']})"
            )
        else:
            lines.append(f"Families  {_counts(cells.family)} ({attrs['method']}, by {attrs['criterion']})")
    if fitted.any() and "flag" in result:
        totals = result[["n_low", "n_high", "n"]].where(cells.theta.notnull()).sum().compute()
        low, high, pairs = (int(total) for total in totals.data_vars.values())
        # With a baseline, n counts its steps alone.
        share = (
            f"by the baseline {attrs['baseline']}"
            if "baseline" in attrs
            else f"{(low + high) / pairs:.2%} of the steps"
        )
        lines.append(f"Flags     {low:,} low and {high:,} high, {share}")
        lines += textwrap.wrap(
            ON_MASSES, 100, initial_indent=" " * _INDENT, subsequent_indent=" " * _INDENT
        ) * has_masses(done)
    return lines


def of_applied(result: xr.Dataset) -> list[str]:
    """On the steps that a model has judged."""
    import xarray as xr

    flag = result.flag
    marked = {
        "low": flag == -1,
        "high": flag == 1,
        "judged": flag.notnull(),
        "beyond": result.extrapolated & flag.notnull(),
    }
    low, high, judged, beyond = map(int, xr.Dataset(marked).sum().compute().data_vars.values())
    trained = f", trained on {result.attrs['model_span']}" if "model_span" in result.attrs else ""
    return [
        _steps(result),
        f"Model     {result.attrs['family']}{trained}",
        f"Values    {judged:,} of {flag.size:,} judged; in {beyond:,}, X lies beyond the range trained on",
        f"Flags     {low:,} low and {high:,} high, {(low + high) / max(judged, 1):.2%} of those judged",
    ]


def _steps(result: xr.Dataset) -> str:
    attrs, count = result.attrs, 1
    for dim in str(attrs["dim"]).split():
        count *= result.sizes.get(dim, 1)
    said = ", ".join(
        [*[f"{count:,}"] * ("flag" in result), *([attrs["common_span"]] if "common_span" in attrs else [])]
    )
    if attrs.get("x_steps_dropped") or attrs.get("y_steps_dropped"):
        said += f" ({attrs['x_steps_dropped']:,} of X's and {attrs['y_steps_dropped']:,} of Y's had no match)"
    return f"Steps     {said or 'without dates'}; seasons: {attrs['by']}"


def _counts(codes: xr.DataArray) -> str:
    meanings = zip(codes.attrs["flag_values"], codes.attrs["flag_meanings"].split(), strict=True)
    return ", ".join(
        f"{count:,} {meaning}" for code, meaning in meanings if (count := int((codes == code).sum()))
    )


def _range(values: Any) -> str:
    return f"{values.min():.3f} to {values.max():.3f}, mean {values.mean():.3f}"

"""The few lines that the commands of two series print about their result."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import dcopula as dc

if TYPE_CHECKING:
    import xarray as xr

_INDENT = 10
_ON_THRESHOLDS = (
    "All values of those months lie on one side of it, or nearly all. Check its units: a plain number is in "
    "the model's, and an anomaly takes delta_degC."
)
_SUMMARISED = ("status", "family", "theta", "spearman", "order")


def of_model(result: xr.Dataset) -> list[str]:
    """On a trained model or a sweep."""
    from dcopula.series.corrections import ON_MASSES, count_corrections, has_masses
    from dcopula.series.dependence.kernels.selection import Status
    from dcopula.series.series_variables import ON_MARKS

    cells, attrs = result[[name for name in _SUMMARISED if name in result]].compute(), result.attrs
    groups = cells.status.sizes.get(attrs["per"], 1)
    each = f" × {groups} {attrs['per']}s" if attrs["per"] in cells.status.dims else ""
    lines = [_steps(result), f"Cells     {cells.status.size // groups:,}{each}: {_counts(cells.status)}"]
    if (cells.status == Status.UNDECLARED_MISSING).any():
        lines += _indented(ON_MARKS)
    done = count_corrections(result)
    for subject, counts in done.items():
        said = ", ".join(f"{words} in {count:,}" for words, count in counts.items())
        lines += [f"{subject.capitalize():{_INDENT - 1}} {said}"] if said else []

    fitted = cells.theta.notnull().values
    if fitted.any() and "order" in cells:
        nearest = (
            cells.order.isel(place=-2)
            .where(cells.theta.notnull().all("pair"))
            .assign_attrs(cells.order.attrs)
        )
        lines.append(f"Vines     next to the response: {_counts(nearest)}")
        lines.append(f"Families  {_counts(cells.family)} ({attrs['method']}, by {attrs['criterion']})")
    elif fitted.any():
        lines.append(f"Spearman  {_range(cells.spearman.values[fitted])}")
        # The parameters of different families have no common scale.
        if attrs["family"] in dc.families.FAMILIES:
            lines.append(
                f"Theta     {_range(cells.theta.values[fitted])} ({attrs['family']}, {attrs['method']})"
            )
        else:
            lines.append(f"Families  {_counts(cells.family)} ({attrs['method']}, by {attrs['criterion']})")
    if "replicates" in attrs:
        lines.append(f"Refits    {attrs['replicates']:,} replicates, with the seed {attrs['seed']}")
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
        lines += _indented(ON_MASSES) * has_masses(done)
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


def of_probability(result: xr.Dataset) -> list[str]:
    """On an event's probability."""
    trained = f", trained on {result.attrs['model_span']}" if "model_span" in result.attrs else ""
    names = {"probability": "Chance", "lmf": "LMF", "return_period": "Return"}
    return [
        f"Model     {result.attrs['family']}{trained}",
        *_question(result),
        *(_answer(title, result, name) for name, title in names.items() if name in result),
    ]


def of_comparison(result: xr.Dataset) -> list[str]:
    """On an event's probability under two models."""
    spans = " against ".join(result.attrs.get(f"{which}_span", "no dates") for which in ("first", "second"))
    means = result.contribution.mean(result.status.dims).compute()
    causes = [*result.attrs["variables"].split(" and "), "dependence"]
    change = ", ".join(f"{cause} {mean:+.3g}" for cause, mean in zip(causes, means.values, strict=False))
    total = f"{float(means.sum(skipna=False)):+.3g}" + " on average" * (result.status.size > 1)
    return [
        f"Models    {spans}",
        *_question(result),
        *(_answer(name.capitalize(), result, name) for name in ("first", "second", "ratio")),
        f"Change    {total}: {change}",
    ]


def _question(result: xr.Dataset) -> list[str]:
    attrs, status, beyond = result.attrs, result.status.compute(), int(result.extrapolated.sum())
    months = str(attrs.get("months", "")).split()
    when = [f"months {', '.join(months)}"] * (0 < len(months) < 12) + [str(attrs.get("year"))] * (
        "year" in attrs
    )
    return [
        f"Event     {attrs['event']}" + f", in {' of '.join(when)}" * bool(when),
        *([f"Given     {attrs['given']}"] if "given" in attrs else []),
        f"Cells     {status.size:,}: {_counts(status)}"
        + f"; in {beyond:,}, a threshold lies beyond the record" * bool(beyond),
        *_indented(_ON_THRESHOLDS) * bool(beyond),
    ]


def _answer(title: str, result: xr.Dataset, name: str) -> str:
    """One cell's value with its interval, or how the values of many range."""
    import numpy as np

    values, unit = result[name].values, " years" * (result[name].attrs["units"] == "year")
    known = values[~np.isnan(values)]
    if not known.size:
        said = "none"
    elif values.size > 1:
        middle = np.quantile(known, 0.5, method="nearest")
        said = f"{known.min():.3g} to {known.max():.3g}{unit}, median {middle:.3g}"
    else:
        said = f"{known[0]:.3g}{unit}"
        if "interval" in result.attrs:
            low, high = (result[f"{name}_{end}"].values.item() for end in ("low", "high"))
            said += f" ({100 * result.attrs['interval']:g}% interval {low:.3g} to {high:.3g})"
    return f"{title:{_INDENT}}{said}"


def _indented(text: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=" " * _INDENT, subsequent_indent=" " * _INDENT)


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

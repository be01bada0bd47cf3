"""`dcopula sweep`."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import click

import dcopula as dc
from dcopula.cli.job import Job, choosing_with, job_options
from dcopula.cli.options import fitting_options, margins_option

if TYPE_CHECKING:
    import xarray as xr


@click.command(context_settings={"show_default": True})
@click.argument("x")
@click.argument("y", required=False)
@click.option("--x-var", metavar="NAME", help="The variable in X, if it has several.")
@click.option("--y-var", metavar="NAME", help="The variable in Y, if it has several.")
@click.option(
    "--sel",
    multiple=True,
    metavar="DIM=LABEL",
    help="Select in each input that has DIM; or DIM=FROM:TO. lat and lon take the nearest point.",
)
@click.option(
    "--dim", multiple=True, default=["time"], metavar="NAME", help="The series' dimension. Repeat to pool."
)
@click.option(
    "--by", type=click.Choice(["auto", "month", "dayofyear", "none"]), default="auto", help="The seasons."
)
@click.option("--baseline", metavar="FROM:TO", help="Take seasons, margins and copula from this span.")
@click.option("--x-baseline", metavar="PATH", help="Or from historical runs: this of X,")
@click.option("--y-baseline", metavar="PATH", help="and this of Y, if it is not in the same file.")
@click.option("--detrend", is_flag=True, help="Remove a line per season.")
@margins_option
@fitting_options(family="frank")
@click.option("--per", type=click.Choice(["season", "month"]), help="Fit a copula for each.")
@click.option(
    "--alpha", default=0.05, metavar="P", help="The conditional probability below which a step is flagged."
)
@click.option(
    "--rule", type=click.Choice(["opposite", "band"]), default="opposite", help="Which steps can be flagged."
)
@click.option("--probability", is_flag=True, help="Also store each step's conditional probability, p.")
@job_options
def sweep(
    x: str, y: str | None, x_var: str | None, y_var: str | None, sel: tuple[str, ...], **options: Any
) -> None:
    """Fit a copula per cell, and flag where Y is improbable given X.

    X and Y are Zarr stores, NetCDF or GRIB files, quoted globs or URLs. Leave out Y if X holds both.
    """
    job, selection = Job.taken_from(options), _selection(sel)
    if y is None and x_var == y_var:
        raise click.ClickException(
            "One file must hold both series. Name two variables with --x-var and --y-var."
        )
    options |= {"dim": list(options["dim"]), "by": None if options["by"] == "none" else options["by"]}

    historical = [options.pop("x_baseline"), options.pop("y_baseline")]
    if any(historical) and (options["baseline"] or not historical[0] or (y and not historical[1])):
        raise click.ClickException("Give either --baseline FROM:TO, or --x-baseline and --y-baseline.")
    if options["baseline"]:
        options["baseline"] = options["baseline"].split(":")
        if len(options["baseline"]) != 2:
            raise click.ClickException("--baseline takes FROM:TO, such as 1981:2010.")

    places: list[str] = []

    def build() -> tuple[list[xr.DataArray], xr.Dataset]:
        inputs, meant = _opened_pair(x, y, x_var, y_var, selection)
        places.extend(_places(inputs, meant))
        if historical[0]:
            from dcopula._labels.calendars import holds_dates

            dates = {
                key
                for array, own in zip(inputs, meant, strict=True)
                for key in own
                if holds_dates(array, own[key])
            }
            in_space = {key: label for key, label in selection.items() if key not in dates}
            options["baseline"], _ = _opened_pair(historical[0], historical[1], x_var, y_var, in_space)
        return inputs, dc.sweep(inputs[0], inputs[1], **options)

    job.run(build, lambda result: "\n".join([*places, summary(result)]))


def _opened_pair(
    x: str, y: str | None, x_var: str | None, y_var: str | None, selection: dict[Hashable, str | slice]
) -> tuple[list[xr.DataArray], list[dict[Hashable, Hashable]]]:
    """Each input with the part of the selection that applies to it, and the coordinates which that meant."""
    from dcopula.io.reading.opening import find_sources, open_selected

    inputs, meant = [], []
    for path, variable, option in ((x, x_var, "--x-var"), (y or x, y_var, "--y-var")):
        with choosing_with(option):
            array, own = open_selected(find_sources(path, None), variable, selection, lenient=True)
        inputs.append(array)
        meant.append(own)
    if unknown := [key for key in selection if not any(key in own for own in meant)]:
        dims = {str(dim): None for array in inputs for dim in array.dims}
        raise ValueError(f"Cannot select along {unknown[0]}: the inputs' dimensions are {', '.join(dims)}.")
    return inputs, meant


def _places(inputs: list[xr.DataArray], meant: list[dict[Hashable, Hashable]]) -> list[str]:
    """Where the nearest point is, in each input."""
    from dcopula._labels.grid_matching import role

    lines = []
    for label, array, own in zip("XY", inputs, meant, strict=True):
        points = [
            f"{name}={array[name].item():g}"
            for name in own.values()
            if role(array, name) in ("latitude", "longitude")
            and name in array.coords
            and not array[name].ndim
        ]
        lines += [f"{label} is at   {', '.join(points)}"] if points else []
    return lines


def summary(result: xr.Dataset) -> str:
    """A few lines on a sweep's result."""
    cells = result[["status", "family", "theta", "spearman", "n", "n_low", "n_high"]].compute()
    status, attrs = cells.status, result.attrs
    groups = status.sizes.get(attrs.get("per"), 1)
    steps = f"{result.flag.size * groups // status.size:,}" + (
        f", {attrs['common_span']}" if "common_span" in attrs else ""
    )
    if attrs.get("x_steps_dropped") or attrs.get("y_steps_dropped"):
        steps += (
            f" ({attrs['x_steps_dropped']:,} of X's and {attrs['y_steps_dropped']:,} of Y's had no match)"
        )
    each = f" × {groups} {attrs['per']}s" if "per" in attrs else ""
    lines = [
        f"Steps     {steps}; seasons: {attrs['by']}",
        f"Cells     {status.size // groups:,}{each}: {_counts(status)}",
    ]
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
        low, high, pairs = (int(cells[name].values[fitted].sum()) for name in ("n_low", "n_high", "n"))
        # With a baseline, n counts its steps alone.
        share = (
            f"by the baseline {attrs['baseline']}"
            if "baseline" in attrs
            else f"{(low + high) / pairs:.2%} of the steps"
        )
        lines.append(f"Flags     {low:,} low and {high:,} high, {share}")
    return "\n".join(lines)


def _counts(codes: xr.DataArray) -> str:
    meanings = zip(codes.attrs["flag_values"], codes.attrs["flag_meanings"].split(), strict=True)
    return ", ".join(
        f"{count:,} {meaning}" for code, meaning in meanings if (count := int((codes == code).sum()))
    )


def _range(values: Any) -> str:
    return f"{values.min():.3f} to {values.max():.3f}, mean {values.mean():.3f}"


def _selection(texts: tuple[str, ...]) -> dict[Hashable, str | slice]:
    """Labels stay text, since only the input says whether they are numbers, dates or names."""
    selection: dict[Hashable, str | slice] = {}
    for text in texts:
        dim, equals, label = (part.strip() for part in text.partition("="))
        # In a date, a colon may belong to the time of day.
        ends = re.split(r"^:|:(?=\d{4}|$)" if re.search(r"\d-\d+[T ]\d", label) else ":", label)
        if not (dim and equals and label) or len(ends) > 2:
            raise click.ClickException(
                f"--sel takes DIM=LABEL or DIM=FROM:TO, such as level=1000, not {text!r}."
            )
        if dim in selection:
            raise click.ClickException(f"--sel names {dim} twice. Give one label, or a range as FROM:TO.")
        selection[dim] = slice(*(end.strip() or None for end in ends)) if len(ends) == 2 else label
    return selection

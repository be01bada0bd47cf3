"""`dcopula probability` and `dcopula compare`, which ask trained models about an event."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

import dcopula as dc
from dcopula.cli import summaries
from dcopula.cli.job import Job, job_options
from dcopula.cli.model_inputs import selected_cells
from dcopula.cli.options import together
from dcopula.cli.series_inputs import selection_from

if TYPE_CHECKING:
    import xarray as xr

_CONDITION = re.compile(r"\s*([^<>=≤≥!]+?)\s*(<=|>=|==|[<>=≤≥])\s*([^<>=≤≥]+?)\s*")
_QUANTILE = re.compile(r"(?:q|quantile\s*)(0?\.\d+)|(\d+\.?\d*)\s*(?:st|nd|rd|th)?\s*percentile", re.I)


_question_options = together(
    click.option(
        "--event",
        multiple=True,
        required=True,
        metavar="CONDITION",
        help='Such as "tas > 30 degC", "pr < 1 mm/day" or "tas > quantile 0.9". Repeat it: all must hold.',
    ),
    click.option("--months", metavar="6,7,8", help="Or jun-aug, or JJA.  [default: all]"),
    click.option("--interval", type=float, metavar="LEVEL", help="Such as 0.9; it needs train --replicates."),
    click.option(
        "--sel",
        multiple=True,
        metavar="DIM=LABEL",
        help="Select cells; or DIM=FROM:TO. lat and lon take the nearest point.",
    ),
)


@click.command()
@click.argument("model")
@_question_options
@click.option(
    "--given", multiple=True, metavar="CONDITION", help='As --event, or an exact value: "tas = 35 degC".'
)
@click.option("--year", type=int, metavar="YEAR", help="Take its climate.  [default: all years trained on]")
@job_options
def probability(
    model: str, event: tuple[str, ...], given: tuple[str, ...], sel: tuple[str, ...], **options: Any
) -> None:
    """Give an event's probability and return period, under a MODEL from `dcopula train`.

    Conditions name the variables that were trained on, or x and y. Quote them, as a shell takes > for itself.
    """
    job, places = Job.taken_from(options), list[str]()

    def build() -> tuple[list[xr.DataArray], xr.Dataset]:
        asked, known = _conditions("--event", event), _conditions("--given", given)
        (stored,) = _opened([model], selection_from(sel), places)
        return [stored.theta], dc.probability(stored, asked, known or None, **options)

    job.run(build, lambda result: "\n".join([*places, *summaries.of_probability(result)]))


@click.command()
@click.argument("first")
@click.argument("second")
@_question_options
@job_options
def compare(first: str, second: str, event: tuple[str, ...], sel: tuple[str, ...], **options: Any) -> None:
    """Split the change in an event's probability, from the FIRST model to the SECOND, into its causes.

    Both are from `dcopula train`. A quantile is that of the first. Quote conditions, as a shell takes > for
    itself.
    """
    job, places = Job.taken_from(options), list[str]()

    def build() -> tuple[list[xr.DataArray], xr.Dataset]:
        asked = _conditions("--event", event)
        ours, theirs = _opened([first, second], selection_from(sel), places)
        return [ours.theta, theirs.theta], dc.compare(ours, theirs, asked, **options)

    job.run(build, lambda result: "\n".join([*places, *summaries.of_comparison(result)]))


def _opened(paths: Sequence[str], selection: Mapping[Hashable, Any], places: list[str]) -> list[xr.Dataset]:
    """The models, with the selection made. It adds a line to `places` for a point that was the nearest."""
    from dcopula._labels.arguments import listing
    from dcopula._labels.places import role
    from dcopula.series.model.checking import open_model

    whole = [open_model(path) for path in paths]
    models, meant = zip(*(selected_cells(model, selection) for model in whole), strict=True)
    if unknown := [key for key in selection if not any(key in own for own in meant)]:
        raise ValueError(
            f"Cannot select along {unknown[0]}: the cells lie along {listing(whole[0].theta.dims)}."
        )
    points = [
        f"{name}={float(coord):g}"
        for name, coord in models[0].coords.items()
        if selection and not coord.ndim and role(models[0], name) in ("latitude", "longitude")
    ]
    places += [f"Place     {', '.join(points)}"] * bool(points)
    return list(models)


def _conditions(option: str, texts: Sequence[str]) -> dict[str, Any]:
    """As `dc.probability` takes them."""
    found: dict[str, Any] = {}
    for text in texts:
        if not (parts := _CONDITION.fullmatch(text)):
            raise ValueError(
                f'{option} takes one condition each time, such as "tas > 30 degC", not {text!r}.'
            )
        name, sign, threshold = parts.groups()
        quantile, exact = _QUANTILE.fullmatch(threshold), sign in ("=", "==")
        if exact and (option != "--given" or quantile):
            raise ValueError(
                f"{option} has {text!r}, but only --given takes =, and with a value. Use > or <."
            )
        if name in found and (exact or isinstance(found[name], str)):
            raise ValueError(f"{option} has an exact value for {name}, and another condition. Give one.")
        if exact:
            found[name] = threshold
            continue
        # A quantile among dry days is 0, and whoever asks for less than it means those days.
        inclusive = sign not in ("<", ">") or (sign == "<" and quantile is not None)
        side = dc.above if sign[0] in ">≥" else dc.below
        level = (float(quantile[1]) if quantile[1] else float(quantile[2]) / 100) if quantile else None
        found.setdefault(name, []).append(
            side(None if quantile else threshold, quantile=level, inclusive=inclusive)
        )
    return found

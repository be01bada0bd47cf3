"""What the commands of two series share: opening X and Y, and the options for learning from them."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import click

from dcopula.cli.job import choosing_with
from dcopula.cli.options import (
    Decorator,
    anonymous_option,
    fitting_options,
    margins_option,
    missing_option,
    together,
)

if TYPE_CHECKING:
    import xarray as xr

#: The arguments and options whose values make a `Pair`.
pair_options = together(
    click.argument("x"),
    click.argument("y", required=False),
    click.option("--x-var", metavar="NAME", help="The variable in X, if it has several."),
    click.option("--y-var", metavar="NAME", help="The variable in Y, if it has several."),
    click.option(
        "--sel",
        multiple=True,
        metavar="DIM=LABEL",
        help="Select in each input that has DIM; or DIM=FROM:TO. lat and lon take the nearest point.",
    ),
    *(
        click.option(
            f"--{side}-stamps",
            type=click.Choice(["start", "end"]),
            help=f"Which end of its period each date of {side.upper()} is, if it has no bounds.",
        )
        for side in "xy"
    ),
    missing_option,
    click.option(
        "--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="Of dates such as 01/02/2000."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="A table's decimal mark."),
    anonymous_option,
)

flagging_options = together(
    click.option(
        "--alpha",
        default=0.05,
        metavar="P",
        help="The conditional probability below which a step is flagged.",
    ),
    click.option(
        "--rule",
        type=click.Choice(["opposite", "quadrant", "band"]),
        default="opposite",
        help="Which steps can be flagged.",
    ),
)


def learning_options(family: str | None) -> Decorator:
    """The keywords that `dc.sweep` and `dc.train` share, with this default `family`."""
    return together(
        click.option(
            "--dim",
            multiple=True,
            default=["time"],
            metavar="NAME",
            help="The series' dimension. Repeat to pool.",
        ),
        click.option(
            "--by",
            type=click.Choice(["auto", "month", "dayofyear", "none"]),
            default="auto",
            help="The seasons.",
        ),
        click.option(
            "--baseline", metavar="FROM:TO", help="Take seasons, margins and copula from this span."
        ),
        click.option("--x-baseline", metavar="PATH", help="Or from historical runs: this of X,"),
        click.option("--y-baseline", metavar="PATH", help="and this of Y, if it is not in the same file."),
        click.option(
            "--detrend/--no-detrend",
            default=None,
            help="Remove a line per season, or nothing.  [default: a trend wherever one shows]",
        ),
        margins_option("auto"),
        fitting_options(family),
        click.option(
            "--per",
            type=click.Choice(["auto", "season", "month", "none"]),
            default="auto",
            help="Let the dependence follow the season where it does, fit a copula for each, or fit one.",
        ),
    )


@dataclass
class Pair:
    """Where the two series are stored, and what to select of them."""

    x: str
    y: str | None
    x_var: str | None
    y_var: str | None
    selection: dict[Hashable, str | slice]
    #: The other arguments of `dc.open`. Each input has its own `stamps`.
    reading: dict[str, Any]
    stamps: tuple[str | None, str | None]
    anonymous: bool
    #: Once they are opened: the lines that say where a nearest point is, and the selection without time.
    places: list[str] = field(default_factory=list)
    in_space: dict[Hashable, str | slice] = field(default_factory=dict)

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Pair:
        """Remove the pair's options from those of a command."""
        x, y, x_var, y_var, sel = map(options.pop, ("x", "y", "x_var", "y_var", "sel"))
        reading = {name: options.pop(name) for name in ("missing", "date_order", "decimal")}
        x_stamps, y_stamps = options.pop("x_stamps"), options.pop("y_stamps")
        stamps = x_stamps, y_stamps or (None if y else x_stamps)
        return cls(x, y, x_var, y_var, selection_from(sel), reading, stamps, options.pop("anonymous"))

    def open(self, usual: tuple[str | None, ...] = (None, None)) -> list[xr.DataArray]:
        """Each input, with the part of the selection that applies to it.

        Where a file has several variables and none is named, the `usual` one is taken.
        """
        from dcopula._labels.date_forms import holds_dates
        from dcopula.io.reading.finding import find_sources
        from dcopula.io.reading.opening import Reading, open_selected

        if self.y is None and (self.x_var or usual[0]) == (self.y_var or usual[1]):
            raise ValueError("One file must hold both series. Name two variables with --x-var and --y-var.")
        inputs, meant = [], []
        sides = (self.x, self.x_var, usual[0], "--x-var"), (self.y or self.x, self.y_var, usual[1], "--y-var")
        for (path, variable, otherwise, option), stamps in zip(sides, self.stamps, strict=True):
            with choosing_with(option):
                sources = find_sources(path, None, self.anonymous)
                reading = Reading(variable or otherwise, stamps=stamps, **self.reading)
                try:
                    array, own = open_selected(sources, reading, self.selection, lenient=True)
                except ValueError:
                    if variable or not (otherwise and self.y):
                        raise
                    reading = replace(reading, variable=None)
                    array, own = open_selected(sources, reading, self.selection, lenient=True)
            inputs.append(array)
            meant.append(own)
        if unknown := [key for key in self.selection if not any(key in own for own in meant)]:
            dims = {str(dim): None for array in inputs for dim in array.dims}
            raise ValueError(
                f"Cannot select along {unknown[0]}: the inputs' dimensions are {', '.join(dims)}."
            )
        dates = {
            key
            for array, own in zip(inputs, meant, strict=True)
            for key in own
            if holds_dates(array, own[key])
        }
        self.in_space = {key: label for key, label in self.selection.items() if key not in dates}
        self.places = _places(inputs, meant)
        return inputs

    def learning_keywords(self, options: dict[str, Any]) -> dict[str, Any]:
        """The `learning_options` as the functions take them. The pair has been opened."""
        keywords = {
            name: None if name in ("by", "per") and value == "none" else value
            for name, value in options.items()
        }
        keywords |= {
            "dim": list(options["dim"]),
            "detrend": "auto" if options["detrend"] is None else options["detrend"],
        }
        span, x, y = keywords["baseline"], keywords.pop("x_baseline"), keywords.pop("y_baseline")
        if (x or y) and (span or not x or (self.y and not y)):
            raise ValueError("Give either --baseline FROM:TO, or --x-baseline and --y-baseline.")
        if span and span.count(":") != 1:
            raise ValueError("--baseline takes FROM:TO, such as 1981:2010.")
        historical = replace(self, x=x, y=y, selection=self.in_space).open() if x else None
        return keywords | {"baseline": span.split(":") if span else historical}


def _places(inputs: list[xr.DataArray], meant: list[dict[Hashable, Hashable]]) -> list[str]:
    """Where the nearest point is, in each input."""
    from dcopula._labels.places import role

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


def selection_from(texts: tuple[str, ...]) -> dict[Hashable, str | slice]:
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

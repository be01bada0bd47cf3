"""What the commands of series share: opening their inputs, and the options for learning from them."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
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

#: The arguments and options whose values make `Inputs`. Those for X may be repeated, for several drivers.
input_options = together(
    click.argument("paths", nargs=-1, required=True, metavar="X [Y]"),
    click.option("--x-var", multiple=True, metavar="NAME", help="The variable in X, if it has several."),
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
            multiple=side == "x",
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
        click.option(
            "--x-baseline", multiple=True, metavar="PATH", help="Or from historical runs: this of X,"
        ),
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
class Inputs:
    """Where the series are stored, with the response last, and what to select of them."""

    #: One for each series, or one that holds all.
    paths: Sequence[str]
    x_var: Sequence[str]
    y_var: str | None
    x_stamps: Sequence[str]
    y_stamps: str | None
    selection: dict[Hashable, str | slice]
    anonymous: bool
    #: The other arguments of `dc.open`.
    reading: dict[str, Any]
    #: Once they are opened: the lines that say where a nearest point is, and the selection without time.
    places: list[str] = field(default_factory=list)
    in_space: dict[Hashable, str | slice] = field(default_factory=dict)

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Inputs:
        """Remove the inputs' options from those of a command."""
        own = {
            name: options.pop(name)
            for name in ("paths", "x_var", "y_var", "x_stamps", "y_stamps", "anonymous")
        }
        reading = {name: options.pop(name) for name in ("missing", "date_order", "decimal")}
        return cls(**own, selection=selection_from(options.pop("sel")), reading=reading)

    def open(self, usual: Sequence[str | None] = ()) -> list[xr.DataArray]:
        """Each input, with the part of the selection that applies to it.

        Where a file has several variables and none is named, the `usual` one is taken.
        """
        from dcopula._labels.date_forms import holds_dates
        from dcopula.io.reading.finding import find_sources
        from dcopula.io.reading.opening import Reading, open_selected

        one_file = len(self.paths) == 1
        count = max(len(usual), len(self.x_var) + 1, 2) if one_file else len(self.paths)
        if usual and count != len(usual):
            raise ValueError(f"The model has {len(usual)} variables, but {count} are given.")
        named, usual = [*_for_each("--x-var", self.x_var, count - 1), self.y_var], usual or [None] * count
        stamps = [*_for_each("--x-stamps", self.x_stamps, count - 1), self.y_stamps]
        stamps = [next(filter(None, stamps), None)] * count if one_file else stamps
        if one_file and len({ours or theirs for ours, theirs in zip(named, usual, strict=True)}) < count:
            raise ValueError(
                "One file must hold all the series. Name different variables with --x-var and --y-var."
            )
        inputs, meant = [], []
        for k, (variable, otherwise) in enumerate(zip(named, usual, strict=True)):
            with choosing_with("--x-var" if k < count - 1 else "--y-var"):
                sources = find_sources(self.paths[0 if one_file else k], None, self.anonymous)
                reading = Reading(variable or otherwise, stamps=stamps[k], **self.reading)
                try:
                    array, own = open_selected(sources, reading, self.selection, lenient=True)
                except ValueError:
                    if variable or one_file or not otherwise:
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
        """The `learning_options` as the functions take them. The inputs have been opened."""
        keywords = {
            name: None if name in ("by", "per") and value == "none" else value
            for name, value in options.items()
        }
        keywords |= {
            "dim": list(options["dim"]),
            "detrend": "auto" if options["detrend"] is None else options["detrend"],
        }
        span, x, y = keywords["baseline"], keywords.pop("x_baseline"), keywords.pop("y_baseline")
        if (x or y) and (span or not x or (len(self.paths) > 1 and not y)):
            raise ValueError("Give either --baseline FROM:TO, or --x-baseline and --y-baseline.")
        if span and span.count(":") != 1:
            raise ValueError("--baseline takes FROM:TO, such as 1981:2010.")
        historical = replace(self, paths=[*x, y] if y else x, selection=self.in_space).open() if x else None
        return keywords | {"baseline": span.split(":") if span else historical}


def by_names(inputs: Sequence[xr.DataArray]) -> dict[str, xr.DataArray]:
    """Two are x and y. More go by their variables' names, which are numbered where they are alike."""
    names = ["x", "y"] if len(inputs) == 2 else [str(array.name) for array in inputs]
    return {name + str(k + 1) * (names.count(name) > 1): inputs[k] for k, name in enumerate(names)}


def _for_each(option: str, given: Sequence[str], drivers: int) -> list[str | None]:
    if len(given) not in (0, 1, drivers):
        raise ValueError(
            f"{option} is given {len(given)} times for {drivers} of X. Give it once, or once for each."
        )
    return list(given) if len(given) == drivers else [given[0] if given else None] * drivers


def _places(inputs: list[xr.DataArray], meant: list[dict[Hashable, Hashable]]) -> list[str]:
    """Where the nearest point is, in each input."""
    from dcopula._labels.places import role

    lines = []
    for label, array, own in zip("X" * (len(inputs) - 1) + "Y", inputs, meant, strict=True):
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

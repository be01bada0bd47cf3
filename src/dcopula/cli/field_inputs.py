"""The input of `dcopula field`: a field on a grid, or particles that are deposited on one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

import dcopula as dc
from dcopula.cli.job import opened
from dcopula.cli.options import anonymous_option, missing_option, numbers, together

if TYPE_CHECKING:
    import xarray as xr

_AXES = click.Choice(["x", "y", "z"])
#: The options that only particles take.
FOR_PARTICLES = (
    *("scheme", "kind", "positions", "velocities", "weights", "header", "decimal"),
    *("redshift_space", "velocity_scale", "axis"),
)


def _kinds(text: str) -> list[int] | str:
    parts = [part.strip() for part in text.split(",")]
    return [int(part) for part in parts] if all(part.isdecimal() for part in parts) else text


def _names(text: str) -> list[str] | bool:
    return text.lower() != "none" and [part.strip() for part in text.split(",")]


def _entry(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise click.BadParameter(f"it takes a name and a value, such as redshift=0.5, not {text!r}.")
    if key.endswith("unit"):
        return key, value
    first, *others = numbers(value)
    return key, [first, *others] if others else first


#: The options whose values make a `FieldInput`.
input_options = together(
    click.option("--var", metavar="NAME", help="The variable in FIELD, if it has several."),
    click.option("--box-size", type=float, metavar="L", help="The box's side, where FIELD does not give it."),
    click.option(
        "--cells", type=int, metavar="N", help="FIELD holds particles: deposit them on N cells per axis."
    ),
    click.option(
        "--scheme",
        type=click.Choice(["ngp", "cic", "tsc"]),
        help="For --cells.  [default: cic; ngp with --test]",
    ),
    click.option(
        "--kind", type=_kinds, default="1", metavar="N,N", help="A snapshot's PartTypes, or Group or Subhalo."
    ),
    click.option(
        "--positions", type=_names, metavar="X,Y,Z", help="Their array, or columns by name or from 0."
    ),
    click.option("--velocities", type=_names, metavar="X,Y,Z", help="Likewise."),
    click.option("--weights", type=_names, metavar="NAME|none", help="What to weigh the particles by."),
    click.option(
        "--header",
        type=_entry,
        multiple=True,
        metavar="NAME=VALUE",
        help="What the particles' header lacks, such as length_unit=kpc/h, redshift=0.5 or omega_matter=0.3.",
    ),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="A table's decimal mark, if it is unclear."
    ),
    click.option("--redshift-space", type=_AXES, help="Shift the particles by v / (aH) along this axis."),
    click.option(
        "--velocity-scale", type=float, metavar="F", help="Or shift them by F times their velocities,"
    ),
    click.option("--axis", type=_AXES, default="z", help="along this axis."),
    missing_option,
    anonymous_option,
)


@dataclass(frozen=True)
class FieldInput:
    var: str | None
    box_size: float | None
    cells: int | None
    scheme: str
    kind: list[int] | str
    positions: Any
    velocities: Any
    weights: Any
    header: tuple[tuple[str, Any], ...]
    decimal: str | None
    redshift_space: str | None
    velocity_scale: float | None
    axis: str
    missing: list[float] | None
    anonymous: bool

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> FieldInput:
        """Remove the input's options from those of the command."""
        return cls(**{name: options.pop(name) for name in cls.__dataclass_fields__})

    def field(self, path: str) -> xr.DataArray:
        return self._on_its_grid(path) if self.cells is None else self._deposited(path, self.cells)

    def _on_its_grid(self, path: str) -> xr.DataArray:
        from dcopula._labels.lattice import SUITE

        advice = "Give the grid for them with --cells."
        try:
            values = opened(
                path,
                self.var,
                "--var",
                box_size=self.box_size,
                missing=self.missing,
                anonymous=self.anonymous,
            )
        except ValueError:
            if self.var is None and self._holds_particles(path):
                raise ValueError(f"FIELD holds particles. {advice}") from None
            raise
        shape = [size for dim, size in values.sizes.items() if dim != SUITE]
        if len(shape) == 2 and shape[1] <= 3 < shape[0]:
            raise ValueError(f"{values.name} looks like particles' positions. {advice}")
        return values

    def _holds_particles(self, path: str) -> bool:
        try:
            dc.open_particles(path, anonymous=self.anonymous)
        except (ValueError, OSError):
            return False
        return True

    def _deposited(self, path: str, cells: int) -> xr.DataArray:
        particles = dc.open_particles(
            path,
            kind=self.kind,
            positions=self.positions,
            velocities=self.velocities,
            weights=self.weights,
            header=dict(self.header),
            decimal=self.decimal,
            anonymous=self.anonymous,
        )
        if self.velocity_scale is not None and "velocities" not in particles:
            raise ValueError("--velocity-scale needs velocities, and the particles have none.")
        return dc.fields.deposit(
            particles,
            cells,
            self.box_size,
            scheme=self.scheme,
            redshift_space=self.redshift_space,
            velocities=None if self.velocity_scale is None else particles.velocities * self.velocity_scale,
            axis=self.axis,
        )

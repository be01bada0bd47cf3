"""What a page is made of: sections of notes, tables and pictures."""

import base64
import io
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from dcopula.plot.drawable import NothingToDraw
from dcopula.plot.style import rounded, selection


class Table(NamedTuple):
    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    #: How many columns hold words. The rest hold numbers.
    words: int = 1


class Picture(NamedTuple):
    caption: str
    png: str  # in base 64
    wide: bool


class Section(NamedTuple):
    title: str
    parts: Sequence[str | Table | Picture]


def picture(
    caption: str,
    draw: Callable[..., object],
    *arguments: Any,
    size: tuple[float, float] = (5.6, 4.2),
    wide: bool = False,
) -> Picture | str:
    """What `draw` makes of the `arguments`, or a note on why there is nothing."""
    figure, file = Figure(size), io.BytesIO()
    try:
        draw(*arguments, ax=figure.subplots())
    except NothingToDraw as error:
        return str(error)
    figure.savefig(file, format="png", dpi=140, bbox_inches="tight", metadata={"Software": None})
    return Picture(caption, base64.b64encode(file.getvalue()).decode(), wide)


def place(result: xr.Dataset | xr.DataArray, position: dict[Hashable, int]) -> str:
    """The labels at a position, such as "level = 500"."""
    return selection(xr.Dataset({dim: result[dim].variable[k] for dim, k in position.items()}), position)


def number(value: Any) -> str:
    if np.asarray(value).dtype.kind in "iu":
        return f"{int(value):,}"
    return "missing" if np.isnan(value) else rounded(float(value)).replace("inf", "∞")

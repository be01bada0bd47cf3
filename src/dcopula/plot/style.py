"""What the figures have in common: axes, colours and labels."""

import textwrap
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar

from dcopula._labels.date_forms import is_decoded

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
SKY, PURPLE, YELLOW, GREY = "#56B4E9", "#CC79A7", "#F0E442", "#777777"
SIGNED, UNSIGNED, MISSING = "RdBu_r", "viridis", "#D0D0D0"
#: For return periods: dark where an event is frequent.
RARITY = "YlOrRd_r"
#: For several curves on one figure.
CURVES = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY)

#: By flag: its name, colour and marker.
FLAGS = {-1: ("low", VERMILION, "v"), 1: ("high", BLUE, "^")}

#: For the variables whose `long_name` is too long for an axis, or spells a Greek letter.
_SHORT_NAMES = {
    "spearman": "Spearman's ρ",
    "kendall": "Kendall's τ",
    "tau": "Kendall's τ of the copula",
    "tau_by_month": "Kendall's τ of the copula",
    "theta": "copula parameter θ",
    "return_period": "return period",
    "lmf": "likelihood multiplication factor",
    "ratio": "probability ratio, second / first",
    "contribution": "change in probability",
    "p_value": "p-value",
}


def axes(ax: Axes | None, size: tuple[float, float] = (6.0, 4.0), **subplot: Any) -> Axes:
    """`ax`, or those of a new figure, made with the keywords `subplot`."""
    if ax is None:
        # Only here, so that drawing on given axes starts no window system.
        from matplotlib import pyplot

        return pyplot.subplots(figsize=size, layout="constrained", subplot_kw=subplot)[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    return ax


def plain(text: object) -> str:
    """Text from a user's file, short enough for a label, and with no `$` that could start mathtext."""
    printable = "".join(c if c.isprintable() else " " for c in str(text))
    return textwrap.fill(printable, 45, max_lines=2, placeholder="…").replace("$", r"\$")


def name_of(array: xr.DataArray, default: str = "") -> str:
    return plain(array.attrs.get("long_name") or array.name or default)


def with_units(name: str, array: xr.DataArray) -> str:
    units = str(array.attrs.get("units", ""))
    return name if units in ("", "1") else f"{name} ({plain(units)})"


def rounded(value: float, digits: int = 4) -> str:
    """To so many digits, and under a million without a power of ten: lengths in kpc run to six."""
    return f"{float(f'{value:.{digits}g}'):g}"


def length(value: float, like: xr.DataArray) -> str:
    """With the units of `like`, as "2 Mpc/h"."""
    units = str(like.attrs.get("units", "1"))
    return rounded(value) + f" {plain(units)}" * (units != "1")


def label(array: xr.DataArray, default: str = "") -> str:
    return with_units(_SHORT_NAMES.get(str(array.name)) or name_of(array, default), array)


def selection(given: xr.DataArray | xr.Dataset, names: Iterable[Hashable]) -> str:
    """The values of these scalar coordinates, such as "level = 500"."""
    return ", ".join(f"{name} = {in_words(given[name].values)}" for name in names)


def in_words(label: Any) -> str:
    """One label of a coordinate: a date, a number or a name."""
    value = np.asarray(label)
    item = (value.astype("M8[s]") if value.dtype.kind == "M" else value).item()
    if hasattr(item, "strftime"):
        return item.strftime("%Y-%m-%d %H:%M").removesuffix(" 00:00")
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    return rounded(item, 6) if isinstance(item, float) else str(item)


def bar_axes(ax: Axes) -> Axes:
    """For a colour bar beside `ax` and exactly as high, whatever its aspect."""
    return ax.inset_axes((1.025, 0, 0.03, 1))


def colorbar(ax: Axes, drawn: ScalarMappable, text: str, extend: str = "neither") -> Colorbar:
    return ax.figure.colorbar(drawn, cax=bar_axes(ax), label=text, extend=extend)


def legend_above(ax: Axes, columns: int = 4) -> None:
    """For figures whose data leave no corner free. The left is for the axis's power of ten."""
    ax.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=columns,
        frameon=False,
        fontsize="small",
        borderaxespad=0,
        columnspacing=0.8,
        handlelength=1.6,
        handletextpad=0.4,
    )


def time_axis(array: xr.DataArray | xr.Dataset, dim: Hashable) -> tuple[np.ndarray, str]:
    """Positions along `dim`, and their label. Dates that matplotlib does not know become years."""
    stamps = array[dim]
    if stamps.dtype.kind == "M":
        return stamps.values, "time"
    if is_decoded(stamps):
        day = stamps.dt.dayofyear - 1 + stamps.dt.hour / 24 + stamps.dt.minute / 1440
        return (stamps.dt.year + day / stamps.dt.days_in_year).values, "year"
    return (stamps.values if stamps.dtype.kind in "iuf" else np.arange(stamps.size)), label(stamps)


def broken_at_gaps(steps: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With NaN in each gap, so that a series of winters draws nothing across the summers."""
    order = np.argsort(steps)
    steps, values = steps[order], values[order]
    lengths = np.diff(steps).astype(float)
    gaps = np.flatnonzero(lengths > 1.5 * np.median(lengths)) if len(lengths) else np.array([], int)
    return np.insert(steps, gaps + 1, steps[gaps]), np.insert(values, gaps + 1, np.nan)

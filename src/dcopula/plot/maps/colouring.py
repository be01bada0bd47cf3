"""The colours that suit a variable, and their bar. xarray reads the keywords that change them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, Colormap, ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator

from dcopula.plot import style
from dcopula.plot.drawable import NothingToDraw, classes_of

KEYWORDS = ("cmap", "vmin", "vmax", "norm", "levels", "colors", "robust", "center", "extend")

_SIGNED = ("spearman", "kendall", "tau", "tau_by_month", "contribution", "chi_bar")
PERIODS = ("return_period", "return_years", "return_and", "return_or", "return_kendall")
_FACTORS = ("lmf", "ratio")
#: Periods and factors reach 10¹³ where an event is all but impossible, and would leave the rest one colour.
_WIDEST_PERIODS, _LARGEST_FACTOR = 1e4, 100.0
#: Beyond the end of any scale.
_FAR = 1e30
_FIXED_CLASSES = {
    ("low", "ordinary", "high"): [style.VERMILION, "white", style.BLUE],
    ("no", "yes"): ["white", style.PURPLE],
}
_CLASSES = (style.GREY, style.BLUE, style.SKY, style.ORANGE, style.GREEN, style.PURPLE, style.YELLOW, "black")


@dataclass(frozen=True)
class Scale:
    cmap: Colormap
    norm: Normalize
    label: str
    #: The ends of the bar that have an arrow, for values beyond them.
    extend: str = "neither"
    #: For a variable of codes: the meaning of each, in the order of the colours.
    classes: dict[int, str] = field(default_factory=dict)

    def shown(self, values: np.ndarray) -> np.ndarray:
        """The numbers to hand to matplotlib, which would take infinity, or 0 on a log scale, for missing."""
        if self.classes:
            return np.select([values == code for code in self.classes], range(len(self.classes)), np.nan)
        least = 1 / _FAR if isinstance(self.norm, LogNorm) else -_FAR
        return np.clip(np.asarray(values, float), least, _FAR)

    def add_bar(self, drawn: ScalarMappable, axes: list[Axes], keywords: dict[str, Any]) -> None:
        keywords = {"label": self.label, "extend": self.extend} | keywords
        if len(axes) == 1 and not keywords.keys() & {"cax", "ax", "orientation", "location", "shrink", "pad"}:
            keywords["cax"] = style.bar_axes(axes[0])
        bar = axes[0].figure.colorbar(drawn, ax=keywords.pop("ax", axes), **keywords)
        if keywords.keys() & {"ticks", "format"}:
            return
        if self.classes:
            bar.set_ticks(range(len(self.classes)), labels=list(map(style.plain, self.classes.values())))
        elif isinstance(self.norm, LogNorm):
            is_wide = self.norm.inverse(1) / self.norm.inverse(0) > 300
            bar.locator = LogLocator(subs=(1,) if is_wide else (1, 2, 5))
            bar.formatter = FuncFormatter(lambda value, _: style.rounded(value, 3))
            bar.minorticks_off()
        elif isinstance(self.norm, BoundaryNorm):
            bar.formatter = FuncFormatter(lambda value, _: style.rounded(round(value, 12), 3))


def scale_of(array: xr.DataArray, keywords: dict[str, Any]) -> Scale:
    """For all of `array`, with the user's `KEYWORDS`."""
    values, label = np.asarray(array.values, float), style.label(array)
    if classes := classes_of(array):
        return _class_scale(values, classes, label, keywords.get("cmap", keywords.get("colors")))
    # An end of an interval is coloured like what it bounds.
    name, finite = str(array.name).removesuffix("_low").removesuffix("_high"), values[np.isfinite(values)]
    keywords = {key: value for key, value in keywords.items() if value is not None}
    is_linear = "center" in keywords or keywords.get("vmin", 1) <= 0 or (finite < 0).any()
    if name in (*PERIODS, *_FACTORS) and not is_linear:
        chosen = _logarithmic(finite[finite > 0], name in _FACTORS, keywords)
    else:
        chosen = _linear(finite, name, keywords)
    if "colors" in chosen:
        del chosen["cmap"]
    label += ", up to ∞" * bool(np.isposinf(values).any())
    scale = _read_by_xarray(values, label, chosen)
    if "levels" in keywords and "cmap" not in keywords and chosen.get("cmap") == style.SIGNED:
        return _recentred(scale, chosen.get("center", 1.0))
    return scale


def _recentred(scale: Scale, centre: float) -> Scale:
    """xarray spreads the colours over the levels, which moves the white off the centre of uneven ones."""
    if not isinstance(scale.norm, BoundaryNorm):
        return scale
    levels = scale.norm.boundaries
    steps = np.arange(len(levels) + 1) - 0.5 - np.interp(centre, levels, range(len(levels)))
    under, *colours, over = colormaps[style.SIGNED](0.5 + 0.5 * steps / abs(steps).max())
    cmap = ListedColormap(colours).with_extremes(under=under, over=over)
    return replace(scale, cmap=cmap, norm=BoundaryNorm(levels, len(colours)))


def _class_scale(values: np.ndarray, classes: dict[int, str], label: str, colours: Any) -> Scale:
    """Of the classes that occur, each of which keeps its colour from map to map."""
    if not (usual := _FIXED_CLASSES.get(tuple(classes.values()))):
        own = {code: _CLASSES[k % len(_CLASSES)] for k, code in enumerate(classes)}
        classes = {code: name for code, name in classes.items() if (values == code).any()}
        usual = [own[code] for code in classes]
    if not classes:
        raise NothingToDraw(f"There is nothing to draw: no cell has a {label}. The result's status says why.")
    colours = usual if colours is None else colours
    cmap = ScalarMappable(cmap=ListedColormap(colours) if isinstance(colours, list) else colours).cmap
    classes = {code: name.replace("_", " ") for code, name in classes.items()}
    return Scale(cmap.resampled(len(classes)), Normalize(-0.5, len(classes) - 0.5), label, classes=classes)


def _linear(finite: np.ndarray, name: str, keywords: dict[str, Any]) -> dict[str, Any]:
    least, most = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    is_signed = name in _SIGNED or least < 0 < most or (name == "theta" and least < 0)
    centre = keywords.get("center", 0 if is_signed else False)
    usual: dict[str, Any] = {"cmap": style.UNSIGNED if centre is False else style.SIGNED}
    if "norm" in keywords:
        return usual | keywords
    if least == most == 0:
        usual["vmax"] = 1.0
    # Counts and shares start at 0, but temperatures in kelvins would then all look alike.
    if centre is False and 0 <= least <= most / 2 and not keywords.get("robust"):
        usual["vmin"] = 0.0
    return usual | {"center": centre} | keywords


def _logarithmic(positive: np.ndarray, around_one: bool, keywords: dict[str, Any]) -> dict[str, Any]:
    keywords = {"cmap": style.SIGNED if around_one else style.RARITY} | keywords
    if "norm" in keywords or np.ndim(keywords.get("levels", 0)):
        return keywords
    ends = (2, 98) if keywords.pop("robust", False) else (0, 100)
    least, most = np.percentile(positive, ends) if positive.size else (1.0, 1.0)
    vmin, vmax = keywords.pop("vmin", None), keywords.pop("vmax", None)
    if around_one:
        factor = vmax or (vmin and 1 / vmin) or np.clip(max(most, 1 / least), 1.1, _LARGEST_FACTOR)
        vmin, vmax = vmin or 1 / factor, vmax or factor
    else:
        vmin = vmin or min(least, (vmax or np.inf) / 2)
        vmax = vmax or np.clip(most, 2 * vmin, _WIDEST_PERIODS * vmin)
    if "levels" in keywords:
        return keywords | {"levels": np.geomspace(vmin, vmax, keywords["levels"])}
    return keywords | {"norm": LogNorm(vmin, vmax)}


def _read_by_xarray(values: np.ndarray, label: str, keywords: dict[str, Any]) -> Scale:
    """xarray colours a stand-in with the same percentiles, so that grids, stations and panels share this."""
    finite = values[np.isfinite(values)]
    percentiles = np.percentile(finite, range(101)) if finite.size else np.ones(2)
    stand_in = xr.DataArray([percentiles, np.full_like(percentiles, np.nan)])
    ax = Figure().subplots()
    mesh = stand_in.plot.pcolormesh(ax=ax, add_colorbar=False, **keywords)
    below, above = (values < mesh.norm.vmin).any(), (values > mesh.norm.vmax).any()
    extend = keywords.get("extend", ("neither", "min", "max", "both")[int(below) + 2 * int(above)])
    return Scale(mesh.cmap.with_extremes(bad=(0, 0, 0, 0)), mesh.norm, label, extend)

"""The sections of the page about a sweep, a model or flags."""

from collections.abc import Hashable, Iterator

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.calendars import date_dims
from dcopula._labels.sphere import sphere_of
from dcopula.plot import area_figure, style
from dcopula.plot.drawable import classes_of
from dcopula.plot.maps.layouts import map_dims, thinned
from dcopula.plot.report.cell_parts import MOST_CELLS, map_picture, maps_along, statuses
from dcopula.plot.report.parts import Picture, Section, Table, number, picture, place
from dcopula.plot.season_figure import seasonal_dependence
from dcopula.series.corrections import ON_MASSES, count_corrections, has_masses
from dcopula.series.dependence.year_parts import SEPARATE
from dcopula.series.events.areas import events

_MOST_EVENTS = 10
#: Up to so many flags, a table of every event is small.
_FEW_FLAGS = 10**6
_MAPS = {
    "spearman": "Spearman's ρ of the anomalies.",
    "tau": "Kendall's τ of the fitted copula, which compares between families.",
    "kendall": "Kendall's τ of the anomalies.",
    "family": "The family in each cell.",
    "status": "The status of each cell's fit.",
    "n_low": "The number of steps at which y is improbably low given x.",
    "n_high": "The number of steps at which y is improbably high given x.",
}


def describes(result: xr.Dataset) -> bool:
    """The flags of a single step have no area over time and no events, and get the general page."""
    has_series = "flag" in result and bool(set(_series_dims(result)) & set(result.dims))
    return has_series or {"family", "theta", "status", "n"} <= set(result.data_vars)


def _series_dims(result: xr.Dataset) -> list[Hashable]:
    return [*str(result.attrs.get("dim", "")).split()] or date_dims(result)


def sections(result: xr.Dataset) -> Iterator[Section]:
    if "status" in result:
        yield Section("Cells by status", [*statuses(result), *_flag_counts(result)])
    if done := count_corrections(result):
        yield Section("Corrections", _corrections(done))
    # What `apply` gives has flags, but no fit.
    series_dims = dict.fromkeys(_series_dims(result), 0)
    cells = result.status if "status" in result else result.flag.isel(series_dims, missing_dims="ignore")
    dims, season = map_dims(cells), next((dim for dim in SEPARATE if dim in cells.dims), None)
    first = {dim: 0 for dim in cells.dims if dim not in (*dims, season)}
    notes = []
    if any(result.sizes[dim] > 1 for dim in first):
        notes = [f"This shows only {place(result, first)}. Draw the rest with dc.plot."]
    result = result.isel(first)
    if "order" in result:
        yield Section("The vine", [*notes, *_vine(result, season, bool(dims))])
    elif dims and "status" in result:
        yield Section("Maps", [*notes, *_maps(result, season), *_seasons(result)])
    elif "status" in result:
        yield Section("The fit", [*notes, _fit(result, season), *_seasons(result)])
    if "flag" in result and series_dims.keys() & result.dims:
        # Pooled members have flags of their own, but share a model.
        members: dict[Hashable, int] = dict.fromkeys(str(result.attrs.get("dim", "")).split()[:-1], 0)
        members = {dim: 0 for dim in members if dim in result.dims}
        notes += [f"This shows only {place(result, members)}."] if members else []
        result = result.isel(members)
        notes += _on_extrapolation(result)
        caption = "The share that is flagged at each step: high above the axis, low below it."
        area = picture(caption, area_figure.flagged_area, result, size=(11, 2.8), wide=True)
        yield Section("Flagged area", [*notes, area])
        yield Section("Largest events", [*notes, *_events(result)])


def _flag_counts(result: xr.Dataset) -> list[str]:
    if not {"n_low", "n_high"} <= set(result.data_vars):
        return []
    return [f"{int(result.n_low.sum()):,} steps are flagged low, and {int(result.n_high.sum()):,} high."]


def _corrections(done: dict[str, dict[str, int]]) -> list[str | Table]:
    rows = [
        [subject, words, f"{count:,}"] for subject, counts in done.items() for words, count in counts.items()
    ]
    table = Table(["of", "what was found or done", "cells"], rows, words=2) if rows else "No cell needed any."
    return [table, *[ON_MASSES] * has_masses(done)]


def _on_extrapolation(result: xr.Dataset) -> list[str]:
    if "extrapolated" not in result:
        return []
    share = float(result.extrapolated.where(result.flag.notnull()).mean())
    words = (
        "of the steps, x lies beyond the range that was learnt from. Their flags rest on an extrapolation."
    )
    return [f"In {share:.1%} {words}"] if share > 0 else []


def _maps(result: xr.Dataset, season: str | None) -> Iterator[str | Picture]:
    # Results that older releases stored have no tau.
    strength = "tau" if "tau" in result else "kendall"
    if season in result.dims:
        yield from maps_along(style.label(result[strength]), result[strength], season)
        yield f"The maps below show only {place(result, {season: 0})}."
        result = result.drop_vars(strength).isel({season: 0})
    for name, caption in _MAPS.items():
        if name not in result or (name == "kendall" and strength == "tau"):
            continue
        # A map of one colour says nothing that the tables do not.
        if name not in ("family", "status") or result[name].min() != result[name].max():
            yield map_picture(caption, result[name])


def _seasons(result: xr.Dataset) -> list[Picture | str]:
    if "tau_by_month" not in result or result.attrs.get("per") != "auto":
        return []
    taus = result[["tau", "tau_by_month"]]
    taus = thinned(taus, dims, MOST_CELLS) if (dims := map_dims(result.status)) else taus
    return [picture("The dependence through the year.", seasonal_dependence, taus, size=(5.6, 3.2))]


def _vine(result: xr.Dataset, season: str | None, has_map: bool) -> Iterator[str | Picture | Table]:
    *drivers, response = map(str, result.margin.values)
    yield (
        f"In each cell, {listing(drivers)} stand in a row in the order that fits best, and {response} stands "
        "last. A pair such as 1-3|2 joins the first and the third, given the second."
    )
    if season in result.dims:
        yield f"This shows only {place(result, {season: 0})}."
        result = result.isel({season: 0})
    if not has_map:
        yield f"Here the order is {listing(result.margin.values[result.order.values.astype(int)])}."
        yield _fit(result, "pair")
        return
    nearest = result.order.isel(place=-2).where(result.loglik.notnull()).assign_attrs(result.order.attrs)
    yield map_picture(f"The driver next to {response}.", nearest.assign_attrs(long_name="driver"))
    yield from maps_along("Kendall's τ", result.tau, "pair")


def _fit(result: xr.Dataset, season: str | None) -> Table:
    rows = []
    for name, array in result.data_vars.items():
        if array.dims == (season,) if season in result.dims else not array.dims:
            words = classes_of(array) | ({-1: "none"} if name == "family" else {})
            rows.append([name, *(words.get(value) or number(value) for value in np.ravel(array.values))])
    return Table(["variable", *(result[season].values if season in result.dims else ["value"])], rows)


def _events(result: xr.Dataset) -> list[str | Table]:
    if (sphere := sphere_of(result.flag)) is None:
        return ["Events need a grid of latitudes and longitudes, and this result has none."]
    # Most events are specks, and the table of them all would grow with the result.
    least = max(1.5 * sphere.area.max(), 1e-4 * sphere.area.sum()) if result.flag.size > _FEW_FLAGS else 0
    del sphere  # `events` makes its own, and on a fine grid they are large
    found = events(result, min_area=float(least))
    scope = f" of at least {least:,.0f} km²" if least else ""
    if found.empty:
        return [f"There are no events{scope}."]
    rows = [
        [
            "low" if event.sign < 0 else "high",
            *map(style.in_words, (event.start, event.end, event.peak)),
            f"{event.peak_area:,.0f}",
            f"{event.lat:.1f}",
            f"{event.lon:.1f}",
        ]
        for event in found.head(_MOST_EVENTS).itertuples()
    ]
    return [
        f"An event is a region of one sign, joined in space and time. There are {len(found):,}{scope}.",
        Table(["sign", "start", "end", "peak", "peak area (km²)", "latitude", "longitude"], rows, words=4),
    ]

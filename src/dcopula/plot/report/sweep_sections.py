"""The sections of the page about a sweep, a model or flags."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.calendars import date_dims
from dcopula._labels.sphere import sphere_of
from dcopula.plot import area_figure, maps
from dcopula.plot.report.parts import Picture, Section, Table, number, picture, place
from dcopula.series.corrections import ON_MASSES, count_corrections, has_masses
from dcopula.series.dependence.kernels.selection import Status
from dcopula.series.dependence.year_parts import SEPARATE
from dcopula.series.events.areas import events
from dcopula.series.series_variables import ON_MARKS

TITLE = "Climate sweep"

_MOST_EVENTS = 10
_MOST_SEASONS = 12
#: A map on the page has fewer pixels than this, and drawing takes over 100 bytes a cell.
_MOST_CELLS = 300_000
#: Up to so many flags, a table of every event is small.
_FEW_FLAGS = 10**6
_MAPS = {
    "spearman": "Spearman's ρ of the anomalies.",
    "theta": "The copula's parameter θ. It compares only between cells of one family.",
    "family": "The family in each cell.",
    "status": "The status of each cell's fit.",
    "n_low": "The number of steps at which y is improbably low given x.",
    "n_high": "The number of steps at which y is improbably high given x.",
}


def describes(result: xr.Dataset) -> bool:
    return {"family", "theta", "status", "n"} <= set(result.data_vars) or "flag" in result


def sections(result: xr.Dataset) -> Iterator[Section]:
    if "status" in result:
        yield Section("Cells by status", _statuses(result))
    if done := count_corrections(result):
        yield Section("Corrections", _corrections(done))
    # What `apply` gives has flags, but no fit.
    series_dims = dict.fromkeys(str(result.attrs.get("dim", "")).split() or date_dims(result), 0)
    cells = result.status if "status" in result else result.flag.isel(series_dims, missing_dims="ignore")
    dims, season = maps.map_dims(cells), next((dim for dim in SEPARATE if dim in cells.dims), None)
    first = {dim: 0 for dim in cells.dims if dim not in (*dims, season)}
    notes = []
    if any(result.sizes[dim] > 1 for dim in first):
        notes = [f"This shows only {place(result, first)}. Draw the rest with dc.plot."]
    result = result.isel(first)
    if "order" in result:
        yield Section("The vine", [*notes, *_vine(result, season, bool(dims))])
    elif dims and "status" in result:
        yield Section("Maps", [*notes, *_maps(result, season)])
    elif "status" in result:
        yield Section("The fit", [*notes, _fit(result, season)])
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


def _statuses(result: xr.Dataset) -> list[str | Table]:
    totals = {status.name.lower(): (result.status == status).sum() for status in Status}
    totals |= {name: result[name].sum() for name in ("n_low", "n_high") if name in result}
    counts, cells = xr.Dataset(totals).compute(), result.status.size
    found = {status.name.lower(): int(counts[status.name.lower()]) for status in Status}
    rows = [[name, f"{count:,}", f"{count / cells:.1%}"] for name, count in found.items() if count]
    parts: list[str | Table] = [
        Table(["status", "fits" if result.attrs.get("per") in SEPARATE else "cells", "share"], rows)
    ]
    parts += [ON_MARKS] * bool(found["undeclared_missing"])
    if "n_low" in counts and "n_high" in counts:
        parts.append(f"{int(counts.n_low):,} steps are flagged low, and {int(counts.n_high):,} high.")
    return parts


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
    if season in result.dims:
        # On one scale, so that the seasons compare.
        shown = result.get("spearman", result.kendall)
        limit = float(abs(shown).max().fillna(1)) or 1.0
        for k in range(min(result.sizes[season], _MOST_SEASONS)):
            caption = f"{shown.attrs.get('long_name', shown.name)}, {place(result, {season: k})}."
            yield picture(caption, _map, shown.isel({season: k}), limit)
        yield f"The maps below show only {place(result, {season: 0})}."
        result = result.drop_vars(str(shown.name)).isel({season: 0})
    for name, caption in _MAPS.items():
        # A map of one colour says nothing that the tables do not.
        if name in result and (name not in ("family", "status") or result[name].min() != result[name].max()):
            yield picture(caption, _map, result[name])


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
    yield picture(f"The driver next to {response}.", _map, nearest.assign_attrs(long_name="driver"))
    for pair in result.pair.values:
        yield picture(f"Kendall's τ of the pair {pair}.", _map, result.tau.sel(pair=pair), 1.0)


def _map(array: xr.DataArray, limit: float | None = None, **keywords: Any) -> None:
    scale: dict[str, Any] = {"vmin": -limit, "vmax": limit} if limit else {}
    maps.map(maps.thinned(array, maps.map_dims(array), _MOST_CELLS), **(scale | keywords))


def _fit(result: xr.Dataset, season: str | None) -> Table:
    rows = []
    for name, array in result.data_vars.items():
        if array.dims == (season,) if season in result.dims else not array.dims:
            codes, meanings = (array.attrs.get(key, "") for key in ("flag_values", "flag_meanings"))
            words = dict(zip(np.ravel(codes), meanings.split(), strict=False))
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
            *map(_stamp, (event.start, event.end, event.peak)),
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


def _stamp(step: object) -> str:
    if hasattr(step, "strftime"):
        return step.strftime("%Y-%m-%d %H:%M").removesuffix(" 00:00")
    return str(step)

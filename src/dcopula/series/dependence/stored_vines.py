"""A vine as the variables of a model: their declarations, and finding them in one again."""

import json
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from dcopula._labels.declaration import Declaration
from dcopula.series.dependence.kernels.selection import Fitting
from dcopula.series.dependence.kernels.vine_search import TOTALS
from dcopula.series.dependence.kernels.vines import pair_paths
from dcopula.series.dependence.keywords import fit_variables
from dcopula.series.dependence.year_parts import Parts
from dcopula.series.series_variables import SERIES

_OF_THE_WHOLE = (*TOTALS, "n", "status")


def declarations(fitting: Fitting, parts: Parts, names: Sequence[str]) -> dict[str, Declaration]:
    """Those of a vine of the variables with these `names`."""
    own = fit_variables(fitting, ["swapped", *["tau_by_month", "tau_waves"] * (parts.per == "auto")])
    own = {
        name: each if name in _OF_THE_WHOLE else replace(each, dims=("pair", *each.dims))
        for name, each in own.items()
    }
    # CF allows no spaces in the meaning of a flag.
    flags = {k: "_".join(name.split()) or str(k) for k, name in enumerate(names)}
    own["order"] = replace(SERIES["order"], flags=flags)
    return parts.declarations(own) | {"corrections": SERIES["corrections"]}


def coordinates(size: int) -> dict[str, xr.Variable]:
    """A pair is called by the places of its two variables, and after a bar by those that it is given."""
    labels = [
        f"{first + 1}-{last + 1}" + "|" * bool(between) + ",".join(str(place + 1) for place in between)
        for first, *between, last in pair_paths(size)
    ]
    return {
        "pair": xr.Variable("pair", np.array(labels), {"long_name": "places that a copula joins"}),
        "place": xr.Variable("place", np.arange(1, size + 1), {"long_name": "place in the vine"}),
    }


def is_vine(model: xr.Dataset) -> bool:
    return model.sizes.get("margin", 2) > 2 or {"order", "swapped"} <= set(model.data_vars)


def own_dims(
    model: xr.Dataset, of_pair: dict[str, list[Hashable]], per: list[Hashable]
) -> dict[str, list[Hashable]]:
    """From those that a model of one pair would have, whose separate fits lie along `per`."""
    if (size := model.sizes.get("margin", 0)) < 3:
        raise ValueError("The model's vine is not whole: nothing may be selected along margin.")
    for name, dim in (("swapped", "pair"), ("order", "place")):
        whole = coordinates(size)[dim].values
        if name not in model or dim not in model[name].dims or not np.array_equal(model[dim], whole):
            raise ValueError(
                f"The model's vine is not whole: it needs {name}, and nothing may be selected along {dim}."
            )
    by_pair = {name: [*per, "pair", *dims[len(per) :]] for name, dims in (of_pair | {"swapped": per}).items()}
    return by_pair | {"n": per, "order": [*per, "place"]}


def with_drivers_as(model: xr.Dataset, names: Sequence[str]) -> xr.Dataset:
    """The same vine with its variables listed as `names`, if those are just its own in another order."""
    own = [str(name) for name in model.margin.values] if is_vine(model) and "margin" in model.dims else []
    if own == list(names) or sorted(own) != sorted(names) or own[-1] != names[-1]:
        return model
    taken, moved = [own.index(name) for name in names], np.array([names.index(name) for name in own], np.int8)
    training = json.loads(model.attrs["training"])
    training["variables"] = [training["variables"][k] for k in taken]
    distributions = [json.loads(model.attrs["distributions"])[k] for k in taken]
    orders = {
        name: sum(new * (model[name] == old) for old, new in enumerate(moved))
        for name in model.data_vars
        if str(name).endswith("order")
    }
    attrs = {"training": json.dumps(training), "distributions": json.dumps(distributions)}
    return model.assign(orders).isel(margin=taken).assign_attrs(attrs)

"""Margins as the variables of a model: their declarations, and finding them in one again."""

import json
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from dcopula._labels.declaration import Declaration
from dcopula.series.margins.kernels.distributions import is_named
from dcopula.series.margins.kernels.margin import (
    ALWAYS,
    OF_DISTRIBUTION,
    OF_ONE_SEASON,
    OF_THRESHOLDS,
    OF_TREND,
    PREFIX,
    Choices,
    TrendOf,
)
from dcopula.series.margins.kernels.quantile_table import KNOTS
from dcopula.series.margins.kernels.trend_search import DEGREE
from dcopula.series.margins.margin_keywords import Plan, choices_of
from dcopula.series.margins.training_record import Training

# The meaning of each, and its dimensions beside `margin`. Values are in each series' own units.
_MEANINGS: dict[str, tuple[str, ...]] = {
    "noise": ("level up to which a value counts as 0",),
    "floor": ("value of the mass at the low end", "knot"),
    "floor_share": ("share of the steps at the floor", "knot"),
    "ceiling": ("value of the mass at the high end", "knot"),
    "ceiling_share": ("share of the steps at the ceiling", "knot"),
    "total": ("number of values in a season that has a mass", "knot"),
    "bottom": ("0 if no value was negative, and otherwise minus infinity",),
    "top": ("greatest value, beyond which the roots go on straight",),
    "least": ("least value",),
    "resolution": ("step that the values are rounded to, or 0 if it is too fine to matter",),
    "roots": ("number of square roots taken",),
    "mean": ("seasonal mean after the roots", "knot"),
    "spread": ("seasonal standard deviation after the roots", "knot"),
    "size": ("effective number of values behind the mean and the spread", "knot"),
    "trend": ("what the trend was fitted to",),
    "polynomial": ("coefficients of the trend in scaled time", "power", "knot"),
    "scatter": ("spread around the trend", "knot"),
    "stretch": ("relative change of the spread in scaled time",),
    "span": ("first and last scaled time of the trend", "edge"),
    "table": ("quantiles of the anomalies", "node"),
    "unrounded_table": ("the same, with each rounded value spread evenly over its step", "node"),
    "table_size": ("number of values behind the table",),
    "parameters": ("location, scale and shape of the fitted distribution", "parameter"),
    "tied": ("the table stands in for the distribution",),
}
# The lengths of the dimensions that are the same in every model.
_SIZES = {"power": DEGREE + 1, "edge": 2, "node": KNOTS, "parameter": 3}
_FLAGS = {"trend": {int(kind): kind.name.lower() for kind in TrendOf}}


def declarations(choices: Sequence[Choices]) -> dict[str, Declaration]:
    """The variables that margins with these choices need."""
    kept = ALWAYS | OF_THRESHOLDS | (OF_TREND if any(own.detrend for own in choices) else {})
    kept |= OF_DISTRIBUTION if any(is_named(own.margin) for own in choices) else {}
    kept |= OF_ONE_SEASON if all(own.plain for own in choices) else {}
    return {
        PREFIX + name: Declaration(meaning, kept[name], dims=("margin", *dims), flags=_FLAGS.get(name, {}))
        for name, (meaning, *dims) in _MEANINGS.items()
        if name in kept
    }


def coordinates(plan: Plan) -> dict[str, xr.Variable]:
    labels = {
        "margin": (np.array([each.name for each in plan.training.variables]), "variable"),
        "knot": (plan.knots, "time of year at which the margins are kept"),
        "power": (np.arange(DEGREE + 1), "power of the scaled time"),
        "edge": (np.array(["first", "last"]), "end of the record"),
        "node": (np.linspace(-1.0, 1.0, KNOTS), "normal score as a share of the largest"),
        "parameter": (np.array(["location", "scale", "shape"]), "parameter of a distribution"),
    }
    return {
        dim: xr.Variable(dim, values, {"long_name": meaning}) for dim, (values, meaning) in labels.items()
    }


def record(plan: Plan) -> dict[str, str]:
    """The attributes that a model needs beside the variables, as JSON."""
    described = [_described(own.margin) for own in plan.method.choices]
    return {"training": plan.training.to_json(), "distributions": json.dumps(described)}


def training_of(model: xr.Dataset) -> Training:
    if not any(PREFIX + name in model for name in ALWAYS):
        raise ValueError(
            "The model has no margins, so it cannot judge values in their own units: fit and sweep keep only "
            "the copula. Make one with dc.train, or use flag_anomalies on pairs."
        )
    if lost := [name for name in ("training", "distributions", "detrend") if name not in model.attrs]:
        raise ValueError(
            f"The model has lost its attribute {lost[0]}. Use it as dc.train gave it, or as it was written."
        )
    return Training.from_json(model.attrs["training"])


def detrend_of(model: xr.Dataset) -> bool | str:
    return "auto" if model.attrs["detrend"] == "auto" else bool(model.attrs["detrend"])


def choices_in(model: xr.Dataset, inputs: Sequence[xr.DataArray] = ()) -> tuple[Choices, ...]:
    """For judging any `inputs`."""
    calendar = training_of(model).calendar
    return choices_of(
        [_margin(each) for each in json.loads(model.attrs["distributions"])],
        detrend_of(model),
        calendar,
        inputs,
    )


def own_dims(model: xr.Dataset) -> dict[str, list[Hashable]]:
    """The variables of a model's margins, each with its own dimensions, after checking that all are whole."""
    needed = {
        name: own
        for name, own in declarations(choices_in(model)).items()
        if name.removeprefix(PREFIX) not in OF_THRESHOLDS | OF_ONE_SEASON or name in model
    }
    for name, own in needed.items():
        if name not in model or not set(own.dims) <= set(model[name].dims):
            raise ValueError(
                f"The model's margins are not whole: they need {name} along {', '.join(own.dims)}."
            )
    if [str(name) for name in model.margin.values] != [each.name for each in training_of(model).variables]:
        raise ValueError("The model's margins are not whole: nothing may be selected along margin.")
    if cut := [dim for dim, size in _SIZES.items() if model.sizes.get(dim, size) != size]:
        raise ValueError(f"The model's margins are not whole: nothing may be selected along {cut[0]}.")
    return {name: list(own.dims) for name, own in needed.items()}


def _described(margin: Any) -> Any:
    if isinstance(margin, str):
        return margin
    from scipy import stats  # slow to import

    name = margin.dist.name
    if type(margin.dist) is not type(getattr(stats, name, stats)):
        raise ValueError(
            f'A model can keep only the distributions of scipy.stats, and margins has {name}. Use "auto".'
        )
    keywords = {key: float(value) for key, value in margin.kwds.items()}
    return {"name": name, "arguments": list(map(float, margin.args)), "keywords": keywords}


def _margin(described: Any) -> Any:
    if isinstance(described, str):
        return described
    from scipy import stats

    # A stored name must not reach anything in SciPy but a distribution.
    if not isinstance(
        found := getattr(stats, described["name"], None), stats.rv_continuous | stats.rv_discrete
    ):
        raise ValueError(
            f"The model has the margin {described['name']}, which is no distribution of scipy.stats."
        )
    return found(*described["arguments"], **described["keywords"])

"""Every public function that computes, called one typical way. All listed here is held to the rules."""

from typing import NamedTuple

import numpy as np
import xarray as xr

import dcopula as dc
from tests.generated import climate, field


class Entry(NamedTuple):
    call: object
    #: "x" for one series, "xy" for two, "field" for a field; "dated xy" needs just these dates and this grid.
    takes: str
    #: Keywords that are wrong, each of which the error must name.
    wrong: dict
    #: Parameters that the result must record.
    records: tuple = ("dim",)

    def inputs(self):
        if self.takes == "field":
            return [field()]
        x, y = climate(steps=96, lats=3, lons=4)
        return [x] if self.takes == "x" else [x, y]


def _model(x, y):
    return dc.fit(dc.pseudo_observations(x, y))


def _flag(x, y, **keywords):
    pairs = dc.pseudo_observations(x, y)
    return dc.flag_anomalies(dc.fit(pairs), pairs, **keywords)


def _own_statistic(a, b):
    return {"largest": np.fmax.reduce(a * b, axis=1), "difference": a - b}


def _trained(x, y):
    return dc.train(x, y, family=["frank", "gumbel"])


def _predict(x, y, **keywords):
    model = _trained(x, y)
    dropped = {name: value for name, value in model.attrs.items() if name.endswith("dropped")}
    return dc.predict(model, dc.align(x, y)[0], **keywords).assign_attrs(dropped)


def _replicated(x, y):
    return dc.train(x, y, family="frank", replicates=3)


EVENT = {"x": dc.above(quantile=0.7), "y": dc.below(21)}


def _compare(x, y, **keywords):
    first = dc.train(x, y, family="frank", detrend=False, per=None)
    second = first.assign(margin_mean=first.margin_mean + 0.5, theta=first.theta / 2)
    steps = {name: value for name, value in first.attrs.items() if name.endswith(("dropped", "common_span"))}
    return dc.compare(first, second, **{"event": EVENT} | keywords).assign_attrs(steps)


def _of_three(x, y):
    """A vine, and its variables. The third is made of the two."""
    x, y = dc.align(x, y)
    named = {"x": x, "z": dc.gaussianize(x * y), "y": y}
    steps = {name: value for name, value in x.attrs.items() if name.endswith(("dropped", "common_span"))}
    return dc.train(named, family=["frank", "gumbel"]).assign_attrs(steps), named, steps


def _apply_three(x, y):
    model, named, steps = _of_three(x, y)
    chance = dc.probability(model, EVENT | {"z": dc.above(0)}, months=1).probability
    return dc.apply(model, named).assign(probability=chance).assign_attrs(steps)


def _goodness(x, y, **keywords):
    pairs = dc.pseudo_observations(x, y)
    return dc.goodness_test(dc.fit(pairs, family="frank"), pairs, **{"replicates": 9} | keywords)


def _with_ties(given):
    is_field = isinstance(given, xr.DataArray) and given.dtype.kind == "f"
    return given.copy(deep=False, data=given.data.round()) if is_field else given


DIM = {"dim": "depth"}
SEASONS = DIM | {"by": "week", "baseline": ("1961", "1990"), "detrend": "linear"}
FITTING = DIM | {
    "family": "franck",
    "method": "bayes",
    "min_samples": 1,
    "criterion": "r2",
    "goodness": 3,
    "per": "week",
}
FLAGGING = {"alpha": 0.5, "rule": "both"}
ASKING = {"event": {"z": dc.above(1)}, "months": [0], "interval": 90}
MARGINS = {"margins": ("norm", "cauchy")}
SPACE = {"dims": ["x", "depth"]}

CATALOGUE = {
    "apply[vine]": Entry(_apply_three, "dated xy", {}),
    "standardize": Entry(dc.standardize, "x", SEASONS, ("dim", "by")),
    "rank": Entry(dc.rank, "x", DIM),
    "rank[whole]": Entry(lambda x, dim=...: dc.rank(x, dim), "x", DIM),
    "to_uniform": Entry(dc.to_uniform, "x", DIM),
    "to_uniform[pooled]": Entry(lambda x, dim=("lon", "time"): dc.to_uniform(x, dim), "x", DIM),
    "gaussianize": Entry(dc.gaussianize, "x", DIM),
    "gaussianize[whole]": Entry(lambda x, dim=...: dc.gaussianize(x, dim), "x", DIM),
    "spearman": Entry(dc.spearman, "xy", DIM),
    "kendall": Entry(dc.kendall, "xy", DIM),
    "pseudo_observations": Entry(dc.pseudo_observations, "xy", SEASONS | MARGINS, ("dim", "by", "margins")),
    "fit[diagnostics]": Entry(
        lambda x, y: dc.fit(x, y, family=["gumbel", "student"], goodness=True), "xy", {}
    ),
    "empirical_copula": Entry(
        lambda x, y, **k: dc.empirical_copula(dc.pseudo_observations(x, y), **k),
        "xy",
        DIM | {"bins": 0},
        ("bins",),
    ),
    "quantile_regression": Entry(
        dc.quantile_regression,
        "xy",
        FITTING | MARGINS | {"quantiles": [5, 95], "at": [np.nan]},
        ("margins", "family"),
    ),
    "quantile_regression[at]": Entry(
        lambda x, y: dc.quantile_regression(
            x, y, at=[-280, 20, 280], margins=("norm", "ranks"), family="joe"
        ),
        "xy",
        {},
    ),
    "fit": Entry(dc.fit, "xy", FITTING, ("dim", "family", "method", "min_samples")),
    "fit[pairs]": Entry(
        lambda x, y, **k: dc.fit(dc.pseudo_observations(x, y), **k), "xy", FITTING, ("by", "method")
    ),
    "conditional_quantile": Entry(
        lambda x, y, u=0.9, q=(0.05, 0.5): dc.conditional_quantile(_model(x, y), u, q),
        "xy",
        {"u": 1.5, "q": -0.1},
        ("u", "family"),
    ),
    "flag_anomalies": Entry(_flag, "xy", FLAGGING, ("alpha", "rule", "family")),
    "sweep": Entry(
        lambda x, y, **k: dc.sweep(x, y, **{"probability": True} | k),
        "xy",
        SEASONS | FITTING | FLAGGING | {"probability": "yes"},
        ("dim", "by", "family", "method", "alpha", "rule", "common_span"),
    ),
    "sweep[seasonal]": Entry(
        lambda x, y: dc.sweep(x, y, baseline=("1992", "1997"), detrend=True, per="season", min_samples=10),
        "dated xy",
        {},
        ("baseline", "detrend", "per"),
    ),
    "sweep[historical]": Entry(
        lambda x, y: dc.sweep(
            x,
            y,
            baseline=[a.chunk(50) if getattr(x, "chunks", None) else a for a in climate(130, 3, 4, seed=1)],
        ),
        "dated xy",
        {},
        ("baseline",),
    ),
    "train": Entry(
        lambda x, y, **k: dc.train(x, y, **k),
        "xy",
        SEASONS | FITTING | MARGINS | {"replicates": 1, "seed": -1},
        ("dim", "by", "detrend", "margins", "per", "training"),
    ),
    "apply": Entry(
        lambda x, y, **k: dc.apply(_trained(x, y), x, y, **k),
        "xy",
        FLAGGING,
        ("dim", "alpha", "rule", "model_span"),
    ),
    "predict": Entry(_predict, "xy", {"quantiles": [5, 95]}, ("dim", "family", "model_span")),
    "probability": Entry(
        lambda x, y, **k: dc.probability(_replicated(x, y), **{"event": EVENT, "interval": 0.5} | k),
        "xy",
        ASKING | {"year": 1890, "given": {"x": 280}},
        ("event", "interval", "months", "model_span"),
    ),
    "compare": Entry(_compare, "xy", ASKING, ("event", "first_span", "second_span")),
    "sample": Entry(
        lambda x, y, n=7, **k: dc.sample(dc.train(x, y, family="frank", detrend=False, per=None), n, **k),
        "xy",
        {"n": 0, "month": 13, "seed": 0.5, "year": 1890},
        ("seed", "months", "model_span"),
    ),
    "goodness_test": Entry(_goodness, "xy", {"replicates": 0, "seed": -1}, ("replicates", "seed", "family")),
    "significance": Entry(dc.significance, "xy", SEASONS | {"fdr": 5}, ("fdr", "detrend")),
    "compound": Entry(
        lambda x, y, **k: dc.compound(_model(x, y), **{"u": 0.9, "v": [0.1, 0.2], "corner": "high-low"} | k),
        "xy",
        {"u": 90, "v": 0, "corner": "hot-dry"},
        ("u", "corner"),
    ),
    "joint_index": Entry(
        lambda x, y, **k: dc.joint_index(_model(x, y), dc.pseudo_observations(x, y), **k),
        "xy",
        {"corner": "low", "scale": "spi"},
        ("corner", "scale"),
    ),
    "flagged_area": Entry(lambda x, y: dc.flagged_area(dc.sweep(x, y)), "dated xy", {}, ("weights", "alpha")),
    "runs": Entry(
        lambda x, y, **k: dc.runs(x, **{"above": 283, "end": 280, "partner": y, "window": 2} | k),
        "xy",
        DIM | {"above": np.inf, "below": 270, "end": 290, "min_duration": 0, "window": -1},
        ("dim", "above", "end", "min_duration", "window"),
    ),
    "runs[alone]": Entry(lambda x, **k: dc.runs(x, below=275, **k), "x", DIM, ("dim", "below")),
    "map_cells": Entry(
        lambda x, y, **k: dc.map_cells(
            _own_statistic, x, y, **{"per_cell": "largest", "per_step": ["difference"]} | k
        ),
        "xy",
        DIM | {"per_cell": ["difference"], "per_step": [3]},
        ("dim", "function", "inputs"),
    ),
    "fields.smooth": Entry(
        lambda f, radius=1.1, **k: dc.fields.smooth(f, radius, **k),
        "field",
        SPACE | {"radius": -1, "window": "box"},
        ("smoothing_radius", "smoothing_window"),
    ),
    "fields.pair_copula": Entry(
        lambda f, separations=(0.5, 2), **k: dc.fields.pair_copula(f, separations, **{"bins": 7} | k),
        "field",
        SPACE | {"separations": [40], "bins": 1, "directions": "some", "pairs": 2.5},
        ("bins", "directions"),
    ),
    "fields.pair_copula[drawn]": Entry(
        lambda f, **k: dc.fields.pair_copula(f, [1], bins=5, pairs=500, **k),
        "field",
        {"seed": -1},
        ("pairs", "seed"),
    ),
    "fields.pair_copula[cross]": Entry(
        lambda f, **k: dc.fields.pair_copula(
            f, [0, 1], **{"bins": 4, "other": field(seed=1), "jackknife": 2} | k
        ),
        "field",
        {"jackknife": 1, "other": np.ones((3, 3, 3))},
        ("jackknife",),
    ),
    "fields.pair_copula[masked]": Entry(
        lambda f, periodic=False: dc.fields.pair_copula(
            dc.fields.smooth(f, 0.7, periodic=periodic), [1], periodic=periodic
        ),
        "field",
        {"periodic": "no"},
        ("periodic",),
    ),
    "fields.triplet_copula": Entry(
        lambda f, sides=(1, 1, 1.5), **k: dc.fields.triplet_copula(
            f, sides, **{"bins": 3, "jackknife": 2} | k
        ),
        "field",
        SPACE | {"sides": (0.5, 0.5, 2), "bins": 500, "orientations": 0},
        ("sides", "bins"),
    ),
    "fields.minkowski": Entry(
        lambda f, fractions=(0.2, 0.7), **k: dc.fields.minkowski(f, fractions, **{"jackknife": 2} | k),
        "field",
        SPACE | {"fractions": [50], "jackknife": 99},
        ("jackknife",),
    ),
    "fields.rank_correlation": Entry(
        lambda f, max_separation=2, **k: dc.fields.rank_correlation(f, max_separation, **k),
        "field",
        SPACE | {"max_separation": 9},
        ("max_separation",),
    ),
    "fields.power_spectrum": Entry(
        lambda f, **k: dc.fields.power_spectrum(f, **{"other": field(seed=1)} | k),
        "field",
        SPACE | {"other": np.ones((3, 3, 3))},
        ("box_size",),
    ),
    "fields.gaussianity": Entry(
        lambda f, separations=1, **k: dc.fields.gaussianity(f, separations, **{"surrogates": 8} | k),
        "field",
        SPACE | {"separations": [40], "surrogates": 6, "counts": "yes", "smooth": 0.1, "seed": -1},
        ("surrogates", "counts", "seed"),
    ),
    "fields.mock": Entry(dc.fields.mock, "field", SPACE | {"seed": -1, "match": "yes"}, ("seed", "match")),
    "gaussianize[random]": Entry(
        lambda f, **k: dc.gaussianize(_with_ties(f), ..., **{"ties": "random"} | k),
        "field",
        {"ties": "first", "seed": -1},
        ("ties", "seed"),
    ),
    "fields.one_point": Entry(dc.fields.one_point, "field", SPACE | {"bins": [3, 1]}, ("bins",)),
}

#: Public names that do not turn labelled arrays into others.
NOT_STATISTICS = {
    "fields.deposit",
    "fields.generate",
    "open_particles",
    "above",
    "align",
    "below",
    "events",
    "examples",
    "families",
    "fields",
    "open",
    "options",
    "plot",
    "write",
}


def variables(result):
    """The data variables of a Dataset, or a DataArray alone."""
    return list(result.data_vars.values()) if isinstance(result, xr.Dataset) else [result]


def random_chunks(array, rng):
    """The array in uneven chunks."""
    cuts = {dim: np.unique([0, n, *rng.integers(1, n, rng.integers(0, 4))]) for dim, n in array.sizes.items()}
    return array.chunk({dim: tuple(np.diff(edges).tolist()) for dim, edges in cuts.items()})

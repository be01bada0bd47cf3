"""Uses a trained model on other steps."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import Series, listing, probability_levels
from dcopula._labels.calendars import Timeline, date_dims, scalar_dates
from dcopula._labels.matching import match_all, naming_inputs
from dcopula._labels.results import only
from dcopula._labels.series_arguments import as_series
from dcopula._labels.steps import span_record
from dcopula.series.cellwise import each_cell
from dcopula.series.dependence.keywords import checked_flagging
from dcopula.series.kernels.pairs import Extrapolation, Pairs
from dcopula.series.margins import stored_margins
from dcopula.series.margins.training_record import Training
from dcopula.series.model.checking import Model, ModelLike, checked_model, open_model
from dcopula.series.model.kernels import model_batches
from dcopula.series.model.training import by_name, require_no_third


def apply(
    model: ModelLike,
    x: Series | Mapping[str, Series] | xr.Dataset,
    y: Series | None = None,
    alpha: float = 0.05,
    rule: str = "opposite",
) -> xr.Dataset:
    """Flag the steps at which the response is improbable given the drivers, under a trained model.

    Each step is judged on its own, so one map gets the flags that it would get among many.

    Parameters
    ----------
    model
        As `train` gives it, or the path that it was written to.
    x, y
        The driver and the response, at any steps of the model's frequency, on its grid and in its units. Or
        give as `x` a mapping or a Dataset that has them under the model's names, as a model of three or four
        variables needs.
    alpha, rule
        As for `flag_anomalies`. With several drivers, "opposite" flags a low response only where they put its
        median above the usual one, and a high one only where below.

    Returns
    -------
    xarray.Dataset
        `flag`; `p`, the probability of a response this low given the drivers; `extrapolated`, where a driver
        lies beyond the range trained on; and with two variables the pairs, as from `pseudo_observations`.

    Examples
    --------
    >>> dc.write(dc.train(x[:300], y[:300]), "model.zarr")
    >>> latest = dc.apply("model.zarr", x[300:], y[300:])
    >>> latest.attrs["common_span"], latest.attrs["model_span"]
    ('2016-01 to 2020-12', '1991-01 to 2015-12')
    """
    require_no_third(alpha, "apply")
    flagging, flag_record = checked_flagging(alpha, rule, probability=True)
    stored = open_model(model)
    training = stored_margins.training_of(stored)
    size = len(training.variables)
    if y is None and not isinstance(x, Mapping):
        all_of = "both" if size == 2 else "all"
        raise TypeError(
            f"apply needs {all_of} of the model's variables, {training.describe_variables()}, "
            "but got one series."
        )
    if size > 2 and rule == "quadrant":
        raise ValueError('rule="quadrant" is for a single driver. With several, choose "opposite" or "band".')
    new = _NewSteps.of(stored, training, _chosen(by_name(x, y) or [x, y], training, size))
    flagging = replace(flagging, season_size=training.season_size)
    kernel = partial(model_batches.apply, use=new.use, flagging=flagging)
    outputs = ["flag", "p", *(Pairs._fields + Extrapolation._fields if size == 2 else ["extrapolated"])]
    of_pairs = {name: stored.attrs[name] for name in ("by", "detrend", "margins")}
    record = new.record | of_pairs | {"season_size": training.season_size} | flag_record
    return new.as_given(
        each_cell("apply", kernel, new.arrays, new.model.dims, outputs, record, tables=new.model.tables)
    )


def predict(
    model: ModelLike,
    drivers: Series | Mapping[str, Series] | xr.Dataset,
    quantiles: ArrayLike = (0.05, 0.5, 0.95),
) -> xr.DataArray:
    """The quantiles of the response in its own units, given the drivers at each of their steps.

    They follow the seasons and the trend of the model's margins, and never cross.

    Parameters
    ----------
    model
        As `train` gives it, or the path that it was written to.
    drivers
        The driver's values, as for `apply`, or a mapping or a Dataset of the drivers under their names.
    quantiles
        They become the dimension `quantile`.

    Returns
    -------
    xarray.DataArray
        Where the driver lies beyond the range trained on, they are extrapolated as in `apply`.

    Examples
    --------
    >>> low, high = dc.predict(dc.train(x[:240], y[:240]), x[240:], [0.05, 0.95]).transpose("quantile", ...)
    >>> round(float(((low < y[240:]) & (y[240:] < high)).mean()), 1)
    0.9
    """
    levels, stored = probability_levels("quantiles", quantiles), open_model(model)
    training = stored_margins.training_of(stored)
    *known, response = training.variables
    new = _NewSteps.of(stored, training, _chosen(by_name(drivers, None) or [drivers], training, len(known)))
    meaning = f"quantile of {response.name} given {' and '.join(each.name for each in known)}"
    found = each_cell(
        "predict",
        partial(model_batches.predict, use=new.use, quantiles=levels.tolist()),
        new.arrays,
        new.model.dims,
        ["y_quantile"],
        new.record,
        new_coords={"quantile": xr.Variable("quantile", levels, {"long_name": meaning, "units": "1"})},
        tables=new.model.tables,
    )
    curves = only(new.as_given(found))
    curves.attrs |= {"long_name": f"conditional {meaning}", "units": response.units or "1"}
    return curves.rename(f"{response.name}_quantile")


class _NewSteps(NamedTuple):
    """Values of a model's first variables, checked against it and matched to each other."""

    arrays: list[xr.DataArray]
    model: Model
    use: model_batches.Use
    record: dict[str, object]
    #: The dimension that a single map was given, if it came without one.
    added: Hashable | None

    @classmethod
    def of(cls, stored: xr.Dataset, training: Training, given: list[Any]) -> "_NewSteps":
        dim = str(stored.attrs.get("dim", "time")).split()[-1]
        names = [each.name for each in training.variables]
        with_steps = list(map(partial(_with_steps, dim=dim), names, given))
        arrays, added = [array for array, _ in with_steps], [own for _, own in with_steps]
        for name, array in zip(names, arrays, strict=False):
            for dated in date_dims(array)[:1]:
                training.require_frequency(name, Timeline(array[dated]), "the model")
        record: dict[str, object] = {}
        if len(arrays) > 1:
            with naming_inputs(names[: len(arrays)]):
                arrays, _, record = match_all(arrays, dim if dim in arrays[0].dims else "time", training.step)
        model = checked_model(
            stored, arrays, " and ".join(names[: len(arrays)]), along=[dim], with_margins=True
        )

        placement = training.place(model.steps, stored.knot.values, "the model")
        choices, year = stored_margins.choices_in(stored, arrays), model.parts.year(model.steps)
        use = model_batches.Use(model.families, choices, placement, year, training.season_size)
        own = {"dim": " ".join(map(str, model.dims))} | span_record(model.steps) | record
        return cls(arrays, model, use, model.record | own, added[0] if all(added) else None)

    def as_given(self, result: xr.Dataset) -> xr.Dataset:
        return result if self.added is None else result.squeeze(self.added)


def _with_steps(name: str, given: Any, dim: str) -> tuple[xr.DataArray, Hashable | None]:
    """An array with a dimension of steps, and that dimension if it had to be added for a single map."""
    array = as_series(name, given, dim)
    if dim in array.dims or date_dims(array):
        return array, None
    # A forecast has the date that it starts from as `time`, and the one that it is for as `valid_time`.
    if "valid_time" in array.coords and array.valid_time.ndim == 1:
        return array.swap_dims({array.valid_time.dims[0]: "valid_time"}).drop_vars(dim, errors="ignore"), None
    dates = scalar_dates(array)
    added = next(
        (each for each in ("valid_time", dim, "time") if each in dates), dates[0] if len(dates) == 1 else dim
    )
    array = array.drop_vars({dim, "time"} - {added}, errors="ignore")
    return array.expand_dims(added), added


def _chosen(named: dict[str, Any] | list[Any], training: Training, count: int) -> list[Any]:
    """The model's first `count` variables, by its names for them or else by those that their arrays had."""
    wanted = training.variables[:count]
    if isinstance(named, list):
        if len(named) == count:
            return named
        example = listing(f'"{each.name}": ...' for each in wanted)
        raise TypeError(
            f"The model has the variables {training.describe_variables()}, so it needs {count} by their "
            f"names, as {{{example}}}, but got {len(named)} without."
        )
    for names in ([each.name for each in wanted], [each.source for each in wanted]):
        if len(set(names)) == count and set(names) <= set(named):
            return [named[str(name)] for name in names]
    needed = listing(each.name for each in wanted)
    raise ValueError(
        f"The model has the variables {training.describe_variables()}, so it needs {needed}, "
        f"but got {listing(named)}."
    )

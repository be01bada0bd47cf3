"""Stores a small result of each kind, once per format version: `python -m tests.stored.make`."""

import json
from pathlib import Path

import numpy as np
import xarray as xr

import dcopula as dc
from dcopula.io.writing.layout import FORMAT_VERSION
from tests.climates import Climate
from tests.generated import climate, field


def results():
    """Each file's name and its contents, in memory."""
    x, y = climate(steps=96, lats=2, lons=3)
    # A gap and an empty cell, so that fill values and a second status are stored.
    x[5:8, 0, 1] = np.nan
    y[:, 1, 2] = np.nan
    pairs = dc.pseudo_observations(x, y)
    sweep = dc.sweep(x, y, family="auto", probability=True, standard_error=True)
    seasonal = dc.fit(pairs, family=["frank", "clayton"], per="season")
    box = field()
    return {
        "sweep.zarr": sweep.chunk(lat=1),
        "sweep.nc": sweep,
        "sweep_360_day.zarr": dc.sweep(*climate(steps=48, lats=2, lons=2, calendar="360_day")),
        "seasonal_model.zarr": seasonal,
        "pairs.zarr": pairs,
        "significance.zarr": dc.significance(x, y),
        "compound.zarr": dc.compound(sweep, u=0.9, v=[0.1, 0.2], corner="high-low"),
        "pair_copula.zarr": dc.fields.pair_copula(box, [0.5, 1], bins=5, jackknife=2),
        "triplet_copula.zarr": dc.fields.triplet_copula(box, (1, 1, 1.5), bins=3),
        "minkowski.zarr": dc.fields.minkowski(box, [0.2, 0.5, 0.8]),
        "one_point.zarr": dc.fields.one_point(box, bins=8),
        "rank_correlation.zarr": dc.fields.rank_correlation(box, 2),
        "array.zarr": x,
        **trained(),
        "seasonal_flag.zarr": dc.flag_anomalies(seasonal, pairs),
    }


def trained():
    """Models with every part of a margin, steps that they have not seen, and what they made of those."""
    world = Climate(23, theta_cycle=5, trends=(4, 0), rain=(0, 0.5), dry=(0.3, 0.2))
    x, y, _ = (each[:, :3] for each in world.generate())
    model = dc.train({"heat": x[:240], "rain": y[:240]}, family=["frank", "bb1"])
    new = xr.Dataset({"heat": x[240:], "rain": y[240:]})
    applied = dc.apply(model, new).assign(predicted=dc.predict(model, new))
    return {"model.zarr": model, "model.nc": model, "new_steps.zarr": new, "applied.zarr": applied}


def plain(value):
    """Numbers, text and lists of them, as JSON holds them."""
    values = np.asarray(value)
    if values.dtype.kind == "M":
        return np.datetime_as_string(values, unit="s").tolist()
    if values.dtype.kind == "O":
        return values.astype(str).tolist()
    return values.tolist()


def record(result):
    """All that a result holds, in a form that owes nothing to Zarr or NetCDF."""
    dataset = result.to_dataset() if isinstance(result, xr.DataArray) else result
    variables = {
        name: {
            "dims": list(variable.dims),
            "type": variable.dtype.name if variable.dtype.kind in "biuf" else None,
            "attrs": {key: plain(value) for key, value in variable.attrs.items()},
            "values": plain(variable.values),
        }
        for name, variable in dataset.variables.items()
    }
    attrs = {key: plain(value) for key, value in dataset.attrs.items()}
    return {"attrs": attrs, "coords": sorted(dataset.coords), "variables": variables}


def main():
    folder = Path(__file__).parent / f"format-{FORMAT_VERSION}"
    if folder.exists():
        raise SystemExit(f"{folder} exists. It stands for the files that users have, so it is never remade.")
    folder.mkdir()
    for name, result in results().items():
        dc.write(result, folder / name, progress=False)
        (folder / f"{name}.json").write_text(json.dumps(record(result)) + "\n")


if __name__ == "__main__":
    main()

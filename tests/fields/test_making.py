import h5py
import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner
from scipy import stats

import dcopula as dc
from dcopula.cli import main

CLOUDS = {
    "ngp": lambda d: 1.0 * (d < 0.5),
    "cic": lambda d: np.maximum(1 - d, 0),
    "tsc": lambda d: np.where(d < 0.5, 0.75 - d**2, 0.5 * np.maximum(1.5 - d, 0) ** 2),
}
RNG = np.random.default_rng(0)
POSITIONS, VELOCITIES, WEIGHTS = (
    RNG.uniform(-10, 20, (900, 3)),
    RNG.normal(size=(900, 3)),
    RNG.uniform(0, 5e9, 900),
)


def brute_force(positions, cells, box, scheme, weights):
    shares = []
    for x, n, side in zip(positions.T, cells, box, strict=True):
        distance = (x[:, None] * n / side - np.arange(n) - 0.5 + n / 2) % n - n / 2
        shares.append(CLOUDS[scheme](np.abs(distance)))
    axes = "ijk"[: len(cells)]
    return np.einsum(f"p,p{',p'.join(axes)}->{axes}", weights, *shares)


@pytest.mark.parametrize("scheme", CLOUDS)
@pytest.mark.parametrize("ndim", [1, 2, 3])
@pytest.mark.parametrize("route", ["scratch", "no shared disk"])
def test_deposit_equals_brute_force_in_any_chunks(scheme, ndim, route, starved):
    cells, box = (13, 5, 6)[:ndim], (10.0, 7.0, 8.0)[:ndim]
    arrays = {"positions": POSITIONS[:, :ndim], "velocities": VELOCITIES[:, :ndim], "weights": WEIGHTS}
    keywords = {"cells": cells, "box_size": box, "scheme": scheme, "axis": "xyz"[ndim - 1]}
    found = dc.fields.deposit(**arrays, **keywords)
    shifted = arrays["positions"] + arrays["velocities"] * np.eye(ndim)[-1]
    mass = brute_force(shifted, cells, box, scheme, WEIGHTS)
    np.testing.assert_allclose(found, mass / mass.mean() - 1, atol=1e-12)
    assert abs(found.mean()) < 1e-15
    lazy = {name: xr.DataArray(a).chunk({"dim_0": 70 + 50 * k}) for k, (name, a) in enumerate(arrays.items())}
    xr.testing.assert_identical(dc.fields.deposit(**lazy, **keywords).compute(), found)
    with starved(route, task_bytes=2**13):
        xr.testing.assert_identical(dc.fields.deposit(**lazy, **keywords).compute(), found)


def test_particles_on_the_edges_of_the_box():
    found = dc.fields.deposit([[0.0], [4.0], [-1e-17], [3.0]], 4, 4, scheme="ngp")
    assert (found + 1).values.tolist() in ([3, 0, 0, 1], [2, 0, 0, 2])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"positions": np.where(POSITIONS > 19, np.nan, POSITIONS)}, "NaN or infinite"),
        ({"positions": POSITIONS.T}, "a row per particle"),
        ({"weights": WEIGHTS[:5]}, r"weights must have the shape \(900,\)"),
        ({"weights": WEIGHTS * np.nan}, "weights must be finite"),
        ({"weights": -WEIGHTS}, "positive sum"),
        ({"scheme": "pcs"}, "scheme"),
        ({"cells": 10**6}, "cells must be a whole number from 2 to 8,192"),
        ({"box_size": (1, 2)}, "each of the 3 axes"),
    ],
)
def test_bad_particles(keywords, message):
    with pytest.raises(ValueError, match=message):
        dc.fields.deposit(**{"positions": POSITIONS, "cells": 4, "box_size": 10} | keywords)


def test_a_snapshot_in_several_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DCOPULA_DEBUG", raising=False)
    for k, part in enumerate([slice(0, 3), slice(0, 0), slice(3, None)]):
        with h5py.File(f"snap.{k}.hdf5", "w") as file:
            count = len(POSITIONS[part])
            file.create_group("Header").attrs.update(
                BoxSize=10.0, NumFilesPerSnapshot=3, NumPart_ThisFile=[0, count]
            )
            for name, values in (
                {"Coordinates": POSITIONS, "Velocities": VELOCITIES} if count else {}
            ).items():
                file.create_dataset(f"PartType1/{name}", data=values[part], chunks=(2, 3) if k else None)
    np.testing.assert_array_equal(dc.open_particles("snap.*.hdf5").positions, POSITIONS)
    line = "field snap.*.hdf5 --cells 8 --velocity-scale 0.5 --axis y"
    line += " --separations 2.5 --bins 4 --jackknife 2 -o out.zarr"
    assert "spearman_se" in CliRunner().invoke(main, line, catch_exceptions=False).stdout
    density = dc.fields.deposit(POSITIONS, 8, 10, velocities=0.5 * VELOCITIES, axis="y")
    xr.testing.assert_equal(
        xr.open_zarr("out.zarr"), dc.fields.pair_copula(density, [2.5], bins=4, jackknife=2)
    )
    with pytest.raises(ValueError, match="has 3 files, but the path names 1"):
        dc.open_particles("snap.0.hdf5")
    with pytest.raises(ValueError, match=r"no particles of kind 0\. Choose from: 1"):
        dc.open_particles("snap.*.hdf5", kind=0)


def spectrum(k):
    return 40 / (1 + k**2)


@pytest.mark.parametrize("shape", [(4000,), (65, 64), (16, 15, 17), (16, 16, 2)])
def test_a_generated_field_has_its_spectrum(shape, starved):
    box = (30.0, 20.0, 25.0)[: len(shape)]
    fields = [dc.fields.generate(shape, box, spectrum, seed=seed).values for seed in range(20)]
    waves = np.meshgrid(
        *(2 * np.pi * np.fft.fftfreq(n, side / n) for n, side in zip(shape, box, strict=True)), indexing="ij"
    )
    power = np.mean([np.abs(np.fft.fftn(f, norm="forward")) ** 2 for f in fields], axis=0) * np.prod(box)
    ratio = power / spectrum(np.linalg.norm(waves, axis=0))
    assert ratio.flat[0] < 1e-20
    assert ratio.ravel()[1:].mean() == pytest.approx(1, abs=0.04)
    if len(shape) > 1:
        assert ratio[1:, ..., 0].mean() == pytest.approx(1, abs=0.15)
    margin = stats.gamma(2)
    with starved():
        lazy = dc.fields.generate(shape, box, spectrum, margin=margin, seed=3)
    np.testing.assert_allclose(
        lazy, dc.fields.generate(shape, box, spectrum, margin=margin, seed=3), rtol=1e-12
    )
    np.testing.assert_array_equal(dc.rank(lazy, ...), dc.rank(fields[3], ...))


def test_margins_and_tables():
    k = np.geomspace(0.01, 30, 9)
    values = dc.fields.generate((48, 48, 48), 30, (k, 2 / np.sqrt(k)), margin=stats.expon(-1))
    assert stats.kstest(values.values.ravel(), stats.expon(-1).cdf).statistic < 0.01
    np.testing.assert_allclose(
        values,
        dc.fields.generate((48, 48, 48), 30, lambda k: 2 / np.sqrt(k), margin=stats.expon(-1)),
        atol=1e-9,
    )
    assert abs(dc.fields.generate((48, 48, 48), 30, lambda k: 0.1 + 0 * k, margin="lognormal").mean()) < 0.01
    with pytest.raises(ValueError, match="not negative"):
        dc.fields.generate((8, 8), 1, lambda k: -k).compute()


@pytest.mark.parametrize("weigh", [lambda table: table[:, 2], lambda table: table[:, 2] > 5])
def test_weights_from_the_same_table(weigh):
    lazy = xr.DataArray(POSITIONS).chunk({"dim_0": 200})
    expected = dc.fields.deposit(POSITIONS[:, :2], 4, 10, weights=weigh(POSITIONS))
    xr.testing.assert_identical(
        dc.fields.deposit(lazy[:, :2], 4, 10, weights=weigh(lazy)).compute(), expected
    )


def test_a_spectrum_is_taken_as_it_is_at_the_call():
    red, redder = [dc.fields.generate((32, 32), 10, lambda k: k**n) for n in (-1.0, -3.0)]  # noqa: B023
    xr.testing.assert_equal(red, dc.fields.generate((32, 32), 10, lambda k: k**-1.0))
    assert not red.equals(redder)
    with pytest.raises(ValueError, match="radians per length"):
        dc.fields.generate((32, 32), 10, ([100, 200], [1, 1]))


def test_snapshots_keep_their_dates_and_are_looped_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    time = xr.date_range("2000", periods=3)
    xr.DataArray(RNG.normal(size=(3, 8, 8)), {"time": time}, ("time", "j", "i"), "a").to_netcdf("maps.nc")
    np.testing.assert_array_equal(dc.open("maps.nc", box_size=16).time, time)
    done = CliRunner().invoke(main, "field maps.nc --box-size 16 --dims j,i --separations 4 -o out.zarr")
    assert "2000-01-03 00:00:00, 4" in done.stdout
    with pytest.raises(ValueError, match="time is no spatial dimension"):
        dc.fields.pair_copula(dc.open("maps.nc", box_size=16), [4])

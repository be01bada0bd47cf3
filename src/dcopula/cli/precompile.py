"""`dcopula compile`."""

import time
from collections.abc import Callable

import click

import dcopula as dc


def _series(family: list[str]) -> None:
    """Months and days, in both precisions, with gaps, a trend, dry days and coarse ties."""
    import numpy as np
    import xarray as xr

    rng = np.random.default_rng(0)
    for frequency, steps, dtype in (("MS", 360, "float32"), ("D", 1830, "float64"), ("D", 17_000, "float32")):
        time_ = xr.date_range("2000", periods=steps, freq=frequency)
        x, y = rng.normal(size=(2, steps, 6))
        y += x * np.cos(2 * np.pi * time_.month.values / 12)[:, None]
        x += np.linspace(0, 4, steps)[:, None]
        x[::9, 0], y[:, 1], y[:, 2] = np.nan, np.exp(y[:, 1]), np.maximum(y[:, 2], 0)
        x[:, 3], y[:, 3], x[:, 4] = np.round(x[:, 3]), np.round(y[:, 3]), np.nan
        x, y = (xr.DataArray(each.astype(dtype), {"time": time_}, ("time", "cell")) for each in (x, y))
        for name in family if steps < 2000 else ["frank"]:
            model, pairs = dc.train(x, y, family=name), dc.pseudo_observations(x, y)
            dc.sweep(x, y, family=name), dc.apply(model, x, y), dc.predict(model, x)
            dc.compound(model, u=0.9, v=0.9), dc.joint_index(model, pairs)
            dc.probability(model, {"x": dc.above(1)}, {"y": 0}), dc.sample(model, 2)
            dc.goodness_test(model, pairs, replicates=1)
        dc.sweep(x, y, detrend=True), dc.significance(x, y), dc.standardize(x), dc.gaussianize(x)


def _fields() -> None:
    import numpy as np
    import xarray as xr

    rng = np.random.default_rng(0)
    for dtype in ("float32", "float64"):
        positions = 32 * rng.random((5000, 3), dtype)
        field, *_ = (dc.fields.deposit(positions, 32, 32, scheme=each) for each in ("cic", "ngp", "tsc"))
        field = dc.fields.smooth(field + xr.DataArray(rng.random(field.shape, dtype), dims=field.dims), 2)
        dc.fields.pair_copula(field, [2]), dc.fields.pair_copula(field, [2], periodic=False)
        dc.fields.triplet_copula(field, (2, 2, 2)), dc.fields.minkowski(field, [0.5])
        dc.fields.one_point(field), dc.fields.rank_correlation(field, 4)
        dc.fields.power_spectrum(field), dc.fields.gaussianity(field, [2], 8, counts=False, smooth=2)
        # Ranking a field that is too large for one task has kernels of its own.
        large = xr.DataArray(rng.random((128, 128, 64), dtype)).chunk(64)
        with dc.options(memory="100MB"):
            dc.gaussianize(large, ...).sum().compute()


@click.command("compile")
@click.argument("parts", nargs=-1, type=click.Choice(["series", "fields"]))
@click.option(
    "--family",
    multiple=True,
    default=["auto"],
    show_default=True,
    help="Compile series for this family; may be repeated.",
)
def compile_kernels(parts: tuple[str, ...], family: tuple[str, ...]) -> None:
    """Compile the usual kernels now, for series, for fields or for both, so that no later run waits.

    Run it on the kind of processor that will do the work: in a container image, or before a cluster job.
    """
    from dcopula._numerics.kernel_cache import cache_folder, can_keep

    if not can_keep():
        raise OSError(
            "There is no folder to keep the kernels in. Set NUMBA_CACHE_DIR to one that can be written."
        )
    jobs: dict[str, Callable[[], None]] = {
        "series": lambda: _series([*family, *_automatic() * ("auto" in family)]),
        "fields": _fields,
    }
    for part in parts or jobs:
        started = time.perf_counter()
        jobs[part]()
        click.echo(f"The kernels for {part} are ready, after {time.perf_counter() - started:.0f} s.")
    click.echo(f"They are in {cache_folder()}.")


def _automatic() -> list[str]:
    """Each in turn, as one that wins no cell here would leave some of its kernels out."""
    return [family.name for family in dc.families.AUTO]

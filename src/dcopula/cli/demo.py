"""`dcopula demo`."""

from __future__ import annotations

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

import dcopula as dc
from dcopula.cli.job import reopened
from dcopula.cli.text import table

if TYPE_CHECKING:
    import xarray as xr

_REPORTS = {"anomalies.zarr": "anomalies.html", "copula.zarr": "copula.html"}
_OUTPUTS = (
    "heat.zarr",
    "rain.zarr",
    "density.zarr",
    "model.zarr",
    "july.zarr",
    *_REPORTS,
    *_REPORTS.values(),
)


@click.command()
@click.option("-o", "--output", metavar="FOLDER", help="Keep the generated data, results and reports here.")
def demo(output: str | None) -> None:
    """Run both jobs on generated data, and compare with what was planted."""
    from dcopula._engine.cluster import local_cluster

    with ExitStack() as stack:
        folder = Path(output or stack.enter_context(tempfile.TemporaryDirectory(prefix="dcopula-demo-")))
        if taken := [name for name in _OUTPUTS if (folder / name).exists()]:
            raise FileExistsError(f"{folder / taken[0]} exists. Choose another folder.")
        click.echo("Generating data, and starting a local Dask cluster of two workers.")
        _compile()
        stack.enter_context(local_cluster(workers=2))
        for job in (_sweep, _field, _new_map, _verdicts):
            click.echo(job(folder))
        if output:
            click.echo(_reports(folder))
        else:
            click.echo("\nRun with -o FOLDER to keep the results, and get a report with figures of each.")


def _compile() -> None:
    """Run each job on a scrap, or each worker would compile the same kernels."""
    heat, rain = (each.sel(lat=22.5, lon=[2.5, 7.5]) for each in dc.examples.climate())
    dc.sweep(heat, rain)
    dc.apply(dc.train(heat, rain, family="frank"), heat[-1], rain[-1])
    scrap = dc.examples.density(16)
    dc.fields.pair_copula(scrap, [1])
    dc.fields.gaussianity(scrap, [1], surrogates=9)


def _stored(result: xr.Dataset, path: Path) -> xr.Dataset:
    dc.write(result, path)
    with reopened(str(path)) as stored:
        return stored.load()


def _sweep(folder: Path) -> str:
    for series in dc.examples.climate():
        dc.write(series.chunk(time=60), folder / f"{series.name}.zarr", progress=False)
    heat, rain = dc.open(folder / "heat.zarr"), dc.open(folder / "rain.zarr")
    result, truth = _stored(dc.sweep(heat, rain), folder / "anomalies.zarr"), dc.examples.climate_truth()

    rows = [["", "planted", "found"]]
    for lat in (-27.5, 2.5, 17.5, 42.5, 67.5):
        thetas = (float(each.theta.sel(lat=lat).mean()) for each in (truth, result))
        rows.append([f"Frank's theta at latitude {lat:g}", *(f"{theta:.2f}" for theta in thetas)])
    rows += _flag_rows(result, truth.drought)
    cells = int(truth.theta.count())
    return f"\nThe climate sweep, on {cells:,} land cells of {len(heat)} months:\n\n{table(rows)}"


def _flag_rows(result: xr.Dataset, drought: xr.DataArray) -> list[list[str]]:
    found = (result.flag == -1) & drought
    elsewhere = float(abs(result.flag).where(~drought).mean())
    return [
        ["hot and dry months of a drought", f"{int(drought.sum())}", f"{int(found.sum())}"],
        ["share of other months flagged", f"{result.attrs['alpha']:.3f}", f"{elsewhere:.3f}"],
    ]


def _field(folder: Path) -> str:
    density = dc.examples.density()
    dc.write(density.chunk(32), folder / "density.zarr", progress=False)
    result = _stored(
        dc.fields.pair_copula(dc.open(folder / "density.zarr"), [2, 3, 4, 6]), folder / "copula.zarr"
    )

    rows = [["", "planted", "found"]]
    planted = dc.examples.density_correlation(result.mean_separation)
    for separation, *both in zip(result.separation.values, planted, result.gaussian_r.values, strict=True):
        rows.append([f"Gaussian r at {separation:g} Mpc/h", *(f"{r:.3f}" for r in both)])
    rows.append(["distance from a Gaussian copula", "0.000", f"{float(result.max_deviation.max()):.3f}"])
    return f"\nThe field copula, on a lognormal field of {len(density)}^3 cells:\n\n{table(rows)}"


def _new_map(folder: Path) -> str:
    heat, rain = dc.open(folder / "heat.zarr"), dc.open(folder / "rain.zarr")
    past, july = {"time": slice(None, "2019")}, {"time": "2020-07-01"}
    dc.write(dc.train(heat.sel(past), rain.sel(past), family="frank"), folder / "model.zarr")
    result = _stored(dc.apply(folder / "model.zarr", heat.sel(july), rain.sel(july)), folder / "july.zarr")
    rows = [["", "planted", "found"], *_flag_rows(result, dc.examples.climate_truth().drought.sel(july))]
    return f"\nA model trained on 1961 to 2019, applied to the map of July 2020:\n\n{table(rows)}"


def _verdicts(folder: Path) -> str:
    from dcopula._labels.verdicts import verdict_in_words

    fields = {
        "The lognormal field, whose copula is Gaussian": dc.open(folder / "density.zarr"),
        "The same values, placed so that it is not": dc.examples.density(coupling=0.4),
    }
    lines = ["\nThe verdict on the field's copula:\n"]
    for name, field in fields.items():
        result = dc.fields.gaussianity(field, [2, 4], surrogates=19).compute()
        lines.append(f"{name}:\n  {verdict_in_words(result)}")
    return "\n".join(lines)


def _reports(folder: Path) -> str:
    from dcopula.plot.report import write_report

    for result, page in _REPORTS.items():
        write_report(folder / result, folder / page)
    pages = " and ".join(str(folder / page) for page in _REPORTS.values())
    return f"\nThe data and the results are in {folder}. Open {pages} in a browser."

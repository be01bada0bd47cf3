"""`dcopula demo`."""

from __future__ import annotations

import tempfile
from contextlib import ExitStack
from pathlib import Path

import click

import dcopula as dc
from dcopula.cli.job import reopened
from dcopula.cli.text import table

_REPORTS = {"anomalies.zarr": "anomalies.html", "copula.zarr": "copula.html"}
_OUTPUTS = ("heat.zarr", "rain.zarr", "density.zarr", *_REPORTS, *_REPORTS.values())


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
        click.echo(_climate(folder))
        click.echo(_field(folder))
        if output:
            click.echo(_reports(folder))
        else:
            click.echo("\nRun with -o FOLDER to keep the results, and get a report with figures of each.")


def _compile() -> None:
    """Run both jobs on a scrap, or each worker would compile the same kernels."""
    from dcopula.cli import planted

    heat, rain, _ = planted.climate()
    dc.sweep(heat[:, 0, 0], rain[:, 0, 0])
    dc.fields.pair_copula(planted.density()[:8, :8, :8], [1])


def _climate(folder: Path) -> str:
    from dcopula.cli import planted

    heat, rain, truth = planted.climate()
    dc.write(heat.chunk(time=60), folder / "heat.zarr", progress=False)
    dc.write(rain.chunk(time=60), folder / "rain.zarr", progress=False)
    dc.write(
        dc.sweep(dc.open(folder / "heat.zarr"), dc.open(folder / "rain.zarr")), folder / "anomalies.zarr"
    )
    with reopened(str(folder / "anomalies.zarr")) as stored:
        result = stored.load()

    rows = [["", "planted", "found"]]
    for lat in truth.lat.values[::4]:
        thetas = (float(each.theta.sel(lat=lat).mean()) for each in (truth, result))
        rows.append([f"Frank's theta at latitude {lat:g}", *(f"{theta:.2f}" for theta in thetas)])
    flagged = (result.flag == -1) & truth.drought
    rows.append(["hot and dry months of a drought", f"{int(truth.drought.sum())}", f"{int(flagged.sum())}"])
    elsewhere = float((result.flag != 0).where(~truth.drought).mean())
    rows.append(["share of other months flagged", f"{result.attrs['alpha']:.3f}", f"{elsewhere:.3f}"])
    return f"\nThe climate sweep, on {heat[0].size:,} cells of {len(heat)} months:\n\n{table(rows)}"


def _field(folder: Path) -> str:
    from dcopula.cli import planted

    density = planted.density()
    dc.write(density.chunk(64), folder / "density.zarr", progress=False)
    dc.write(dc.fields.pair_copula(dc.open(folder / "density.zarr"), [2, 3, 4, 6]), folder / "copula.zarr")
    with reopened(str(folder / "copula.zarr")) as stored:
        result = stored.load()

    rows = [["", "planted", "found"]]
    for separation, found in zip(result.separation.values, result.gaussian_r.values, strict=True):
        rows.append(
            [f"Gaussian r at {separation:g} Mpc/h", f"{planted.correlation(separation):.3f}", f"{found:.3f}"]
        )
    rows.append(["distance from a Gaussian copula", "0.000", f"{float(result.max_deviation.max()):.3f}"])
    return f"\nThe field copula, on a lognormal field of {len(density)}^3 cells:\n\n{table(rows)}"


def _reports(folder: Path) -> str:
    from dcopula.plot.report import write_report

    for result, page in _REPORTS.items():
        write_report(folder / result, folder / page)
    pages = " and ".join(str(folder / page) for page in _REPORTS.values())
    return f"\nThe data and the results are in {folder}. Open {pages} in a browser."

import os
import re
import shutil
import subprocess
import tracemalloc
from html.parser import HTMLParser
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import xarray as xr
import zarr
from click.testing import CliRunner

import dcopula as dc
from dcopula._engine.resources import PROCESS_BYTES
from dcopula.cli import main
from dcopula.plot.report import write_report
from tests.generated import climate, field

MARKUP = r"<script>document.title='ran'</script><img src=x> $\nonsense{$ 雨"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DCOPULA_DEBUG", raising=False)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts += [data] if data.strip() else []

    def row(self, first, length):
        start = self.texts.index(first) + 1
        return self.texts[start : start + length]


def run(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


def reported(result, path="result.zarr"):
    dc.write(result, path)
    done = run(f"report {path} -o report.html")
    assert (done.exit_code, done.stderr) == (0, "")
    return Page(Path("report.html").read_text(encoding="utf-8"))


def one_cell():
    return dc.sweep(*(each[:, 0, 0] for each in climate(60)))


def test_a_sweep_s_page_has_its_numbers():
    x, y = climate()
    y[:, 0, 0] = np.nan
    result = dc.sweep(x, y)
    page = reported(result.chunk(lat=1))
    assert page.row("ok", 2) == ["23", "95.8%"]
    assert page.row("too_few_samples", 1) == ["1"]
    assert page.row("variables", 1) == ["air (x), water (y)"]
    assert page.row("alpha", 1) == ["0.05"]
    assert f"{dc.events(result).peak_area[0]:,.0f}" in page.texts
    assert len(page.links) == 8
    assert all(link.startswith("data:image/png;base64,iVBOR") for link in page.links)


@pytest.fixture
def captions(monkeypatch):
    """Those of a page's figures, which are drawn but not rendered."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    return lambda: re.findall("<figcaption>(.*)</figcaption>", Path("report.html").read_text("utf-8"))


@pytest.fixture(scope="module")
def model():
    x, y = climate(lats=6, lons=8)
    return dc.train({"air": x, "water": y}, family="frank")


def test_a_probability_s_page_names_its_event_and_counts_what_never_happens(model, captions):
    dc.write(model, "model.nc")
    never = xr.where(model.lat > 50, 400, 270)
    found = dc.probability("model.nc", {"air": dc.above(never), "water": dc.below(15)}).compute()
    page = reported(found, "result.nc")
    assert page.texts[0] == "Probability of an event: result.nc"
    assert page.row("files", 3) == ["model.nc", "event", found.attrs["event"]]
    periods = found.return_period.where(np.isfinite(found.return_period))
    assert page.row("return_period (year)", 4) == [f"{periods.min():.4g}", f"{periods.max():.4g}", "0", "8"]
    assert [text.split(":")[0] for text in captions()] == [
        "probability",
        "lmf",
        "return_period",
        "extrapolated",
    ]


def test_a_few_values_are_listed_with_their_intervals(model, captions):
    found = dc.probability(model.isel(lat=0, lon=0), {"air": dc.above([270, 280])})[["probability"]]
    found = found.assign(probability_low=0 * found.probability, probability_high=1 + 0 * found.probability)
    assert reported(found, "result.nc").row("280", 1) == [f"{found.probability[1]:.4g} (0 to 1)"]
    assert len(captions()) == 1


@pytest.mark.parametrize(
    ("make", "title", "figures"),
    [
        (
            lambda model, x, y: dc.compare(model, model, {"air": dc.above(280)})[
                ["first", "second", "contribution"]
            ],
            "Comparison",
            6,
        ),
        (lambda model, x, y: dc.compound(model, u=[0.8, 0.9], v=0.9)[["return_and"]], "Compound", 2),
        (lambda model, x, y: dc.significance(x, y)[["spearman", "significant"]], "Significance", 1),
        (lambda model, x, y: dc.apply(model, {"air": x[5], "water": y[5]})[["flag"]], "Flags", 1),
        (lambda model, x, y: dc.runs(x, above=285)[["severity"]], "Runs", 2),
        (lambda model, x, y: dc.sample(model, 5)[["air"]], "Draws", 2),
        (lambda model, x, y: dc.predict(model, x[:3], [0.1, 0.9]), "Conditional quantiles", 3),
        (lambda model, x, y: dc.pseudo_observations(x, y)[["u", "u_width"]], "Pseudo-observations", 2),
        (lambda model, x, y: dc.spearman(x, y).assign_attrs(long_name=MARKUP, units=MARKUP), "Result", 1),
    ],
)
def test_every_kind_of_result_has_a_page(model, captions, make, title, figures):
    dc.write(make(model, *climate(60, 6, 8)), "result.nc")
    write_report("result.nc", "report.html")
    page = Page(Path("report.html").read_text("utf-8"))
    assert page.texts[0].startswith(title)
    assert len(captions()) == figures
    assert "script" not in page.tags


def test_names_stay_text():
    box = field()
    for dim in box.dims:
        box[dim].attrs["units"] = MARKUP
    result = dc.fields.pair_copula(box, [1], bins=8).assign_attrs({"<b>note</b>": MARKUP})
    page = reported(result)
    assert page.row("<b>note</b>", 1) == [MARKUP]
    assert f"{float(result.spearman[0]):.4g}" in page.texts
    assert not {"script", "b"} & set(page.tags)
    assert len(page.links) == 2


def test_a_browser_shows_the_page(tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    reported(one_cell().assign_attrs(note=MARKUP))
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--dump-dom",
    ]
    flags += [f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags, (tmp_path / "report.html").as_uri()]
    page = Page(subprocess.run(command, capture_output=True, check=True, timeout=60).stdout.decode())
    assert page.texts[0] == "Climate sweep: result.zarr"
    assert page.row("note", 1) == [MARKUP]
    assert page.row("family", 1) == ["frank"]


def test_a_sweep_with_no_fit_says_so():
    x, y = climate(60)
    page = reported(dc.sweep(x, y * np.nan))
    assert page.row("too_few_samples", 2) == ["24", "100.0%"]
    assert any("spearman is missing throughout" in text for text in page.texts)
    assert "There are no events." in page.texts


def test_of_snapshots_the_first_is_shown():
    boxes = xr.concat([field(), 2 * field()], xr.DataArray([3, 0], dims="redshift", name="redshift"))
    page = reported(dc.fields.one_point(boxes, dims=["x", "y", "z"]), "result.nc")
    assert any("only redshift = 3" in text for text in page.texts)
    assert page.row("variance", 1) == ["1"]


def test_an_output_is_replaced_only_on_request():
    dc.write(one_cell(), "result.nc")
    run("report result.nc -o report.html")
    first = Path("report.html").stat().st_mtime_ns
    assert "--overwrite" in run("report result.nc -o report.html").stderr
    assert Path("report.html").stat().st_mtime_ns == first
    assert "inside the result" in run("report result.nc -o result.nc --overwrite").stderr
    assert run("report result.nc -o report.html --overwrite").exit_code == 0
    assert sorted(path.name for path in Path().iterdir()) == ["report.html", "result.nc"]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("air.nc", "no result that dcopula wrote. It has: air"),
        ("absent.zarr", "No result at"),
        ("out.zarr", "has not finished"),
        ("out.zarr.dcopula-partial", "has not finished"),
    ],
)
def test_what_is_no_result_is_refused(path, message):
    climate(24)[0].to_netcdf("air.nc")
    Path("out.zarr.dcopula-partial").mkdir()
    done = run(f"report {path} -o report.html")
    assert done.exit_code == 1
    assert message in done.stderr
    assert not Path("report.html").exists()


def test_flags_are_read_in_pieces_and_specks_are_left_out(monkeypatch):
    result = dc.sweep(*climate())
    dc.write(result.chunk(lat=1), "result.zarr")
    read, sizes = zarr.Array.__getitem__, []

    def watched(array, key):
        values = read(array, key)
        sizes.extend([values.size] * (array.basename == "flag"))
        return values

    monkeypatch.setattr(zarr.Array, "__getitem__", watched)
    monkeypatch.setattr("dcopula.plot.report.sweep_sections._FEW_FLAGS", 100)
    assert run("report result.zarr -o report.html").exit_code == 0
    assert max(sizes) < result.flag.size
    count, least = re.search(
        r"There are (\d+) of at least ([\d,]+)", Path("report.html").read_text("utf-8")
    ).groups()
    assert int(count) == len(dc.events(result, min_area=int(least.replace(",", "")))) < len(dc.events(result))


def test_a_fine_grid_in_the_largest_chunks_stays_within_the_memory():
    small, shape = dc.sweep(*climate(60)), (32, 721, 1440)
    result = small.drop_dims("time").isel(lat=np.arange(shape[1]) % 4, lon=np.arange(shape[2]) % 6)
    draws = da.random.default_rng(0).integers(0, 200, shape, "uint8", chunks=(16, -1, -1))
    flag = ((draws == 0).astype("float32") - (draws == 1), small.flag.attrs, small.flag.encoding)
    result = result.assign(flag=(small.flag.dims, *flag)).assign_coords(
        time=small.time[: shape[0]], lat=np.linspace(-90, 90, shape[1]), lon=np.arange(shape[2]) / 4
    )
    dc.write(result, "result.zarr")
    tracemalloc.start()
    try:
        assert run("report result.zarr -o report.html --memory 600MB").exit_code == 0
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 600e6 - PROCESS_BYTES

"""Staging holds at size: its pieces, its tasks and its room."""

import pickle

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from dask.callbacks import Callback
from distributed import Client, LocalCluster
from hypothesis import example, given
from hypothesis import strategies as st

import dcopula as dc
from dcopula._engine import cell_tiles, grids, piece_files
from dcopula._engine.graphs import Graph
from dcopula._engine.planning import planned_work
from dcopula._engine.resources import Resources, resources
from dcopula._engine.staging import staged_reader
from tests.generated import climate, field


@pytest.fixture
def traffic(monkeypatch):
    """The sizes of the scratch files that are written, and of the pieces that are read."""
    written, read, write, take = [], [], piece_files._write, piece_files.Staged.read

    def writing(*given):
        staged = write(*given)
        written.append((staged.scratch.folder / staged.file).stat().st_size)
        return staged

    monkeypatch.setattr(piece_files, "_write", writing)
    monkeypatch.setattr(piece_files.Staged, "read", lambda *given: read.append(1) or take(*given))
    return written, read


@given(
    st.lists(st.tuples(*[st.integers(1, 24)] * 3), min_size=2, max_size=3),
    st.integers(32, 20_000),
    st.booleans(),
)
@example([(35, 1, 11), (9, 9, 1), (9, 9, 1)], 2409, False)
@example([(24, 1, 7), (13, 13, 1), (11, 11, 2)], 4803, True)
def test_any_chunks_become_any_tiles(tmp_path_factory, axes, task_bytes, with_halos):
    shape, block, tile = zip(*axes, strict=True)
    # Maps into series, which is what takes several rounds.
    block, tile = (
        (1, *shape[1:]) if task_bytes % 2 else block,
        (shape[0], *[1] * len(tile[1:])) if task_bytes % 3 else tile,
    )
    values, tiles = np.arange(np.prod(shape), dtype="i4").reshape(shape), grids.regular(shape, tile)
    if np.prod([len(sizes) for sizes in tiles]) > 700:
        return
    graph = Graph(Resources(1, task_bytes, str(tmp_path_factory.getbasetemp())), "test")
    source = staged_reader(graph, da.from_array(values, block), tiles, graph.means, with_halos)
    shift = [-with_halos] * len(shape)
    reads = {
        index: source.read(grids.widened(box, shift, shift)) for index, box in grids.boxes(tiles).items()
    }
    found, expected = (
        graph.array("tiles", reads, tiles, "i4"),
        np.roll(values, int(with_halos), range(len(shape))),
    )
    np.testing.assert_array_equal(found.compute(scheduler="sync"), expected)
    np.testing.assert_array_equal(found[::2, -1].compute(scheduler="sync"), expected[::2, -1])


def maps(steps, rows=40):
    values = da.random.default_rng(0).random((steps, rows, 50), "f4", chunks=(1, -1, -1))
    return xr.DataArray(values, dims=("time", "lat", "lon"))


def test_reads_grow_with_the_steps_and_not_with_their_square(starved, traffic):
    counts = []
    for steps in (60, 240):
        with starved(task_bytes=2**17):
            dc.rank(maps(steps)).sum().compute()
        counts.append(len(traffic[1]) - sum(counts))
    assert counts[1] < 8 * counts[0]


@pytest.mark.parametrize("task_bytes", [2**17, 2**20])
def test_one_cell_stages_only_its_tile_or_its_band(starved, traffic, task_bytes):
    x = maps(120)
    with starved(task_bytes=task_bytes):
        result = dc.spearman(x, x**2 % 0.3)
    assert result[7, 9].compute() == dc.spearman(x[:, 7, 9], x[:, 7, 9] ** 2 % 0.3).compute()
    assert 0 < sum(traffic[0]) < 2 * x.nbytes / 4


def test_halos_cut_no_pieces(starved, traffic):
    box = field((24, 24, 24), spacing=1)
    with starved(task_bytes=2**20, tile_cells=12**3):
        lazy = dc.fields.pair_copula(box.chunk(12), [2, 5, 9, 12]).compute()
    xr.testing.assert_allclose(lazy, dc.fields.pair_copula(box, [2, 5, 9, 12]))
    # Each of 8 tiles reads itself and one box, which meets at most 27.
    assert 0 < len(traffic[1]) <= 8 * 28


def test_the_results_of_very_many_tiles_are_gathered(starved, monkeypatch):
    monkeypatch.setattr(cell_tiles, "_MOST_BLOCKS", 8)
    monkeypatch.setattr(cell_tiles, "_GATHERED_BLOCKS", 3)
    x, y = climate(240, 7, 10)
    with starved(task_bytes=2**15):
        lazy = dc.sweep(x.chunk(time=5), y.chunk(time=5))
    assert lazy.theta.data.npartitions < lazy.flag.data.npartitions
    xr.testing.assert_identical(lazy.compute(), dc.sweep(x, y))


def test_a_task_does_not_carry_the_dates():
    x = xr.DataArray(da.zeros((50_000, 40, 40), chunks=(500, -1, -1)), dims=("time", "lat", "lon"))
    x["time"] = xr.date_range("1980", periods=len(x), freq="h")
    with dc.options(memory="1GB"), dask.config.set(num_workers=2):
        layers = dc.sweep(x, x + 1).flag.data.dask.layers
    tasks = [
        next(iter(layer.values())) for name, layer in layers.items() if name.startswith(("sweep", "stage"))
    ]
    assert max(len(pickle.dumps(task)) for task in tasks) < 20_000


@pytest.mark.parametrize(
    "call",
    [
        lambda x: dc.rank(x),
        lambda x: dc.rank(x, ...),
        lambda x: dc.fields.pair_copula(dc.fields.smooth(x, 1), [2]).xi,
    ],
)
def test_the_planned_scratch_is_a_bound(starved, traffic, call):
    with starved(task_bytes=2**19, tile_cells=20_000):
        result = call(maps(100))
        planned = planned_work([result.data], resources())[1]
    result.compute()
    assert 0 < sum(traffic[0]) <= planned


def test_no_tile_starts_before_the_significance_that_it_waits_for(starved, tmp_path):
    (x, y), steps = climate(120, 6, 8), []
    with starved(task_bytes=2**16):
        lazy = [each.chunk(lat=1) for each in (x, y)]
        flag = dc.sweep(*lazy).flag.where(dc.significance(*lazy).significant)
    with Callback(pretask=lambda key, *_: steps.append(key[0].partition("-")[0])):
        dc.write(flag, tmp_path / "out.zarr")
    assert [step for step in steps if step in ("sweep", "significance")] == ["significance"] * 6 + [
        "sweep"
    ] * 6
    expected = dc.sweep(x, y).flag.where(dc.significance(x, y).significant)
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "out.zarr").flag, expected)


def test_a_file_that_xarray_has_not_read_is_not_read_whole(tmp_path):
    maps(120).rename("x").to_netcdf(tmp_path / "x.nc", encoding={"x": {"chunksizes": (50, 16, 16)}})
    with xr.open_dataarray(tmp_path / "x.nc") as x:
        with dc.options(memory="4MB"):
            lazy = dc.rank(x)
        assert lazy.data.npartitions > 4
        assert dc.rank(x).chunks is None
        xr.testing.assert_identical(lazy.compute(), dc.rank(x))


def test_a_cluster_without_workers_is_planned_for_within_the_memory():
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster),
    ):
        assert resources().task_bytes <= 10**8
        with dc.options(memory="100MB"):
            assert resources().task_bytes <= 25 * 10**6

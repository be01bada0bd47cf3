"""Any chunking reaches the kernels in tiles that fit, with each chunk read once."""

import collections
import math
import tracemalloc

import dask
import dask.array as da
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import dcopula as dc
from dcopula._engine import grids
from dcopula._engine.cell_tiles import BYTES_PER_STEP, plan_tiles
from dcopula._engine.resources import Resources
from tests.generated import climate, field

CHUNKINGS = {
    "maps": {"time": 1},
    "series": {"lat": 2, "lon": 1},
    "cubes": {"time": 20, "lat": 3, "lon": 4},
    "uneven": {"time": (1, 50, 9), "lon": (7, 1, 2)},
    "one": {},
}


def counted(array, reads):
    def read(block, block_id=None):
        reads[array.name, block_id] += 1
        return block

    return array.copy(data=array.data.map_blocks(read, meta=array.data._meta))


@pytest.mark.parametrize("for_x", CHUNKINGS)
@pytest.mark.parametrize("for_y", CHUNKINGS)
def test_each_chunk_is_read_once(for_x, for_y, starved):
    x, y = climate(60, 8, 10)
    reads = collections.Counter()
    with starved(task_bytes=2**15) as scratch:
        lazy = dc.sweep(counted(x.chunk(CHUNKINGS[for_x]), reads), counted(y.chunk(CHUNKINGS[for_y]), reads))
    assert math.prod(lazy.flag.data.chunksize) * BYTES_PER_STEP <= 2**15
    xr.testing.assert_identical(lazy.compute(), dc.sweep(x, y))
    assert set(reads.values()) == {1}
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    "call",
    [
        lambda f: dc.fields.pair_copula(dc.fields.smooth(f, 1), [2]),
        dc.fields.one_point,
        lambda f: dc.rank(f, ...),
    ],
)
def test_a_field_is_read_once(call, starved):
    reads = collections.Counter()
    with starved() as scratch:
        call(counted(field().chunk(4), reads)).compute()
    assert set(reads.values()) == {1}
    assert not list(scratch.iterdir())


def test_whole_series_need_no_scratch(starved):
    x, y = (array.chunk(lat=1, lon=2) for array in climate(60, 8, 10))
    with starved(task_bytes=2**15) as scratch:
        pairs = dc.pseudo_observations(x, y)
        lazy = dc.flag_anomalies(dc.fit(pairs, family="frank"), pairs)
    scratch.rmdir()
    xr.testing.assert_equal(lazy, dc.sweep(x.compute(), y.compute()).flag)


@given(
    st.lists(st.tuples(st.integers(1, 60), st.integers(1, 60)), min_size=2, max_size=4),
    st.integers(1, 10**4),
    st.booleans(),
)
def test_tiles_cover_the_grid_and_fit(axes, values, whole):
    shape, block = zip(*axes, strict=True)
    tiles = plan_tiles(
        grids.regular(shape, block), shape, [0], Resources(2, values * BYTES_PER_STEP, ""), whole
    )
    assert tuple(map(sum, tiles)) == shape
    assert tiles[0] == (shape[0],)
    assert math.prod(grids.largest(tiles)) <= max(values, shape[0])


def peak_bytes(lazy):
    tracemalloc.start()
    try:
        with dask.config.set(num_workers=2):
            lazy.compute()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_computing_a_small_result_holds_no_input_whole(tmp_path):
    maps = da.random.default_rng(0).random((200, 400, 500), "float32", chunks=(1, -1, -1))
    x = xr.DataArray(maps, dims=("time", "lat", "lon"))
    dc.spearman(x[:, 0, 0], x[:, 0, 1]).compute()
    with dask.config.set(num_workers=2), dc.options(memory="200MB", scratch=tmp_path):
        assert peak_bytes(dc.spearman(x, -x)) < 50e6 < x.nbytes / 3


def test_an_era5_sized_graph_is_small():
    time = xr.date_range("1940", periods=31_000)
    x = xr.DataArray(
        da.zeros((31_000, 721, 1440), dtype="f4", chunks=(1, -1, -1)), {"time": time}, ("time", "lat", "lon")
    )
    with dask.config.set(num_workers=2), dc.options(memory="8GB"):
        assert len(dc.sweep(x, x + 1).__dask_graph__()) < 150_000


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"memory": "lots"}, "such as"), ({"memory": 2}, "its unit"), ({"scratch": "/no/such"}, "folder")],
)
def test_bad_options(keywords, message):
    with pytest.raises((ValueError, OSError), match=message), dc.options(**keywords):
        pass

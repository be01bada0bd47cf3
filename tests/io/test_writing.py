import os
import shutil
from contextlib import nullcontext
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr

import dcopula as dc
from dcopula._engine.storing import store
from tests.faults.runs import Job, assert_stored, at_tile, by_xarray, computed_tiles, tiles_of
from tests.generated import climate, field

both_formats = pytest.mark.parametrize("name", ["out.zarr", "out.nc"])


@pytest.fixture
def job(tmp_path):
    with dask.config.set(num_workers=2):
        yield Job(tmp_path).prepared()


def numbers(chunks=None, shape=(11, 13)):
    values = xr.DataArray(np.arange(np.prod(shape), dtype=float).reshape(shape), dims=("a", "b"), name="v")
    return values if chunks is None else values.chunk(chunks)


def failing(result):
    def fail(block):
        raise ZeroDivisionError

    return result.copy(data=result.data.map_blocks(fail, meta=result.data._meta))


@both_formats
def test_a_sweep_comes_back_as_it_was(tmp_path, name):
    x, y = climate()
    x[:5, 0, 0] = x[:, 1, 1] = np.nan
    dc.write(dc.sweep(x.chunk(lat=3), y), tmp_path / name)
    assert_stored(tmp_path / name, dc.sweep(x, y))
    with xr.open_dataset(tmp_path / name, mask_and_scale=False) as raw:
        assert raw.flag.dtype == np.int8
        assert raw.flag.attrs["_FillValue"] == -128
        assert set(np.unique(raw.flag)) == {-128, -1, 0, 1}
        assert name.endswith("zarr") or raw.flag.attrs["flag_values"].dtype == np.int8
    assert [path.name for path in tmp_path.iterdir()] == [name]


def _labelled():
    x, _ = climate(60)
    coords = {"lat": ["a", "bb", "ßç", ""], "site": ("lon", list("uvwxyz")), "model": "one", "height": 2.0}
    return dc.standardize(x.chunk(lon=4)).assign_coords(coords).to_dataset(name="z")


RESULTS = {
    "noleap": lambda: dc.sweep(*(a.chunk(lon=4) for a in climate(60, calendar="noleap"))),
    "360_day": lambda: dc.sweep(*climate(60, calendar="360_day")),
    "text": _labelled,
    "0-d lazy": lambda: dc.sweep(*(a[:, 0, 0].chunk() for a in climate(60))),
    "0-d in memory": lambda: dc.sweep(*(a[:, 0, 0] for a in climate(60))),
    "lazy coordinates": lambda: dc.fields.one_point(field().chunk(x=5)),
    "pair copula": lambda: dc.fields.pair_copula(field().chunk(x=5), [1.0], bins=4),
    "uneven chunks": lambda: numbers({"a": (1, 7, 3), "b": (2, 2, 9)}).to_dataset(),
    "empty": lambda: numbers({"a": 4})[:0].to_dataset(),
    "booleans": lambda: (numbers({"a": 4}) > 60).to_dataset(),
    "only fill values": lambda: xr.Dataset({"i": 0 * numbers(4).astype(int), "f": np.nan * numbers(4)}),
    "large in memory": lambda: numbers(shape=(400, 400)).to_dataset(),
    "lazy dates": lambda: xr.Dataset({"t": ("a", pd.date_range("2001", periods=5))}).chunk(a=2),
    "a number of days": lambda: numbers(4).assign_attrs(units="days").to_dataset(),
}


@both_formats
@pytest.mark.parametrize("kind", RESULTS)
def test_round_trip(tmp_path, kind, name):
    result = RESULTS[kind]()
    dc.write(result, tmp_path / name)
    assert_stored(tmp_path / name, result, decode_timedelta=False)


@pytest.mark.parametrize(("given", "stored"), [("rho", "rho"), (None, "values"), ("lat", "values")])
def test_a_data_array_keeps_its_name_if_it_can(tmp_path, given, stored):
    result = dc.spearman(*(array.chunk(lat=1) for array in climate())).rename(given)
    dc.write(result, tmp_path / "out.zarr")
    assert_stored(tmp_path / "out.zarr", result.to_dataset(name=stored))


def test_the_store_is_plain_zarr_with_a_format_version(job):
    job.write()
    group = zarr.open_group(job.out, mode="r", use_consolidated=False)
    assert (group.metadata.zarr_format, group.attrs["dcopula_format_version"]) == (3, 2)
    assert set(group) == set(xr.open_zarr(job.out).variables) == set(job.sweep().variables)


def test_netcdf_keeps_attributes_that_it_has_no_type_for(tmp_path):
    attrs = {"detrend": False, "baseline": None, "margins": ["gamma", 2], "span": [1, 2.5]}
    dc.write(numbers(4).to_dataset().assign_attrs(attrs), tmp_path / "out.nc")
    with xr.open_dataset(tmp_path / "out.nc") as stored:
        assert (stored.detrend, stored.baseline, stored.margins) == ("false", "null", '["gamma", 2]')
        assert list(stored.span) == [1, 2.5]


@both_formats
def test_each_tile_is_computed_once(job, name):
    result = job.sweep(probability=True)
    with computed_tiles() as tiles:
        dc.write(result, job.folder / name)
    assert len(tiles) > 4
    assert sorted(tiles) == sorted(tiles_of(result))


def test_a_tile_is_stored_before_later_ones_start(job):
    finished = []
    with dask.config.set(num_workers=1):
        result = job.sweep()
        with at_tile(3, lambda: finished.extend(job.finished_tiles(result))):
            dc.write(result, job.out)
    assert len(finished) == 2


@both_formats
def test_a_cluster_writes_the_same(job, client, name):
    dc.write(job.sweep(), job.folder / name)
    assert_stored(job.folder / name, job.expected())


def test_progress_counts_every_tile(job):
    flag, reports = job.sweep().flag.data, []
    target = zarr.create_array({}, name="flag", shape=flag.shape, chunks=flag.chunksize, dtype=flag.dtype)
    store([(flag, target)], (), nullcontext, lambda *report: reports.append(report))
    total = reports[0][1]
    assert total > flag.npartitions
    assert reports == [(done, total) for done in (*range(total + 1), total)]


def test_progress_is_shown_only_on_request_or_on_a_terminal(tmp_path, capsys):
    dc.write(numbers(4), tmp_path / "a.zarr")
    assert capsys.readouterr() == ("", "")
    dc.write(numbers(4), tmp_path / "b.zarr", progress=True)
    assert "left" in capsys.readouterr().err


@pytest.mark.parametrize("opener", [dc.open, lambda path: xr.open_dataarray(path, chunks={})])
def test_packed_input_gives_floats(tmp_path, opener):
    x, _ = climate()
    packing = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 280.0, "_FillValue": -32768}
    x.to_netcdf(tmp_path / "x.nc", encoding={"air": packing})
    result = dc.standardize(opener(tmp_path / "x.nc"))
    dc.write(result, tmp_path / "out.zarr")
    raw = zarr.open_array(tmp_path / "out.zarr" / result.name, mode="r")
    assert raw.dtype.kind == "f"
    np.testing.assert_array_equal(raw[:], result)


@pytest.mark.parametrize("lazy", [True, False])
@pytest.mark.parametrize(
    ("encoding", "chunks", "shards"),
    [
        ({"chunks": (100, 5, 16)}, (100, 5, 16), None),
        ({"chunks": (999, 99, 99)}, (999, 99, 99), None),
        ({"chunks": (-1, 7, -1)}, (360, 7, 16), None),
        ({"chunks": 90}, (90, 90, 90), None),
        ({"chunks": (60, 2, 8), "shards": (180, 8, 16)}, (60, 2, 8), (180, 8, 16)),
        ({"shards": (360, 12, 16)}, (360, 12, 16), (360, 12, 16)),
    ],
)
def test_stored_chunks_may_span_many_tiles(job, encoding, chunks, shards, lazy):
    result = (job.sweep() if lazy else job.expected())[["flag"]]
    result.flag.encoding |= encoding
    with dc.options(memory="2MB", scratch=job.scratch):
        dc.write(result, job.out)
    assert_stored(job.out, job.expected()[["flag"]])
    stored = zarr.open_array(job.out / "flag", mode="r")
    assert (stored.chunks, stored.shards) == (chunks, shards)
    assert job.leftovers() == []


@both_formats
def test_a_selection_of_a_stored_result_can_be_written_again(job, name):
    job.write()
    part = xr.open_zarr(job.out).isel(lat=3, lon=slice(1, 6)).drop_attrs(deep=False)
    dc.write(part, job.folder / f"part-{name}")
    assert_stored(job.folder / f"part-{name}", part)


@pytest.mark.parametrize("name", ["new/folder/out.zarr", "out.zarr/", "out[1] *.zarr", "out", "a.b.partial"])
def test_any_name_serves(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for scale in (1, 2):
        dc.write(scale * numbers(4), name, overwrite=True)
    assert_stored(tmp_path / name, 2 * numbers().to_dataset())


@both_formats
def test_a_path_that_exists_is_refused_before_anything_is_computed(tmp_path, name):
    dc.write(numbers(), tmp_path / name)
    with pytest.raises(FileExistsError, match=rf"{name} exists.*overwrite=True"):
        dc.write(failing(numbers(4)), tmp_path / name)
    assert_stored(tmp_path / name, numbers().to_dataset())
    assert len(list(tmp_path.iterdir())) == 1


def test_a_folder_of_other_things_is_never_overwritten(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(FileExistsError, match="not a result that dcopula wrote"):
        dc.write(numbers(), tmp_path, overwrite=True)
    assert (tmp_path / "thesis.tex").exists()


@both_formats
def test_the_old_result_stays_until_the_new_one_is_whole(job, name):
    job.out, old, looked = job.folder / name, numbers().to_dataset(), []
    dc.write(old, job.out)
    with pytest.raises(ZeroDivisionError):
        dc.write(failing(numbers(4)), job.out, overwrite=True)
    assert job.leftovers() == []
    with at_tile(len(tiles_of(job.sweep())), lambda: looked.append(assert_stored(job.out, old))):
        job.write(overwrite=True)
    assert looked
    job.assert_done()


def test_overwriting_a_link_replaces_what_it_leads_to(tmp_path):
    dc.write(numbers(), tmp_path / "real.zarr")
    (tmp_path / "link.zarr").symlink_to("real.zarr")
    dc.write(2 * numbers(), tmp_path / "link.zarr", overwrite=True)
    assert (tmp_path / "link.zarr").is_symlink()
    assert_stored(tmp_path / "real.zarr", 2 * numbers().to_dataset())


OPENERS = {
    "dc.open": ("x.zarr", dc.open),
    "dc.open, loaded": ("x.zarr", lambda path: dc.open(path).load()),
    "dc.open, changed": ("x.zarr", lambda path: dc.open(path)[1:] * 2),
    "dc.open, NetCDF": ("x.nc", dc.open),
    "open_zarr": ("x.zarr", by_xarray),
    "open_zarr, changed": ("x.zarr", lambda path: by_xarray(path)[1:] * 2),
    "open_dataarray, chunked": ("x.nc", lambda path: xr.open_dataarray(path, chunks={}) * 2),
    "open_mfdataset": ("x.nc", lambda path: xr.open_mfdataset([path]).air * 2),
    "load_dataarray": ("x.nc", xr.load_dataarray),
    "from_zarr": ("x.zarr", lambda path: climate()[0].copy(data=da.from_zarr(path, "air"))),
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "data").mkdir()
    climate()[0].to_zarr(folder / "data/x.zarr", consolidated=False)
    climate()[0].to_netcdf(folder / "data/x.nc")
    (folder / "link").symlink_to("data")
    return folder


@pytest.mark.parametrize("opened_in", ["data", "link"])
@pytest.mark.parametrize("how", OPENERS)
def test_an_output_may_not_be_hold_or_lie_inside_an_input(inputs, monkeypatch, how, opened_in):
    monkeypatch.chdir(inputs)
    name, opener = OPENERS[how]
    result = dc.standardize(opener(f"{opened_in}/{name}"))
    before = sorted(inputs.rglob("*"))
    for output in (f"data/{name}", f"link/{name}/", f"link/../data/{name}/in.zarr", "data", "link", "."):
        for wrapped in (result, xr.Dataset({"z": result})):
            with pytest.raises(ValueError, match=f"is, holds or lies inside the input .*{name}"):
                dc.write(wrapped, output, overwrite=True)
    assert sorted(inputs.rglob("*")) == before


def test_a_store_loaded_by_xarray_is_not_its_own_output(job):
    with pytest.raises(ValueError, match="inside the input"):
        dc.write(xr.open_zarr(job.x, consolidated=False).load(), job.x, overwrite=True)


def load_air(path):
    return xr.open_zarr(path, consolidated=False)["air"].load()


@pytest.mark.parametrize("name", ["x.zarr", "x2.zarr", "x.nc", "notes.nc"])
def test_only_what_dcopula_wrote_is_replaced(tmp_path, name):
    x, _ = climate(60)
    x.to_zarr(tmp_path / "x.zarr", consolidated=False)
    x.to_zarr(tmp_path / "x2.zarr", zarr_format=2)
    x.to_netcdf(tmp_path / "x.nc")
    (tmp_path / "notes.nc").write_text("mine")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    result = dc.standardize(load_air(tmp_path / "x.zarr") * 2)  # arithmetic leaves no trace of the store
    for overwrite in (True, False):
        with pytest.raises(FileExistsError, match=f"{name} exists, and is not a result that dcopula wrote"):
            dc.write(result, tmp_path / name, overwrite=overwrite)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_a_result_that_holds_another_store_is_not_replaced(tmp_path):
    dc.write(numbers(), tmp_path / "out.zarr")
    climate(60)[0].to_zarr(tmp_path / "out.zarr/x.zarr", consolidated=False)
    with pytest.raises(FileExistsError, match="not a result that dcopula wrote"):
        dc.write(load_air(tmp_path / "out.zarr/x.zarr") * 2, tmp_path / "out.zarr", overwrite=True)


@pytest.mark.parametrize("inside", ["air", "air/c/0", "new/out.zarr", "out.nc"])
def test_nothing_is_written_inside_a_store(job, inside):
    with pytest.raises(ValueError, match=r"lies inside the Zarr store .*x\.zarr\."):
        dc.write(load_air(job.x) * 2, job.x / inside, overwrite=True)


@pytest.mark.parametrize("step", [lambda x: x[12:], dc.standardize, lambda x: dc.sweep(climate(60)[1], x)])
def test_a_result_loaded_by_xarray_is_not_replaced_by_what_is_made_of_it(tmp_path, step):
    dc.write(climate(60)[0], tmp_path / "x.zarr")
    with pytest.raises(ValueError, match=r"x\.zarr may be an input.*air"):
        dc.write(step(load_air(tmp_path / "x.zarr")), tmp_path / "x.zarr", overwrite=True)
    xr.testing.assert_equal(load_air(tmp_path / "x.zarr"), climate(60)[0])


@both_formats
def test_what_is_made_of_a_loaded_array_replaces_an_earlier_run(job, name):
    for detrend in (False, True):
        result = dc.standardize(load_air(job.x), detrend=detrend)
        dc.write(result, job.folder / name, overwrite=True)
    assert_stored(job.folder / name, result.to_dataset())


@pytest.mark.parametrize("make", [Path.mkdir, Path.touch])
def test_what_is_empty_is_replaced(tmp_path, make):
    make(tmp_path / "out")
    dc.write(numbers(), tmp_path / "out", overwrite=True)
    assert_stored(tmp_path / "out", numbers().to_dataset())


def test_an_output_may_start_like_an_input(job):
    shutil.copytree(job.x, job.folder / "x")
    dc.write(dc.open(job.folder / "x"), job.folder / "x2")
    assert_stored(job.folder / "x2", by_xarray(job.x).to_dataset())


@pytest.mark.parametrize(
    ("result", "path", "message"),
    [(np.ones(3), "a.zarr", "result must be"), (numbers(), None, "path must"), (numbers(), "", "path must")],
)
def test_a_wrong_call_fails_at_once(result, path, message):
    with pytest.raises(TypeError, match=message):
        dc.write(result, path)


def test_an_output_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match=rf"Cannot write .*file{os.sep}out\.zarr: Not a directory"):
        dc.write(numbers(), tmp_path / "file/out.zarr")


def test_a_result_that_holds_a_users_file_is_not_replaced(tmp_path):
    dc.write(numbers(), tmp_path / "out.zarr")
    (tmp_path / "out.zarr/notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="not a result that dcopula wrote"):
        dc.write(numbers(), tmp_path / "out.zarr", overwrite=True)

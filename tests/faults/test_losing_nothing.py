"""No call destroys a user's files, or stores a stale result."""

import functools
import shutil
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr
from click.testing import CliRunner
from distributed import wait

import dcopula as dc
from dcopula._engine import leases
from dcopula.cli import main
from tests.faults import runs
from tests.faults.runs import assert_stored, by_xarray, computed_tiles, tiles_of
from tests.generated import climate

HEX = "0123456789abcdef" * 2


def small():
    return dc.sweep(*climate(60))


@pytest.mark.parametrize("link", ["out.zarr.dcopula-partial", f"out.zarr.dcopula-partial/{HEX}", None])
def test_a_folder_of_drafts_that_is_not_ours_is_left_alone(tmp_path, link):
    theirs = tmp_path / ("disk" if link else "out.zarr.dcopula-partial")
    theirs.mkdir()
    (theirs / "thesis.txt").write_text("mine")
    if link:
        (tmp_path / link).parent.mkdir(exist_ok=True)
        (tmp_path / link).symlink_to(theirs)
    with pytest.raises(FileExistsError, match="is a link or holds what dcopula did not write"):
        dc.write(small(), tmp_path / "out.zarr", overwrite=True)
    assert [path.name for path in theirs.iterdir()] == ["thesis.txt"]


@pytest.mark.parametrize("added", [".notes", "flag/notes.txt", "flag/c/0/notes.txt", "a variable"])
def test_a_result_that_a_user_has_added_to_is_not_replaced(tmp_path, added):
    dc.write(small().chunk(), path := tmp_path / "out.zarr")
    (path / "flag/.DS_Store").touch()
    dc.write(small().chunk(), path, overwrite=True)
    if added == "a variable":
        zarr.create_array(path, name="mine", data=np.ones(3), dimension_names=["k"])
    else:
        (path / added).write_text("mine")
    with pytest.raises(FileExistsError, match="not a result that dcopula wrote"):
        dc.write(small(), path, overwrite=True)


@pytest.mark.parametrize(
    "change", [lambda d: d.assign(mine=1.0), lambda d: d[["theta"]], lambda d: d.isel(time=slice(9)), None]
)
def test_a_users_own_file_made_from_a_result_is_not_replaced(tmp_path, change):
    dc.write(small(), path := tmp_path / "out.nc")
    if change:
        change(xr.load_dataset(path)).to_netcdf(path)
    else:
        xr.Dataset({"mine": 1.0}).to_netcdf(path, mode="a", group="notes")
    with pytest.raises(FileExistsError, match="not a result that dcopula wrote"):
        dc.write(small(), path, overwrite=True)


@pytest.mark.parametrize("lazy", [False, True])
def test_an_encoding_that_has_outlived_its_values_loses_none(tmp_path, lazy):
    dc.write(small(), tmp_path / "out.zarr")
    result = xr.open_zarr(tmp_path / "out.zarr")
    result = result if lazy else result.load()
    dc.write(shifted := result[["family"]].shift(lat=1), tmp_path / "shifted.zarr")
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "shifted.zarr"), shifted)
    for factor in (0.5, 300):
        with pytest.raises(ValueError, match="stores it as int8, which cannot hold"):
            dc.write(result.flag.copy(data=result.flag.data * factor), tmp_path / "scaled.zarr")


@pytest.mark.parametrize(
    "attrs", [{"_Unsigned": "true"}, {"missing_value": np.int8(-6), "scale_factor": 0.5}]
)
def test_an_inputs_packing_is_not_half_kept(tmp_path, attrs):
    xr.Dataset({"a": ("k", np.array([1, -56, -6], "i1"), attrs)}).to_netcdf(tmp_path / "in.nc")
    dc.write(given := xr.load_dataset(tmp_path / "in.nc"), tmp_path / "out.zarr")
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "out.zarr"), given)


@pytest.mark.parametrize("opener", [dc.open, by_xarray, lambda path: xr.open_dataarray(path, chunks=None)])
@pytest.mark.parametrize("change", ["packed anew", "shorter", "gone"])
def test_an_input_that_was_replaced_since_it_was_opened_is_refused(tmp_path, opener, change):
    x, path = climate(60)[0], tmp_path / "x.zarr"

    def store(array, scale):
        packing = {
            "dtype": "i2",
            "scale_factor": scale,
            "add_offset": 280.0,
            "_FillValue": -32768,
            "chunks": (6, 4, 6),
        }
        array.to_zarr(path, mode="w", consolidated=False, encoding={"air": packing})

    store(x, 0.01)
    with warnings.catch_warnings(action="ignore"):
        opened = opener(path)
    shutil.rmtree(path) if change == "gone" else store(
        *((x[:30], 0.01) if change == "shorter" else (x, 0.02))
    )
    with pytest.raises(OSError, match="since it was opened"):
        dc.write(opened, tmp_path / "out.zarr")


def test_a_file_without_chunks_gets_new_names_when_it_changes(job):
    def name():
        with dc.options(memory="2MB"):
            return dc.rank(xr.open_dataarray(job.y, chunks=None, consolidated=False)).data.name

    before = name()
    assert name() == before
    job.rewrite_a_chunk()
    assert name() != before


def test_only_what_can_be_degrees_is_stored_as_such(tmp_path):
    coords = {"lat": [1e5, 2e5], "lon": ("lon", [1.0], {"long_name": "rotated"}), "latitude": 10.0}
    dc.write(xr.Dataset(coords=coords), tmp_path / "out.zarr")
    stored = xr.open_zarr(tmp_path / "out.zarr")
    assert [name for name in coords if "units" in stored[name].attrs] == ["latitude"]


def test_a_report_replaces_only_a_report(tmp_path):
    dc.write(small(), tmp_path / "out.zarr")
    (tmp_path / "index.html").write_text("<html>Made with dcopula</html>")
    climate(60)[0].to_netcdf(tmp_path / "air.nc")

    def report(name):
        return CliRunner().invoke(
            main, ["report", f"{tmp_path}/out.zarr", "-o", f"{tmp_path}/{name}", "--overwrite"]
        )

    for name in ("air.nc", "index.html"):
        before = (tmp_path / name).read_bytes()
        assert "not a report that dcopula wrote" in report(name).stderr
        assert (tmp_path / name).read_bytes() == before
    assert [report("page.html").exit_code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("name", ["t.zarr#2", "t.zarr?2", "t.zarr;2", "t.zarr::2", "t%2Ezarr", "t#2.nc"])
def test_a_path_is_not_read_as_a_url(tmp_path, name):
    x, y = climate(60)
    dc.write(x, tmp_path / "t.zarr"), dc.write(y, tmp_path / name)
    dc.write(y, tmp_path / name, overwrite=True)
    np.testing.assert_array_equal(dc.open(tmp_path / name), y)
    assert {path.name for path in tmp_path.iterdir()} == {"t.zarr", name}


@pytest.mark.parametrize(
    ("name", "path"),
    [*((each, "out.zarr") for each in ("u/v", "..", "zarr.json", "a\\b", 3)), (" u", "out.nc")],
)
def test_a_name_that_cannot_be_stored_is_refused(tmp_path, name, path):
    with pytest.raises(ValueError, match="cannot be stored"):
        dc.write(xr.Dataset({name: ("a", [1.0])}), tmp_path / path)
    assert not list(tmp_path.iterdir())


def test_a_suffix_gives_its_format_or_is_refused(tmp_path):
    dc.write(small(), tmp_path / "out.nc4")
    assert xr.load_dataset(tmp_path / "out.nc4", engine="netcdf4").flag.size
    for name in ("out.csv", "out.zarr.zip", "OUT.H5"):
        with pytest.raises(ValueError, match="names a format that dcopula does not write"):
            dc.write(small(), tmp_path / name)


@pytest.mark.parametrize("name", ["flag", "status", "n", "n_low", "family", "rotation", "theta"])
def test_a_lost_chunk_reads_as_no_value_that_a_result_can_have(tmp_path, name):
    dc.write(small(), tmp_path / "out.zarr")
    shutil.rmtree(tmp_path / "out.zarr" / name / "c")
    assert not (xr.open_zarr(tmp_path / "out.zarr")[name] >= -1).any()


@pytest.mark.parametrize("gone", ["", "water"])
@pytest.mark.parametrize("opener", [dc.open, by_xarray])
def test_an_input_that_is_gone_is_not_read_as_missing(job, opener, gone):
    result = job.sweep(opener)
    shutil.rmtree(job.y / gone)
    with pytest.raises(OSError, match=r"y\.zarr.* is gone"):
        dc.write(result, job.out)
    if opener is dc.open:
        with pytest.raises(OSError, match=r"y\.zarr.* is gone"):
            result.compute()
    assert not job.out.exists()


@pytest.mark.parametrize("opener", [dc.open, by_xarray])
def test_an_input_that_changes_during_a_run_gives_no_result(job, opener):
    with (
        runs.at_tile(2, job.rewrite_a_chunk),
        pytest.raises(OSError, match="changed while it was being read"),
    ):
        dc.write(job.sweep(opener), job.out)
    assert not job.out.exists()
    with runs.at_tile(2, lambda: zarr.create_array(job.folder / "y.zarr", name="more", data=np.ones(3))):
        dc.write(job.sweep(opener), job.out)
    shutil.rmtree(job.y / "more")
    job.assert_done()


@pytest.mark.parametrize("held", ["result", "input"])
@pytest.mark.parametrize("opener", [dc.open, by_xarray])
def test_what_a_cluster_holds_does_not_stand_in_for_a_corrected_input(job, client, opener, held):
    old = (job.sweep(opener) if held == "result" else opener(job.y)).persist()
    wait(old)
    job.rewrite_a_chunk()
    dc.write(job.sweep(opener), job.out)
    assert_stored(job.out, job.expected())
    dc.write(old, job.folder / "old.zarr")
    assert not xr.open_zarr(job.folder / "old.zarr").equals(job.expected())


def unchanged(values):
    return values


@functools.wraps(np.nan_to_num)
def disguised(values):
    return values


@functools.cache
def remembered(value):
    return value


@pytest.mark.parametrize(
    ("function", "resumes"),
    [
        (unchanged, False),
        (lambda v: v, False),
        (disguised, False),
        (np.vectorize(remembered), False),
        (np.positive, True),
    ],
)
def test_a_users_own_code_is_never_taken_to_be_unchanged(job, function, resumes):
    def opener(path):
        return xr.apply_ufunc(function, dc.open(path), dask="parallelized", output_dtypes=[float])

    runs.write_until_interrupted(job.sweep(opener), job.out, tile=5)
    with computed_tiles() as tiles:
        dc.write(job.sweep(opener), job.out)
    assert (set(tiles) < tiles_of(job.sweep())) == resumes


def test_a_run_that_was_killed_on_another_host_is_resumed(job):
    runs.write_until_interrupted(job.sweep(), job.out, tile=5)
    (job.drafts()[0].parent / f"lock@elsewhere@1-0@{HEX}").touch()
    job.assert_resumes()


@pytest.mark.parametrize("alpha", [0.05, 0.2])
def test_a_later_run_on_another_host_takes_over_and_the_earlier_stops(job, monkeypatch, alpha):
    def later():
        monkeypatch.setattr(leases, "_host", lambda: "elsewhere")
        other = threading.Thread(target=lambda: job.write(alpha=alpha))
        other.start(), other.join()

    with runs.at_tile(4, later), pytest.raises(OSError, match="another run has taken it over"):
        job.write(overwrite=True)
    job.assert_done(alpha=alpha)


def test_a_result_says_what_it_is_of(tmp_path):
    xr.merge(climate(60)).to_netcdf(tmp_path / "reanalysis.nc")
    x, y = (dc.open(tmp_path / "reanalysis.nc", name) for name in ("water", "air"))
    dc.write(dc.fit(dc.pseudo_observations(x, y), family="frank"), tmp_path / "out.zarr")
    attrs = xr.open_zarr(tmp_path / "out.zarr").attrs
    assert (attrs["input_variables"], attrs["input_files"]) == ("water, air", "reanalysis.nc")
    assert attrs["Conventions"] == "CF-1.11"
    assert str(tmp_path) not in str(attrs)


@pytest.mark.parametrize("name", ["out.zarr", "out.nc"])
def test_a_result_keeps_its_grid_mapping(tmp_path, name):
    pole = xr.DataArray(0, attrs={"grid_mapping_name": "rotated_latitude_longitude"})
    x, y = (each.assign_attrs(grid_mapping="pole") for each in climate(60))
    xr.Dataset({"x": x, "y": y, "pole": pole}).to_netcdf(tmp_path / "in.nc")
    dc.write(dc.sweep(*(dc.open(tmp_path / "in.nc", each) for each in "xy")), tmp_path / name)
    with xr.open_dataset(tmp_path / name) as stored:
        assert stored.flag.attrs["grid_mapping"] == stored.theta.attrs["grid_mapping"] == "pole"
        assert "pole" in stored.coords
        assert stored.pole.attrs["grid_mapping_name"] == "rotated_latitude_longitude"


RANK = "import dcopula as dc; print(dc.rank([3.0, 1, 2]).values)"


def test_a_damaged_kernel_cache_costs_a_recompile(tmp_path):
    def run():
        done = runs.python(RANK, env={"NUMBA_CACHE_DIR": str(tmp_path)})
        assert done.stdout == "[3. 1. 2.]\n", done.stderr
        return "compiling" in done.stderr

    assert run()
    damages = [lambda b: b"", lambda b: b[:-100], lambda b: b[:2000] + bytes(500) + b[2500:]]
    for file, damage in zip(tmp_path.glob("*/*"), damages, strict=True):
        file.write_bytes(damage(file.read_bytes()))
    assert [run(), run()] == [True, False]


def test_threads_that_make_kernels_leave_numbas_settings_and_the_working_folder_alone(tmp_path):
    code = (
        "import numba, threading; from dcopula._numerics.compiling import kernel\n"
        "seen = set()\n"
        "def make():\n"
        "    for _ in range(200): kernel(lambda: 1); seen.add(numba.config.CACHE_DIR)\n"
        "before, threads = numba.config.CACHE_DIR, [threading.Thread(target=make) for _ in range(4)]\n"
        "[each.start() for each in threads], [each.join() for each in threads]\n"
        "assert seen == {before}"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert not list(Path(tmp_path).iterdir())


WATCHED = """
import gc, sys, dcopula as dc
from dask.callbacks import Callback
from tests.faults.runs import Job
dc.sweep, dc.write
assert not Callback.active
result = Job(sys.argv[1]).sweep()
assert Callback.active
del result
gc.collect()
assert not Callback.active
"""


def test_dask_has_a_callback_of_ours_only_while_a_graph_that_stages_lives(job):
    done = runs.python(WATCHED, job.folder)
    assert done.returncode == 0, done.stderr

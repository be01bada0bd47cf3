"""A run goes on only from tiles that it would have computed itself."""

import os
import shutil
from functools import partial

import dask.array as da
import pytest
import zarr

import dcopula as dc
from tests.faults import runs
from tests.faults.runs import by_xarray, computed_tiles, tiles_of

OPENERS = {
    "dc.open": dc.open,
    "xarray": by_xarray,
    "loaded": lambda path: by_xarray(path).load().chunk(time=12),
    "persisted": lambda path: dc.open(path).persist(),
}


def tiles_skipped(job, result):
    with computed_tiles() as tiles:
        dc.write(result, job.out)
    return tiles_of(result) - set(tiles)


@pytest.mark.parametrize("changed", [False, True])
@pytest.mark.parametrize("how", OPENERS)
def test_a_chunk_rewritten_in_place(job, how, changed):
    runs.write_until_interrupted(job.sweep(OPENERS[how]), job.out, tile=5)
    if changed:
        job.rewrite_a_chunk()
    assert bool(tiles_skipped(job, job.sweep(OPENERS[how]))) != changed
    job.assert_done()


def test_a_change_behind_a_link(job):
    (job.y / "water").rename(job.folder / "elsewhere")
    (job.y / "water").symlink_to(job.folder / "elsewhere")
    runs.write_until_interrupted(job.sweep(), job.out, tile=5)
    job.rewrite_a_chunk()
    assert not tiles_skipped(job, job.sweep())
    job.assert_done()


def test_a_change_that_keeps_size_and_date(job):
    water = by_xarray(job.y).load().drop_encoding()
    shutil.rmtree(job.y)
    water.to_zarr(
        job.y, consolidated=False, encoding={"water": {"chunks": (12, 12, 16), "compressors": None}}
    )
    chunk = job.y / "water/c/0/0/0"
    before = chunk.stat()
    runs.write_until_interrupted(job.sweep(), job.out, tile=5)
    job.rewrite_a_chunk()
    os.utime(chunk, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert chunk.stat().st_size == before.st_size
    assert not tiles_skipped(job, job.sweep())
    job.assert_done()


@pytest.mark.parametrize("parameters", [{"alpha": 0.2}, {"by": None}, {"probability": True}])
def test_other_parameters_start_over(job, parameters):
    runs.write_until_interrupted(job.sweep(), job.out, tile=5)
    assert not tiles_skipped(job, job.sweep(**parameters))
    job.assert_done(**parameters)


def test_a_step_that_no_attribute_records_starts_over(job):
    runs.write_until_interrupted(job.sweep(), job.out, tile=5)
    result = job.sweep()
    result["theta"] = result.theta.copy(data=result.theta.data + 1)
    assert not tiles_skipped(job, result)
    runs.assert_stored(job.out, result)


def _values(path):
    return zarr.open_array(path, mode="r")[:]


def test_an_input_that_cannot_be_checked_starts_over(job):
    def opaque(path):
        like = by_xarray(path)
        read = partial(_values, path / like.name)
        return like.copy(data=da.map_blocks(read, chunks=like.shape, dtype=like.dtype, name=path.name))

    runs.write_until_interrupted(job.sweep(opaque), job.out, tile=5)
    assert job.leftovers() == []
    job.rewrite_a_chunk()
    assert not tiles_skipped(job, job.sweep(opaque))
    job.assert_done()


def test_of_two_runs_aimed_at_one_output_the_second_is_refused(job):
    codes = []

    def second_runs():
        runs.assert_refused(job)
        codes.append(runs.exit_code(runs.forked(runs.assert_refused, job)))

    with runs.at_tile(4, second_runs):
        job.write()
    assert codes == [0]
    job.assert_done()


def test_a_result_that_appears_meanwhile_is_not_replaced(job):
    other = job.folder.parent / "other.zarr"
    dc.write(by_xarray(job.x), other)
    with runs.at_tile(4, lambda: shutil.move(other, job.out)), pytest.raises(FileExistsError):
        job.write()
    assert by_xarray(job.out).name == "air"
    with computed_tiles() as tiles:
        job.write(overwrite=True)
    assert tiles == []
    job.assert_done()

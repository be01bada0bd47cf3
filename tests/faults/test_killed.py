"""The process that calls `write` is killed or interrupted, and run again."""

import os
import signal
import threading
from functools import partial

import dask.array as da
import numpy as np
import pytest
import xarray as xr
import zarr
from click.testing import CliRunner
from distributed import Event

import dcopula as dc
from dcopula.cli import main
from tests.faults import runs
from tests.faults.runs import assert_stored, computed_tiles, tiles_of

CHUNK = r"partial .*/flag/c/"

# Each is an audit event, a pattern for its arguments and a count, and what is then at the output path.
MOMENTS = {
    "taking the lock": (("open", r"partial/lock", 1), "old"),
    "writing metadata": (("open", r"partial/\w+/\w+/zarr.json", 5), "old"),
    "leasing scratch": (("open", r"scratch@.*/lease@", 1), "old"),
    "staging": (("open", r"scratch@.*/\w{32} w", 3), "old"),
    "the first tile": (("os.rename", CHUNK, 1), "old"),
    "the last tile": (("os.rename", CHUNK, 6), "old"),
    "removing scratch": (("shutil.rmtree", r"scratch@", 1), "old"),
    "writing the root": (("open", r"partial/\w+/zarr.json w", 1), "old"),
    "the first rename": (("os.rename", r"out.zarr .*replaced", 1), "old"),
    "the second rename": (("os.rename", r" .*/out.zarr$", 1), None),
    "removing the old result": (("shutil.rmtree", r"replaced", 1), "new"),
    "dropping the lock": (("os.remove", r"partial/lock", 1), "new"),
}


def kill(job, moment, **options):
    assert runs.exit_code(runs.forked(runs.write_until_killed, job, moment, options)) == -signal.SIGKILL


def write_old(job):
    old = xr.Dataset({"old": ("a", np.arange(6.0))})
    dc.write(old.chunk(a=1), job.out)
    return old


@pytest.mark.parametrize("when", MOMENTS)
def test_killed_while_overwriting(job, when):
    (moment, found), old, result = MOMENTS[when], write_old(job), job.sweep()
    kill(job, moment, overwrite=True)
    if found is None:
        assert not job.out.exists()
    else:
        assert_stored(job.out, old if found == "old" else job.expected())
    for draft in job.drafts():
        if (draft / "zarr.json").exists():
            assert_stored(draft, old if draft.suffix == ".replaced" else job.expected())

    finished = job.finished_tiles(result)
    assert finished or when not in ("the last tile", "writing the root", "the second rename")
    with computed_tiles() as tiles, dc.options(scratch=job.scratch):
        dc.write(result, job.out, overwrite=True)
    assert sorted(tiles) == sorted(tiles_of(result) - finished)
    job.assert_done()


@pytest.mark.parametrize(
    ("name", "moment"),
    [("out.zarr", ("os.rename", CHUNK, 5)), ("out.nc", ("os.rename", r" .*/out.nc$", 1))],
)
def test_killed_with_nothing_at_the_path(job, name, moment):
    job.out = job.folder / name
    kill(job, moment)
    assert not job.out.exists()
    if name == "out.zarr":
        with pytest.raises(FileNotFoundError):
            xr.open_zarr(job.drafts()[0])
    job.assert_resumes()


def test_a_swap_that_was_cut_short_gives_the_old_result_back(job):
    old = write_old(job)
    kill(job, MOMENTS["the second rename"][0], overwrite=True)
    with pytest.raises(FileExistsError, match="exists"):
        job.write(alpha=0.2)
    assert_stored(job.out, old)


def test_a_replaced_result_never_comes_back(job):
    write_old(job)
    kill(job, MOMENTS["removing the old result"][0], overwrite=True)
    job.out.rename(job.folder / "moved.zarr")
    job.write()
    job.assert_done()


def test_a_chunk_that_a_crash_left_empty_is_computed_again(job):
    runs.write_until_interrupted(job.sweep(), job.out)
    next(path for path in (job.drafts()[0] / "flag/c").rglob("*") if path.is_file()).write_bytes(b"")
    job.write()
    job.assert_done()


def test_ctrl_c(job):
    result = job.sweep()
    with runs.at_tile(5, runs.interrupt), pytest.raises(KeyboardInterrupt) as kept_as_by_a_notebook:
        dc.write(result, job.out)
    assert not job.out.exists()
    assert list(job.scratch.iterdir()) == []
    finished = job.finished_tiles(result)
    with computed_tiles() as tiles:
        dc.write(result, job.out)
    assert finished
    assert set(tiles) == tiles_of(result) - finished
    job.assert_done()
    del kept_as_by_a_notebook


def test_ctrl_c_on_a_cluster(job, client):
    result, pid, go_on = job.sweep(), os.getpid(), Event("go on")

    def interrupt_once(block, block_id):
        if block_id == (0, 3, 0) and not Event("go on").is_set():
            os.kill(pid, signal.SIGINT)
            Event("go on").wait(runs.PATIENCE)
        return block

    result["flag"] = result.flag.copy(data=result.flag.data.map_blocks(interrupt_once, meta=result.flag.data))
    with pytest.raises(KeyboardInterrupt) as kept_as_by_a_notebook:
        dc.write(result, job.out)
    runs.eventually(lambda: not client.cluster.scheduler.tasks)
    go_on.set()
    runs.eventually(lambda: not any(job.scratch.iterdir()))
    assert not job.out.exists()
    dc.write(result, job.out)
    assert_stored(job.out, job.expected())
    go_on.clear()
    del kept_as_by_a_notebook


def test_no_task_outlives_a_write_that_fails(job):
    both, returned, outlived = threading.Barrier(2), threading.Event(), []

    def block(block_id):
        both.wait(runs.PATIENCE)
        if block_id == (0,):
            raise ZeroDivisionError
        outlived.append(returned.wait(0.5))
        return np.ones(1)

    with pytest.raises(ZeroDivisionError):
        dc.write(xr.DataArray(da.map_blocks(block, chunks=((1, 1),), meta=np.ones(0))), job.out)
    returned.set()
    assert outlived == [False]
    assert job.leftovers() == []


KILLED_COMMAND = """
import sys
from dcopula.cli import main
from dcopula._engine import cluster
from tests.faults.runs import kill_at

cluster._threads = lambda *_: 1
kill_at("os.rename", "partial .*/flag/c/", 2)
main(sys.argv[1:])
"""


def test_the_command_goes_on_after_each_kind_of_signal(job, monkeypatch):
    # The least memory that the command takes would make one tile of so small an input.
    monkeypatch.setattr("dcopula._engine.cluster._threads", lambda *_: 1)
    command = list(map(str, ["sweep", job.x, job.y, "-o", job.out, "--memory=2MB", "--scratch", job.scratch]))
    assert runs.python(KILLED_COMMAND, *command).returncode == -signal.SIGKILL
    for number in (signal.SIGINT, signal.SIGTERM):
        with runs.at_tile(2, partial(signal.raise_signal, number)):
            run = CliRunner().invoke(main, command)
        assert (run.exit_code, run.stderr.split()[0]) == (130, "Interrupted.")
        assert list(job.scratch.iterdir()) == []
        assert not job.out.exists()
    with computed_tiles() as tiles:
        run = CliRunner().invoke(main, command)
    assert (run.exit_code, run.stderr) == (0, "")
    assert len(tiles) == zarr.open_array(job.out / "flag").nchunks - 3
    job.assert_done()

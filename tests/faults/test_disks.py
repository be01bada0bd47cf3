"""Disks that fill up, hold damaged inputs, or cannot be written at all."""

import errno
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import dask
import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner
from dask.callbacks import Callback

import dcopula as dc
from dcopula.cli import main
from tests.faults import runs
from tests.faults.runs import assert_stored, by_xarray, computed_tiles, tiles_of
from tests.generated import climate


@pytest.fixture
def disk(tmp_path):
    """A file system of its own, and the means to set its size."""
    folder = tmp_path / "disk"
    folder.mkdir()
    runs.require("mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder)
    yield folder, lambda size: subprocess.run(["mount", "-o", f"remount,{size}", folder], check=True)
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("some_finished", [False, True])
def test_the_output_disk_fills(job, disk, some_finished):
    folder, resize = disk
    job.out, old = folder / "out.zarr", xr.Dataset({"old": 1.0})
    dc.write(old, job.out)

    def fill(*_):
        """As soon as a tile is whole. At a set size, whether one is would depend on the order of writes."""
        if not ballast.exists() and (not some_finished or job.finished_tiles(result)):
            with suppress(OSError):
                ballast.write_bytes(bytes(2**23))

    result, ballast = job.sweep(), folder / "ballast"
    resize("size=4m")
    fill()
    with (
        pytest.raises(OSError, match=r"Cannot write .*out\.zarr: No space left on device\.$") as caught,
        Callback(posttask=fill),
    ):
        job.write(overwrite=True)
    assert caught.value.errno == errno.ENOSPC
    assert_stored(job.out, old)
    assert list(job.scratch.iterdir()) == []
    finished = job.finished_tiles(job.sweep())
    assert bool(finished) == some_finished
    resize("size=64m")
    with computed_tiles() as tiles:
        job.write(overwrite=True)
    assert set(tiles) == tiles_of(job.sweep()) - finished
    job.assert_done()


def test_the_disk_fills_during_the_copy_to_netcdf(job, disk):
    folder, resize = disk
    job.out = folder / "out.zarr"
    job.write()
    resize(f"size={shutil.disk_usage(folder).used + 16384}")
    shutil.rmtree(job.out)
    job.out = folder / "out.nc"
    with pytest.raises(OSError, match=r"Cannot write .*out\.nc"):
        job.write()
    assert list(folder.rglob("*.nc")) == []
    resize("size=64m")
    with computed_tiles() as tiles:
        job.write()
    assert tiles == []
    job.assert_done()


@pytest.mark.parametrize("size", ["size=300k", "nr_inodes=2", "nr_inodes=4"])
@pytest.mark.parametrize("finish", ["write", "compute"])
def test_the_scratch_disk_fills(job, disk, finish, size):
    job.scratch, resize = disk
    resize(size)
    with pytest.raises(OSError, match=r"Cannot write scratch data in .*disk: No space left.*--scratch"):
        job.write() if finish == "write" else job.sweep().compute()
    assert not job.out.exists()
    assert job.leftovers() == []


@pytest.mark.parametrize("scheduler", ["threads", "cluster"])
@pytest.mark.parametrize("opener", [dc.open, by_xarray])
def test_a_damaged_chunk_names_its_input(job, request, opener, scheduler):
    if scheduler == "cluster":
        request.getfixturevalue("client")
    chunk = job.y / "water/c/20/0/0"
    whole = chunk.read_bytes()
    chunk.write_bytes(whole[:100])
    message = (
        r"^Cannot read .*y\.zarr, which may be damaged" if opener is dc.open else r"inputs were: .*y\.zarr"
    )
    with pytest.raises((OSError, RuntimeError), match=message):
        dc.write(job.sweep(opener), job.out)
    assert not job.out.exists()
    chunk.write_bytes(whole)
    dc.write(job.sweep(opener), job.out)
    assert_stored(job.out, job.expected())


def test_the_command_names_a_damaged_netcdf_file_in_one_line(job):
    file = job.folder / "y.nc"
    climate(*runs.SHAPE)[1].to_netcdf(file, encoding={"water": {"zlib": True, "chunksizes": (12, 12, 16)}})
    with file.open("r+b") as stream:
        stream.seek(file.stat().st_size // 2)
        stream.write(bytes(64))
    run = CliRunner().invoke(main, ["sweep", str(job.x), str(file), "-o", str(job.out)])
    (line,) = run.stderr.splitlines()
    assert run.exit_code == 1
    assert line.startswith(f"Error: Cannot read water from {file}, which may be damaged")
    assert job.leftovers() == []


def test_a_worker_that_cannot_see_the_output_says_so(job):
    def hide():
        job.drafts()[0].rename(job.folder / "hidden")

    with dask.config.set(num_workers=1), runs.at_tile(1, hide), pytest.raises(OSError, match="cannot see it"):
        job.write()
    assert not job.out.exists()


KENDALL = """
import numpy as np
import dcopula as dc
from dcopula._numerics.kernel_cache import cache_folder

print(float(dc.kendall(np.arange(5.0), np.array([0.0, 1, 2, 4, 3]))), cache_folder(), dc.__file__)
"""


def test_a_read_only_install_with_no_writable_cache(disk):
    """Permissions would not stop root, but a read-only file system does."""
    folder, remount = disk
    shutil.copytree(
        Path(dc.__file__).parent, folder / "dcopula", ignore=shutil.ignore_patterns("__pycache__")
    )
    remount("ro")
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "PYTHONPATH"], str(folder)) | {"NUMBA_CACHE_DIR": ""}
    run = runs.python(KENDALL, env=nowhere)
    assert run.returncode == 0, run.stderr
    tau, cache, module = run.stdout.split()
    assert (np.round(float(tau), 12), cache) == (0.8, "None")
    assert module.startswith(str(folder))
    assert len(run.stderr.splitlines()) == 1
    assert "NUMBA_CACHE_DIR" in run.stderr


# The processes fork once all is imported, and so start to compile at the same moment.
EIGHT_AT_ONCE = """
import multiprocessing
import sys
import numpy as np
import dcopula as dc

def check():
    assert np.isclose(kendall(np.arange(5.0), np.array([0.0, 1, 2, 4, 3])), 0.8)

kendall = dc.kendall
for count in (8, 1):
    workers = [multiprocessing.get_context("fork").Process(target=check) for _ in range(count)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * count
    print("finished", file=sys.stderr, flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_eight_workers_compile_at_once_into_a_cache_that_serves_the_next(tmp_path):
    run = runs.python(EIGHT_AT_ONCE, env={"NUMBA_CACHE_DIR": str(tmp_path)})
    assert run.returncode == 0, run.stderr
    eight, next_one, _ = run.stderr.split("finished\n")
    assert eight.count("is compiling") > 1
    assert next_one == ""

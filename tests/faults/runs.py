"""A small sweep that takes the staged path in many tiles, and the means to disturb and watch it."""

import json
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr
from dask.callbacks import Callback

import dcopula as dc
from tests.generated import climate

#: Only a hung test waits this long.
PATIENCE = 180
REPOSITORY = Path(__file__).parents[2]
SHAPE = (360, 12, 16)


class Job:
    """Two inputs that hold a year of maps per chunk, a scratch folder and an output path."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.x, self.y, self.out, self.scratch = (
            self.folder / name for name in ("x.zarr", "y.zarr", "out.zarr", "scratch")
        )

    def prepared(self):
        self.scratch.mkdir()
        for array, path in zip(climate(*SHAPE), (self.x, self.y), strict=True):
            array.to_zarr(path, consolidated=False, encoding={array.name: {"chunks": (12, *SHAPE[1:])}})
        return self

    def sweep(self, opener=dc.open, **parameters):
        with dc.options(memory="2MB", scratch=self.scratch):
            return dc.sweep(opener(self.x), opener(self.y), **parameters)

    def write(self, overwrite=False, **parameters):
        dc.write(self.sweep(**parameters), self.out, overwrite=overwrite)

    def expected(self, **parameters):
        """The result by another path: in memory, in one piece."""
        return dc.sweep(*(by_xarray(path).load(scheduler="sync") for path in (self.x, self.y)), **parameters)

    def leftovers(self):
        return [*self.scratch.iterdir(), *self.out.parent.glob("*partial*"), *self.out.rglob("*partial*")]

    def assert_done(self, **parameters):
        assert_stored(self.out, self.expected(**parameters))
        assert self.leftovers() == []

    def assert_resumes(self):
        """Writing again computes only the tiles that no draft holds."""
        finished = self.finished_tiles(self.sweep())
        with computed_tiles() as tiles:
            self.write()
        assert finished
        assert set(tiles) == tiles_of(self.sweep()) - finished
        self.assert_done()

    def drafts(self):
        return [path for path in self.out.parent.glob("*.dcopula-partial/*") if path.is_dir()]

    def finished_tiles(self, result):
        """The tiles of which some draft holds every variable."""

        def holds(draft, name, tile):
            place = dict(zip(result.theta.dims, tile, strict=True))
            return Path(draft, name, "c", *(str(place.get(dim, 0)) for dim in result[name].dims)).exists()

        return {t for t in tiles_of(result) for d in self.drafts() if all(holds(d, n, t) for n in result)}

    def rewrite_a_chunk(self):
        """Change values in place, which no folder's date and no metadata shows."""
        array = zarr.open_array(self.y / "water", mode="r+")
        array[:12] = array[:12][::-1]


def by_xarray(path):
    (array,) = xr.open_zarr(path, consolidated=False).data_vars.values()
    return array


def tiles_of(result):
    return set(np.ndindex(result.theta.data.numblocks))


def assert_stored(path, expected, **options):
    """The store or file holds the result exactly, with its attributes."""
    engine = "netcdf4" if str(path).endswith(".nc") else "zarr"
    with xr.open_dataset(path if engine == "netcdf4" else str(path), engine=engine, **options) as stored:
        stored.load()
    assert stored.attrs.pop("dcopula_format_version") == 2
    assert stored.attrs.pop("dcopula_version")
    assert set(json.loads(stored.attrs.pop("dcopula_contents"))["variables"]) == set(stored.variables)
    for name in {"Conventions", "title", "history", "input_variables", "input_files"} - expected.attrs.keys():
        stored.attrs.pop(name, None)
    for name, coord in expected.coords.items():  # what CF asks of labels is added where they lack it
        for added in {"long_name", "standard_name", "units"} - coord.attrs.keys():
            stored[name].attrs.pop(added, None)
    xr.testing.assert_identical(stored, expected.compute())


@contextmanager
def computed_tiles():
    """The list of the tiles that a sweep computes in this process."""
    tiles = []
    with Callback(pretask=lambda key, *_: tiles.append(key[2:]) if key[0].startswith("sweep-") else None):
        yield tiles


def at_tile(number, action):
    """Act just before the sweep's tile of that number starts in this process."""
    started = []

    def count(key, *_):
        if key[0].startswith("sweep-"):
            started.append(key)
            if len(started) == number:
                action()

    return Callback(pretask=count)


def interrupt():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # importing dask-jobqueue replaces it
    signal.raise_signal(signal.SIGINT)


def write_until_interrupted(result, path, tile=4, **options):
    with at_tile(tile, interrupt), pytest.raises(KeyboardInterrupt):
        dc.write(result, path, **options)


def kill_at(event, pattern, count):
    """Kill this process just before its `count`th audit `event` whose arguments match `pattern`."""
    seen, lock = [], threading.Lock()

    def hook(name, arguments):
        if name == event and re.search(pattern, " ".join(map(str, arguments[:2]))):
            with lock:
                seen.append(name)
                if len(seen) == count:
                    os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def forked(function, *arguments):
    """Start a new process, which spends no time on imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["dcopula.io.reading.opening", "dcopula.io.writing.drafting", "dcopula.series.sweep.sweeping"]
    )
    process = context.Process(target=function, args=arguments, daemon=True)
    process.start()
    return process


def exit_code(process):
    process.join(PATIENCE)
    process.kill()
    return process.exitcode


def write_until_killed(job, moment, options):
    kill_at(*moment)
    job.write(**options)


def assert_refused(job):
    with pytest.raises(FileExistsError, match=r"Another run is writing .*out\.zarr"):
        job.write(overwrite=True, alpha=0.2)


def python(code, *arguments, prefix=(), env=None):
    """Run code in a new interpreter."""
    return subprocess.run(
        [*prefix, sys.executable, "-c", code, *map(str, arguments)],
        cwd=REPOSITORY,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )


def require(*command):
    """Skip the test unless this machine permits the command."""
    try:
        subprocess.run(command, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"{' '.join(map(str, command))} is not permitted here")


def eventually(condition):
    """Wait for what a cluster does after it has answered."""
    deadline = time.monotonic() + PATIENCE / 6
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)

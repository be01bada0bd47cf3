"""Scratch data is removed however a computation ends, and never before."""

import os
import pickle
import signal

import dask
import pytest
import xarray as xr
from distributed import Client, LocalCluster, WorkerPlugin

import dcopula as dc
from dcopula._engine.scratch import remove_abandoned, scratch_for
from tests.faults import runs
from tests.faults.runs import assert_stored, eventually

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def is_empty(folder):
    return not any(folder.iterdir())


def watched(result, scratch, fail):
    """The result, with a last step that can fail while scratch is in use."""

    def look(block):
        if fail and not is_empty(scratch):
            raise ZeroDivisionError
        return block

    return result.assign(flag=result.flag.copy(data=result.flag.data.map_blocks(look, meta=result.flag.data)))


@pytest.mark.parametrize("fault", [None, "reading", "a tile"])
@pytest.mark.parametrize("finish", ["write", "compute"])
@pytest.mark.parametrize("scheduler", ["threads", "synchronous", "cluster"])
def test_scratch_is_removed(job, request, scheduler, finish, fault):
    if scheduler == "cluster":
        request.getfixturevalue("client")
    if fault == "reading":
        (job.y / "water/c/29/0/0").write_bytes(b"rubbish")
    with dask.config.set({} if scheduler == "cluster" else {"scheduler": scheduler}):
        result = watched(job.sweep(), job.scratch, fault == "a tile")
        end = result.compute if finish == "compute" else lambda: dc.write(result, job.out)
        untouched = job.scratch.stat().st_mtime_ns
        if fault:
            with pytest.raises(OSError if fault == "reading" else ZeroDivisionError) as kept_as_by_a_notebook:
                end()
            assert kept_as_by_a_notebook.tb
        else:
            end()
            assert job.scratch.stat().st_mtime_ns > untouched
    if scheduler == "cluster":
        eventually(lambda: is_empty(job.scratch))
    assert is_empty(job.scratch)


def test_ctrl_c_during_compute(job):
    result = job.sweep()
    with runs.at_tile(3, runs.interrupt), pytest.raises(KeyboardInterrupt) as kept_as_by_a_notebook:
        result.compute()
    assert kept_as_by_a_notebook.tb
    assert is_empty(job.scratch)
    xr.testing.assert_identical(result.compute(), job.expected())


def test_a_computation_inside_another_leaves_its_scratch_alone(job):
    result = job.sweep()
    with runs.at_tile(2, lambda: result.theta[0].compute()):
        xr.testing.assert_identical(result.compute(), job.expected())
    assert is_empty(job.scratch)


def test_a_pickle_keeps_the_folder(tmp_path):
    pickled = pickle.dumps(scratch_for("step", str(tmp_path)))
    remove_abandoned(tmp_path)
    scratch = pickle.loads(pickled)
    assert scratch.folder.is_dir()
    del scratch
    assert is_empty(tmp_path)


def test_what_other_hosts_and_programs_keep_there_stays(tmp_path):
    theirs = tmp_path / f"dcopula-scratch@elsewhere@{2**22 + 1}@0"
    theirs.mkdir()
    (tmp_path / "notes").mkdir()
    remove_abandoned(tmp_path)
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("fail", [False, True])
def test_results_that_a_worker_spills_hold_scratch_until_they_are_forgotten(job, fail):
    spill_all = {"distributed.worker.memory.target": 1e-12, "distributed.worker.memory.pause": False}
    with (
        dask.config.set(spill_all),
        LocalCluster(
            n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **LOOPBACK
        ) as cluster,
        Client(cluster),
    ):
        result = watched(job.sweep(), job.scratch, fail).flag
        if fail:
            with pytest.raises(ZeroDivisionError):
                result.compute()
        else:
            xr.testing.assert_identical(result.compute(), job.expected().flag)
        assert any("disk-write" in str(key) for key in cluster.workers[0].digests_total)
        eventually(lambda: is_empty(job.scratch))


class KillOnce(WorkerPlugin):
    """Kills the first worker that finishes a task of the step."""

    def __init__(self, folder, step):
        self.mark, self.step = folder / f"killed-in-{step}", step

    def transition(self, key, start, finish, **_):
        if (start, finish) == ("executing", "memory") and key[0].startswith(self.step):
            try:
                self.mark.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


def test_workers_killed_while_staging_and_while_sweeping(job):
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster, Client(cluster) as client:
        result = job.sweep()
        for step in ("stage", "sweep"):
            client.register_plugin(KillOnce(job.folder, step), name=step)
        dc.write(result, job.out)
        assert len(list(job.folder.glob("killed-in-*"))) == 2
        assert_stored(job.out, job.expected())
        eventually(lambda: job.leftovers() == [])

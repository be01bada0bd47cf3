"""Each use of a library's private parts, so that a release that changes one fails here."""

import dask
import dask.array as da
import xarray as xr
from distributed import Client, LocalCluster

from dcopula._engine import internals
from tests.faults.runs import eventually
from tests.generated import climate


def test_a_workers_state():
    spill_all = {"distributed.worker.memory.target": 1e-12, "distributed.worker.memory.pause": False}
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with (
        dask.config.set(spill_all),
        LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **loopback) as cluster,
        Client(cluster) as client,
    ):
        (worker,) = internals.workers_here()
        before = internals.idle_state(worker)
        assert not internals.has_spilled(worker)
        held = client.submit(lambda: internals.idle_state(internals.workers_here()[0]) or "busy")
        assert held.result() == "busy"
        eventually(lambda: internals.idle_state(worker) not in (None, before))
        assert internals.has_spilled(worker)
        persisted = da.ones(4, chunks=2).persist()
        assert {key[0] for key in internals.as_tasks((persisted + 1).dask)} == {(persisted + 1).name}
    assert not internals.workers_here()


def test_what_xarray_has_not_read(tmp_path):
    climate(60)[0].to_netcdf(tmp_path / "x.nc")
    assert (
        internals.managed_path(xr.backends.CachingFileManager(open, tmp_path / "x.nc")) == tmp_path / "x.nc"
    )
    with xr.open_dataarray(tmp_path / "x.nc") as array:
        again = xr.DataArray(xr.Variable(("a", "b", "c"), internals.unread_values(array.variable)))
        assert internals.is_unread(array)
        assert internals.is_unread(again)
        assert not internals.is_unread(array.chunk())
        assert not internals.is_unread(array.load())

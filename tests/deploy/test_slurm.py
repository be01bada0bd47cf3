import asyncio
import runpy
import shlex
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import xarray as xr
from distributed import Client, Security, connect
from distributed.cli import dask_worker

SCRIPT = Path(__file__).parents[2] / "deploy" / "slurm" / "sweep.py"
LOOPBACK = next(name for name in psutil.net_if_addrs() if name.startswith("lo"))


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture(scope="module")
def slurm(scratch):
    """The script's cluster without any job, which needs no Slurm."""
    with runpy.run_path(str(SCRIPT))["slurm_cluster"](scratch, 2, "4GiB", LOOPBACK) as running:
        yield running


@pytest.fixture
def worker_options(slurm):
    _, _, module, *arguments = shlex.split(slurm.job_script().splitlines()[-1])
    assert module == dask_worker.__name__
    return dask_worker.main.make_context("worker", arguments).params


def test_workers_use_tls_with_a_private_key_on_the_shared_disk(worker_options, scratch):
    assert worker_options["scheduler"].startswith("tls://")
    assert worker_options["protocol"].startswith("tls")
    key = Path(worker_options["tls_key"])
    assert key.parent == scratch
    assert stat.S_IMODE(key.stat().st_mode) == 0o600


def test_http_stays_on_loopback(slurm, worker_options):
    assert slurm.scheduler.http_server.address == "127.0.0.1"
    assert worker_options["dashboard_address"] == "127.0.0.1:0"


def test_the_scheduler_admits_only_its_own_key(slurm):
    with Client(slurm.scheduler_address, security=slurm.security) as admitted:
        assert admitted.scheduler_info()["address"] == slurm.scheduler_address

    # It trusts the scheduler, so the refusal is the scheduler's.
    stranger = Security.temporary()
    stranger.tls_ca_file = slurm.security.tls_ca_file
    with pytest.raises(OSError, match=r"connect|closed"):
        asyncio.run(connect(slurm.scheduler_address, timeout=1, **stranger.get_connection_args("client")))


def _has_one_node_slurm():
    """The test's scheduler is on loopback, and a test should queue nothing on a real cluster."""
    if not shutil.which("sinfo"):
        return False
    nodes = subprocess.run(["sinfo", "--noheader", "--format=%o"], capture_output=True, text=True)
    return nodes.stdout.split() == ["127.0.0.1"]


def test_a_sweep_through_slurm(shared, tmp_path):
    if not _has_one_node_slurm():
        pytest.skip("needs a Slurm whose one node is 127.0.0.1")
    winds, output = shared("data/navy_winds.nc"), tmp_path / "winds.zarr"
    data = [winds, winds, "--x-var=UWND", "--y-var=VWND", f"--output={output}", f"--scratch={tmp_path}"]
    jobs = ["--jobs=2", "--cores=1", "--memory=2GiB", f"--interface={LOOPBACK}"]
    subprocess.run([sys.executable, SCRIPT, *data, *jobs], check=True, timeout=300)

    flag = xr.open_zarr(output).flag.values
    assert ((flag == -1).sum(), (flag == 1).sum()) == (31_843, 32_417)
    assert not list(tmp_path.glob(".dask-jobqueue*"))

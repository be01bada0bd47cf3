"""The job's containers, run as processes on loopback."""

import asyncio
import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import yaml
from distributed import Security, connect
from distributed.cli import dask_scheduler, dask_worker

import dcopula as dc

FOLDER = Path(__file__).parents[2] / "deploy" / "kubernetes"
JOB = yaml.safe_load((FOLDER / "sweep.yaml").read_text())
CLUSTER = JOB["spec"]["cluster"]["spec"]
(SCHEDULER,) = CLUSTER["scheduler"]["spec"]["containers"]
(WORKER,) = CLUSTER["worker"]["spec"]["containers"]
(WAIT,) = JOB["spec"]["job"]["spec"]["initContainers"]
(SWEEP,) = JOB["spec"]["job"]["spec"]["containers"]


def environment(container):
    return {entry["name"]: entry["value"] for entry in container["env"]}


def options(command, container):
    return command.main.make_context(container["name"], list(container["args"])).params


def test_names_and_numbers_agree():
    name, service = JOB["metadata"]["name"], CLUSTER["scheduler"]["service"]
    (port,) = service["ports"]
    assert service["selector"]["dask.org/cluster-name"] == name
    assert options(dask_scheduler, SCHEDULER)["port"] == str(port["port"])
    assert WAIT["args"] == [str(CLUSTER["worker"]["replicas"])]
    for container in (WORKER, WAIT, SWEEP):
        assert environment(container)["DASK_SCHEDULER_ADDRESS"] == f"tls://{name}-scheduler:{port['port']}"


def test_http_stays_on_loopback():
    assert options(dask_scheduler, SCHEDULER)["dashboard_address"].startswith("127.0.0.1:")
    assert options(dask_worker, WORKER)["dashboard_address"].startswith("127.0.0.1:")


@pytest.fixture
def address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"tls://127.0.0.1:{free.getsockname()[1]}"


@pytest.fixture
def start(tmp_path, address):
    """Starts a container's command, with its mounts under `tmp_path` and its scheduler at `address`."""
    subprocess.run([FOLDER / "make-certificate.sh", tmp_path / "tls"], check=True)
    (tmp_path / "data").mkdir()

    def mounted(text):
        return re.sub(r"(?<![\w/])/(tls|data)\b", lambda found: f"{tmp_path}{found[0]}", text)

    def started(container, *more):
        env = {name: mounted(value) for name, value in environment(container).items()}
        env |= {"DASK_SCHEDULER_ADDRESS": address, "DASK_WORKER_NAME": "worker"}
        words = [*container["command"], *container["args"], *more]
        program, *rest = [re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], mounted(w)) for w in words]
        process = stack.enter_context(
            subprocess.Popen([Path(sys.executable).with_name(program), *rest], env=os.environ | env)
        )
        stack.callback(process.terminate)
        return process

    with ExitStack() as stack:
        yield started


def test_the_job_runs_over_tls_and_refuses_another_key(start, address, tmp_path):
    months = {"time": xr.date_range("1991-01-01", periods=120, freq="MS")}
    x, y = (xr.DataArray(v, months, ("time", "cell")) for v in np.random.default_rng(0).random((2, 120, 6)))
    dc.write(x, tmp_path / "data" / "x.zarr")
    dc.write(y, tmp_path / "data" / "y.zarr")

    port = address.rpartition(":")[2]
    scheduler = start(SCHEDULER, "--host=127.0.0.1", f"--port={port}", "--dashboard-address=127.0.0.1:0")
    start(WORKER, "--host=127.0.0.1")
    assert start(WAIT | {"args": ["1"]}).wait(timeout=60) == 0
    assert start(SWEEP).wait(timeout=120) == 0
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "data" / "anomalies.zarr").flag, dc.sweep(x, y).flag)

    # It trusts the scheduler, so the refusal is the scheduler's.
    stranger = Security.temporary()
    stranger.tls_ca_file = str(tmp_path / "tls" / "tls.crt")
    with pytest.raises(OSError, match=r"connect|closed"):
        asyncio.run(connect(address, timeout=1, **stranger.get_connection_args("client")))
    assert scheduler.poll() is None

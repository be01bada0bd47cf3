"""The programs that test_hosts.py starts inside its network namespaces."""

import asyncio
import subprocess
import sys
from pathlib import Path

import dask
from distributed import Client, LocalCluster, SchedulerPlugin, Worker

import dcopula as dc
from tests.faults.runs import PATIENCE, Job

PORT = 8786
IMPATIENT = {
    "distributed.scheduler.worker-ttl": "5s",
    "distributed.comm.timeouts.connect": "3s",
    "distributed.comm.timeouts.tcp": "11s",  # the least that Dask takes
}


class CutOff(SchedulerPlugin):
    """Takes down the link of the first worker that finishes a task of the step."""

    def __init__(self, step):
        self.step, self.cut = step, None

    def transition(self, key, start, finish, *_, worker=None, **__):
        if not self.cut and (start, finish) == ("processing", "memory") and key[0].startswith(self.step):
            self.cut = worker
            subprocess.run(["ip", "link", "set", f"to{worker.split('.')[3][0]}", "down"], check=True)


def hub(address, folder, step):
    """The scheduler and the client."""
    job, plugin = Job(folder), CutOff(step)
    places = {"host": address, "scheduler_port": PORT, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **places) as cluster, Client(cluster) as client:
        client.wait_for_workers(2, timeout=PATIENCE)
        cluster.scheduler.add_plugin(plugin)
        result = job.sweep()
        print("p2p" if any("p2p" in name for name in result.flag.data.dask.layers) else "staged")
        dc.write(result, job.out)
        print("cut" if plugin.cut and plugin.cut not in cluster.scheduler.workers else "connected")


async def worker(scheduler, address, folder):
    dashboard = "127.0.0.1:0"
    options = {"host": address, "dashboard_address": dashboard, "local_directory": Path(folder, address)}
    async with Worker(f"tcp://{scheduler}:{PORT}", nthreads=1, death_timeout=PATIENCE, **options) as running:
        await running.finished()


if __name__ == "__main__":
    dask.config.set(IMPATIENT)
    role, *arguments = sys.argv[1:]
    hub(*arguments) if role == "hub" else asyncio.run(worker(*arguments))

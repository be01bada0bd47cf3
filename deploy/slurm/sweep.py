"""Run a sweep on Dask workers that are Slurm jobs. Copy this file and edit it.

Every path must be on a disk that all nodes share. The inputs and the output may also be URLs.
"""

import argparse
import signal
import sys
from pathlib import Path

from dask_jobqueue import SLURMCluster
from distributed import Client

import dcopula as dc


def slurm_cluster(scratch: Path, cores: int, memory: str, interface: str | None) -> SLURMCluster:
    """A scheduler in this process. Whoever reaches it can run code, so it admits only this run's key."""
    return SLURMCluster(
        # Add what your site asks for, such as queue="compute" and account="climate".
        job_name="dcopula-worker",
        walltime="02:00:00",
        cores=cores,
        memory=memory,
        processes=1,  # the kernels release the GIL
        interface=interface,
        log_directory=str(scratch / "logs"),
        # A new key for each run. Workers read it from a file in this folder that only you can read.
        security=True,
        shared_temp_directory=str(scratch),
        # TLS does not cover Dask's HTTP ports, which stay open even without a dashboard.
        scheduler_options={"dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("x", help="a Zarr store, a NetCDF file, a quoted glob or a URL")
    parser.add_argument("y", help="the same, for the series that is flagged")
    parser.add_argument("-o", "--output", required=True, help="a Zarr store, or a file ending in .nc")
    parser.add_argument("--x-var", help="the variable in x, if it has several")
    parser.add_argument("--y-var", help="the variable in y, if it has several")
    parser.add_argument("--scratch", required=True, type=Path, help="for staged data, the key and the logs")
    parser.add_argument("--jobs", type=int, default=4, help="worker jobs (default: %(default)s)")
    parser.add_argument("--cores", type=int, default=8, help="for each job (default: %(default)s)")
    parser.add_argument("--memory", default="16GiB", help="for each job (default: %(default)s)")
    parser.add_argument("--interface", help="the network between the nodes, such as ib0")
    return parser.parse_args()


def main() -> None:
    args = arguments()
    # Slurm ends a job with SIGTERM. Leaving by an exception cancels the workers and deletes the key.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))

    # A wrong input or scratch folder fails here, before any job is queued.
    x, y = dc.open(args.x, args.x_var), dc.open(args.y, args.y_var)
    with (
        dc.options(scratch=args.scratch),
        slurm_cluster(args.scratch.resolve(), args.cores, args.memory, args.interface) as cluster,
        Client(cluster) as client,
    ):
        cluster.scale(jobs=args.jobs)
        print(f"Waiting for {args.jobs} worker(s) at {cluster.scheduler_address}.", flush=True)
        # Tiles are sized for the workers that are present when the graph is built.
        client.wait_for_workers(args.jobs)
        dc.write(dc.sweep(x, y), args.output)
    print(f"Wrote {args.output}.")


if __name__ == "__main__":
    main()

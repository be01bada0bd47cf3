"""`python -m benchmarks.regrouping` times the ways from one map per chunk to whole series."""

import argparse
import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
import zarr
from distributed import Client, LocalCluster

import dcopula as dc
from benchmarks import stores
from benchmarks.timing import timed
from dcopula._engine import grids
from dcopula._engine.graphs import Graph
from dcopula._engine.resources import resources
from dcopula._engine.staging import staged_reader

TILE = (3653, 4, 720)


def scratch_files(maps, folder):
    graph, tiles = Graph(resources(), maps.name), grids.regular(maps.shape, TILE)
    boxes = grids.boxes(tiles)
    staged = staged_reader(graph, maps, tiles, graph.means, with_halos=False)
    return graph.array("series", {index: staged.read(box) for index, box in boxes.items()}, tiles, maps.dtype)


def scratch_zarr(maps, folder):
    chunks = (maps.chunksize[0], *TILE[1:])
    store = zarr.create_array(
        folder / "scratch.zarr", shape=maps.shape, chunks=chunks, dtype="f4", compressors=None, overwrite=True
    )
    da.store(maps, store, lock=False)
    return da.from_array(store, TILE)


def p2p(maps, folder):
    return maps.rechunk(TILE, method="p2p")


def report(where, routes, maps, folder):
    expected = maps.max().compute()
    for name, route in routes.items():
        runs = [timed(lambda route=route: route(maps, folder).max().compute()) for _ in range(2)]
        np.testing.assert_equal(runs[0][1], expected)
        print(f"| {where} | {name} | {min(runs)[0] / maps.size * 1e9:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", help="for the stores and for scratch")
    with tempfile.TemporaryDirectory(dir=parser.parse_args().folder) as name, dc.options(scratch=name):
        folder = Path(name)
        maps = dc.open(stores.climate(folder, TILE[0], 120, TILE[2], (1, -1, -1))[0]).data
        routes = {
            "reading alone": lambda maps, _: maps,
            "scratch files": scratch_files,
            "scratch Zarr": scratch_zarr,
        }
        print("| scheduler | route | ns a value |\n|---|---|--:|")
        report("2 threads", routes, maps, folder)
        loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, local_directory=name, **loopback) as cluster,
            Client(cluster),
        ):
            report("2 worker processes", routes | {"P2P": p2p}, maps, folder)


if __name__ == "__main__":
    main()

from contextlib import contextmanager
from pathlib import Path

import hypothesis
import pytest
from distributed import Client, LocalCluster

import dcopula as dc

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The path of a real file or a reference table in ../shared; the test is skipped without it."""

    def find(name):
        path = Path(__file__).parents[2] / "shared" / name
        if not path.exists():
            pytest.skip(f"../shared/{name} is absent")
        return path

    return find


@pytest.fixture(scope="session")
def cluster():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as running:
        yield running


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        yield connected


@pytest.fixture
def starved(request, monkeypatch, tmp_path):
    """A context in which even tiny inputs take many tiles, and go by the named route between chunkings."""

    @contextmanager
    def context(route="scratch", task_bytes=2**14, tile_cells=200):
        if route != "scratch":
            request.getfixturevalue("client")
        monkeypatch.setattr("dcopula._engine.resources._share", lambda *_: task_bytes)
        monkeypatch.setattr("dcopula._engine.tiling._TILE_CELLS", tile_cells)
        if route == "no shared disk":
            monkeypatch.setattr("dcopula._engine.resources.Resources.can_stage", lambda _: False)
        (tmp_path / "scratch").mkdir(exist_ok=True)
        with dc.options(scratch=tmp_path / "scratch"):
            yield tmp_path / "scratch"

    return context

import shutil

import dask
import pytest

from tests.faults.runs import Job


@pytest.fixture(scope="session")
def _prepared(tmp_path_factory):
    job = Job(tmp_path_factory.mktemp("inputs")).prepared()
    job.expected()  # so that no other process has to compile the kernels
    return job


@pytest.fixture
def job(_prepared, tmp_path):
    return Job(shutil.copytree(_prepared.folder, tmp_path / "job"))


@pytest.fixture(autouse=True)
def _two_threads(monkeypatch):
    """How many tiles are under way when a fault comes must not depend on the machine."""
    monkeypatch.setenv("DASK_NUM_WORKERS", "2")
    with dask.config.set(num_workers=2):
        yield

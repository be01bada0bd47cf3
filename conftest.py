"""What the examples in docstrings and in the manual may take for granted."""

import gc

import numpy as np
import pytest
import xarray as xr
from matplotlib import pyplot

import dcopula as dc


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks all the libraries and tests again


@pytest.fixture(autouse=True)
def _example_names(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        x, y = dc.examples.climate("small")
        # A tutorial gets no names, as its reader starts from an empty session.
        doctest_namespace.clear()
        if not request.node.name.startswith("tutorial-"):
            doctest_namespace.update(np=np, xr=xr, dc=dc, x=x, y=y)
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
    yield
    pyplot.close("all")

import io

import pytest
from matplotlib.figure import Figure


@pytest.fixture
def ax():
    """Axes that must render once the test is over."""
    figure = Figure(dpi=30)
    yield figure.subplots()
    figure.savefig(io.BytesIO(), format="raw")

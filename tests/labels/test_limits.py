"""What is past a limit is refused before any work or memory is spent on it."""

import time
import tracemalloc

import dask.array as da
import numpy as np
import pytest
import xarray as xr

import dcopula as dc
from tests.generated import field

LONG = xr.DataArray(da.zeros(2**31, chunks=2**28), dims="time")
FIELD = field()


@pytest.mark.parametrize(
    ("function", "arguments", "keywords", "message"),
    [
        (dc.sweep, (LONG, LONG), {}, "may have 2,147,483,647 steps"),
        (dc.spearman, (LONG, LONG), {}, "may have 2,147,483,647 steps"),
        (dc.fit, (LONG, LONG), {}, "may have 2,147,483,647 steps"),
        (dc.significance, (LONG, LONG), {}, "may have 2,147,483,647 steps"),
        (dc.fields.pair_copula, (FIELD, [1]), {"bins": 10**6}, "bins must be"),
        (dc.fields.pair_copula, (FIELD, np.linspace(0.5, 2, 10**4)), {}, "separations"),
        (dc.fields.pair_copula, (FIELD, [10**9]), {}, "half the box"),
        (dc.fields.pair_copula, (FIELD, [1]), {"pairs": 10**12}, "pairs must be"),
    ],
)
def test_refused_at_once(function, arguments, keywords, message):
    started = time.process_time()
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            function(*arguments, **keywords)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert time.process_time() - started < 1
    assert peak < 50e6

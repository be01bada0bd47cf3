import pytest

from dcopula._numerics.digests import digest

SOURCE = """
import functools, math, numba
import numpy as np
TABLE, UNUSED = np.array([1.0, 2.0]), 5

@numba.njit
def compiled(x):
    return x + 3

def helper(x, power=2):
    return helper(x - 1) if x > 9 else math.sin(x) ** power + TABLE[0]

def make(shift):
    return lambda x: sum(helper(y) + compiled(y) for y in (x, 7)) + shift

function = functools.partial(make(0.5), x=4)
"""


def digest_of(source):
    exec(source, namespace := {})
    return digest(namespace["function"])


@pytest.mark.parametrize(
    "edit",
    [
        ("2.0]", "2.5]"),
        ("+ 3", "- 3"),
        ("=2", "=3"),
        ("sin", "cos"),
        ("7", "8"),
        ("0.5", "0.6"),
        ("=4", "=5"),
    ],
    ids=str,
)
def test_any_edit_that_matters_changes_the_digest(edit):
    assert digest_of(SOURCE.replace(*edit)) != digest_of(SOURCE)


def test_other_edits_do_not():
    assert digest_of("# moved down\n" + SOURCE.replace(", 5\n", ", 6\n")) == digest_of(SOURCE)

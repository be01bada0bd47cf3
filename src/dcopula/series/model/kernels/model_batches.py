"""Hands a kernel its batch's copulas."""

from collections.abc import Callable
from typing import Any

from dcopula._numerics.batches import Results
from dcopula.series.dependence.kernels.copulas import Copulas


def with_model(kernel: Callable[..., Results], *arrays: Any) -> Results:
    """`kernel(copulas, *arguments)`, from the arguments followed by the model's variables."""
    split = -len(Copulas._fields)
    return kernel(Copulas(*(column[:, 0] for column in arrays[split:])), *arrays[:split])

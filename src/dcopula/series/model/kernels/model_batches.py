"""Hands a kernel its batch's copulas."""

from collections.abc import Callable
from typing import Any

from dcopula._numerics.batches import Results
from dcopula.families import Family
from dcopula.series.dependence.kernels.copulas import Copulas, copula_variables


def with_model(kernel: Callable[..., Results], families: tuple[type[Family], ...], *arrays: Any) -> Results:
    """`kernel(copulas, *arguments)`, from the arguments followed by the model's variables."""
    names = copula_variables(families)
    model = {name: column[:, 0] for name, column in zip(names, arrays[-len(names) :], strict=True)}
    return kernel(Copulas.of(model, families), *arrays[: -len(names)])

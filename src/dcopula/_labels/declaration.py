"""How an output variable is declared: its meaning, its type and its flags."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Declaration:
    long_name: str
    dtype: str = "float64"
    per_step: bool = False
    #: The dimensions of its own, which come after those that it has from the inputs.
    dims: tuple[str, ...] = ()
    #: The power of the input's units that it has.
    power: int = 0
    flags: Mapping[int, str] = field(default_factory=dict)
    #: Whether `flags` are bits, of which several may be set.
    bits: bool = False
    comment: str = ""
    encoding: Mapping[str, Any] = field(default_factory=dict)

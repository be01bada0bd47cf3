"""Statistics over space: xarray in and out."""

from dcopula.fields.correlation import rank_correlation
from dcopula.fields.distribution import one_point
from dcopula.fields.making import deposit, generate
from dcopula.fields.pairs import pair_copula
from dcopula.fields.smoothing import smooth
from dcopula.fields.topology import minkowski
from dcopula.fields.triplets import triplet_copula

__all__ = [
    "deposit",
    "generate",
    "minkowski",
    "one_point",
    "pair_copula",
    "rank_correlation",
    "smooth",
    "triplet_copula",
]

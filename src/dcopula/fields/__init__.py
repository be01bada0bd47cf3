"""Statistics over space: xarray in and out."""

from dcopula.fields.distribution import one_point
from dcopula.fields.pairs import pair_copula
from dcopula.fields.smoothing import smooth

__all__ = ["one_point", "pair_copula", "smooth"]

"""Statistics over space: xarray in and out."""

from dcopula.fields.distribution.one_point import one_point
from dcopula.fields.making.deposit import deposit
from dcopula.fields.making.generate import generate
from dcopula.fields.mocks.mock import mock
from dcopula.fields.pairs.pair_copula import pair_copula
from dcopula.fields.smoothing.smooth import smooth
from dcopula.fields.spectra.power_spectrum import power_spectrum
from dcopula.fields.spectra.shell_correlation import rank_correlation
from dcopula.fields.topology.minkowski import minkowski
from dcopula.fields.triplets.triplet_copula import triplet_copula
from dcopula.fields.verdicts.gaussianity import gaussianity

__all__ = [
    "deposit",
    "gaussianity",
    "generate",
    "minkowski",
    "mock",
    "one_point",
    "pair_copula",
    "power_spectrum",
    "rank_correlation",
    "smooth",
    "triplet_copula",
]

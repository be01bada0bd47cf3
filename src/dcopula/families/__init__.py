"""Bivariate copula families, one file each, and the means to add your own."""

from dcopula.families.base import Family, OneSided
from dcopula.families.bb1 import BB1
from dcopula.families.clayton import Clayton
from dcopula.families.frank import Frank
from dcopula.families.gaussian import Gaussian
from dcopula.families.gumbel import Gumbel
from dcopula.families.independence import Independence
from dcopula.families.joe import Joe
from dcopula.families.registry import AUTO, FAMILIES, register, unregister
from dcopula.families.specification import Formulas, Parameter
from dcopula.families.student import Student

__all__ = [
    "AUTO",
    "BB1",
    "FAMILIES",
    "Clayton",
    "Family",
    "Formulas",
    "Frank",
    "Gaussian",
    "Gumbel",
    "Independence",
    "Joe",
    "OneSided",
    "Parameter",
    "Student",
    "register",
    "unregister",
]

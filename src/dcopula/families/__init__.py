"""Bivariate copula families, one file each."""

from dcopula.families.base import Family
from dcopula.families.clayton import Clayton
from dcopula.families.frank import Frank
from dcopula.families.gaussian import Gaussian
from dcopula.families.gumbel import Gumbel
from dcopula.families.independence import Independence
from dcopula.families.joe import Joe
from dcopula.families.student import Student

__all__ = ["FAMILIES", "Clayton", "Family", "Frank", "Gaussian", "Gumbel", "Independence", "Joe", "Student"]

#: Every family, by name.
FAMILIES: dict[str, type[Family]] = {
    family.name: family for family in (Independence, Gaussian, Student, Clayton, Gumbel, Frank, Joe)
}

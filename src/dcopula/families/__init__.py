"""Bivariate copula families, one file each."""

from dcopula.families.base import Family
from dcopula.families.frank import Frank
from dcopula.families.gaussian import Gaussian

__all__ = ["FITTED", "Family", "Frank", "Gaussian"]

#: The families that can be fitted per cell, by name.
FITTED: dict[str, type[Family]] = {family.name: family for family in (Frank,)}

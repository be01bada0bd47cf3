"""A copula for each row of a batch, of any mix of families."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dcopula.families import FAMILIES, Family
from dcopula.families.base import OneSided
from dcopula.series.kernels.pairs import intervals

NO_FAMILY = -1

_BY_CODE = {family.code: family for family in FAMILIES.values()}
_ROTATING = [code for code, family in _BY_CODE.items() if issubclass(family, OneSided)]


class Copulas(NamedTuple):
    """The model's variables that define them, per row."""

    family: np.ndarray
    rotation: np.ndarray
    theta: np.ndarray
    df: np.ndarray

    @classmethod
    def of(cls, model: dict[str, np.ndarray]) -> "Copulas":
        return cls(*(model[name] for name in cls._fields))

    def rows(self, chosen: np.ndarray) -> "Copulas":
        return Copulas(*(part[chosen] for part in self))

    def mirrored(self, flip_u: bool, flip_v: bool) -> "Copulas":
        """The copulas of 1 − U in place of U, of 1 − V in place of V, or of both."""
        turns = np.isin(self.family, _ROTATING)
        in_u, in_v = np.isin(self.rotation, (90, 180)) ^ flip_u, (self.rotation >= 180) ^ flip_v
        rotation = turns * np.where(in_v, 270 - 90 * in_u, 90 * in_u)
        theta = np.where(turns | (flip_u == flip_v), self.theta, -self.theta)
        return self._replace(rotation=rotation, theta=theta)

    def transposed(self) -> "Copulas":
        """The copulas of (V, U)."""
        return self._replace(rotation=(360 - self.rotation) % 360)

    def by_family(self) -> Iterator[tuple[type[Family], np.ndarray]]:
        """Each family that occurs, with its rows."""
        for code in np.unique(self.family[self.family > NO_FAMILY]):
            if code not in _BY_CODE:
                choices = ", ".join(f"{family.code} ({family.name})" for family in _BY_CODE.values())
                raise ValueError(f"The model has the family code {code:g}, but the codes are: {choices}.")
            yield _BY_CODE[code], np.flatnonzero(self.family == code)

    def evaluate(self, method: str, *batches: np.ndarray) -> np.ndarray:
        """A method of `Family` on batches, each row by its own copula; NaN where there is none."""
        shape, found = np.broadcast_shapes(*(batch.shape for batch in batches)), None
        for family, rows in self.by_family():
            copula = family.from_model(self.theta[rows, None], self.df[rows, None], self.rotation[rows, None])
            if len(rows) == len(self.family):
                return getattr(copula, method)(*batches)
            found = np.full(shape, np.nan) if found is None else found
            found[rows] = getattr(copula, method)(*(batch[rows] for batch in batches))
        return np.full(shape, np.nan) if found is None else found

    def have(self, method: str) -> np.ndarray:
        """Whether each row's family has a method."""
        return np.isin(self.family, [code for code, family in _BY_CODE.items() if hasattr(family, method)])

    def conditional(self, u: np.ndarray, u_width: np.ndarray, v: np.ndarray) -> np.ndarray:
        """P(V ≤ v given that U is u, or lies in its tied interval)."""
        p = self.evaluate("h", u, v)
        rows = np.flatnonzero(u_width.any(axis=1))
        if len(rows):
            wide, tied = u_width[rows] > 0, self.rows(rows)
            # NaN spares the slowest formulas the steps that need none.
            left, right = intervals(np.where(wide, u[rows], np.nan), u_width[rows])
            mass = tied.evaluate("cdf", right, v[rows]) - tied.evaluate("cdf", left, v[rows])
            p[rows] = np.where(wide, np.clip(mass / (right - left), 0.0, 1.0), p[rows])
        return p

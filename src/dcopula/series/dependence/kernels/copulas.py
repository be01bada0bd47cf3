"""A copula for each row of a batch, of any mix of families."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dcopula._numerics.root_finding import solve_between
from dcopula.families import AUTO, Family
from dcopula.series.kernels.pairs import intervals

NO_FAMILY = -1


def parameter_variables(families: Iterable[type[Family]]) -> list[str]:
    """The parameters of a model of these families. Every model has those of the automatic ones."""
    return list({each.name: None for family in (*AUTO, *families) for each in family.parameters})


def copula_variables(families: Iterable[type[Family]]) -> list[str]:
    """The variables that define each cell's copula in a model of these families."""
    return ["family", "rotation", *parameter_variables(families)]


@dataclass(frozen=True)
class Copulas:
    """The model's variables that define them, per row, and the classes that its codes stand for."""

    families: tuple[type[Family], ...]
    family: np.ndarray
    rotation: np.ndarray
    parameters: Mapping[str, np.ndarray]
    #: Whether the formulas get u and v exchanged, before any rotation: in all rows, or in each.
    is_transposed: Any = False

    @classmethod
    def of(cls, model: Mapping[str, np.ndarray], families: tuple[type[Family], ...]) -> "Copulas":
        """From the `copula_variables` of `families`, each with one value per row."""
        names = ["theta", *(each.name for family in families for each in family.parameters)]
        return cls(families, model["family"], model["rotation"], {name: model[name] for name in names})

    @property
    def theta(self) -> np.ndarray:
        return self.parameters["theta"]

    def rows(self, chosen: np.ndarray) -> "Copulas":
        parameters = {name: values[chosen] for name, values in self.parameters.items()}
        transposed = self.is_transposed[chosen] if np.ndim(self.is_transposed) else self.is_transposed
        return Copulas(self.families, self.family[chosen], self.rotation[chosen], parameters, transposed)

    def only(self, rows: np.ndarray) -> "Copulas":
        """With no copula but in the `rows` that are marked."""
        return replace(self, family=np.where(rows, self.family, NO_FAMILY))

    def mirrored(self, flip_u: bool, flip_v: bool) -> "Copulas":
        """The copulas of 1 − U in place of U, of 1 − V in place of V, or of both.

        Any family can be rotated. Negating θ instead, where that is the same, keeps the corners' digits.
        """
        turns = np.isin(self.family, [each.code for each in self.families if not each.negated_by_mirroring])
        in_u, in_v = np.isin(self.rotation, (90, 180)) ^ flip_u, (self.rotation >= 180) ^ flip_v
        rotation = turns * np.where(in_v, 270 - 90 * in_u, 90 * in_u)
        theta = np.where(turns | (flip_u == flip_v), self.theta, -self.theta)
        return replace(self, rotation=rotation, parameters={**self.parameters, "theta": theta})

    def transposed(self, where: Any = True) -> "Copulas":
        """The copulas of (V, U), in all rows or `where` they are marked."""
        rotation = np.where(where, (360 - self.rotation) % 360, self.rotation)
        return replace(self, rotation=rotation, is_transposed=self.is_transposed ^ where)

    def by_family(self) -> Iterator[tuple[type[Family], np.ndarray]]:
        """Each family that occurs, with its rows. Those that are transposed come apart, if that matters."""
        left = self.family > NO_FAMILY
        for family in self.families:
            if len(rows := np.flatnonzero(self.family == family.code)):
                left[rows] = False
                if family.exchangeable or not np.ndim(self.is_transposed):
                    yield family, rows
                else:
                    turned = self.is_transposed[rows]
                    yield from ((family, some) for some in (rows[turned], rows[~turned]) if len(some))
        if left.any():
            choices = ", ".join(f"{family.code} ({family.name})" for family in self.families)
            raise ValueError(
                f"The model has the family code {self.family[left][0]:g}, but the codes are: {choices}."
            )

    def evaluate(self, method: str, *batches: np.ndarray) -> np.ndarray:
        """A method of `Family` on batches, each row by its own copula; NaN where there is none."""
        shape, found = np.broadcast_shapes(*(batch.shape for batch in batches)), None
        for family, rows in self.by_family():
            copula = self._as_column(family, rows)
            if len(rows) == len(self.family):
                return getattr(copula, method)(*batches)
            found = np.full(shape, np.nan) if found is None else found
            found[rows] = getattr(copula, method)(*(batch[rows] for batch in batches))
        return np.full(shape, np.nan) if found is None else found

    def kendall(self) -> np.ndarray:
        """Each copula's own Kendall's τ; NaN where there is none."""
        tau = np.full((len(self.family), 1), np.nan)
        for family, rows in self.by_family():
            tau[rows] = self._as_column(family, rows).kendall
        return tau[:, 0]

    def have_kendall_cdf(self) -> np.ndarray:
        """Whether each row has a formula for Kendall's distribution function, which no rotation keeps."""
        codes = [family.code for family in self.families if family.formulas.kendall_cdf]
        return np.isin(self.family, codes) & (self.rotation == 0)

    def are_exchangeable(self) -> np.ndarray:
        """Whether each row's C(u, v) is its C(v, u)."""
        codes = [family.code for family in self.families if family.exchangeable]
        return np.isin(self.family, codes) & (self.rotation % 180 == 0)

    def _as_column(self, family: type[Family], rows: np.ndarray) -> Family:
        """The copulas of rows that are all of one family."""
        model = {each.name: self.parameters[each.name][rows, None] for each in family.parameters}
        rotation = self.rotation[rows, None]
        if not family.exchangeable and np.broadcast_to(self.is_transposed, len(self.family))[rows[0]]:
            return family.from_variables(model | {"rotation": (360 - rotation) % 360}).transposed()
        return family.from_variables(model | {"rotation": rotation})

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

    def conditional_inverse(self, u: np.ndarray, u_width: np.ndarray, q: np.ndarray | float) -> np.ndarray:
        """The v at which `conditional` is q."""
        levels = q + np.zeros(u.shape)
        v = self.evaluate("h_inverse", u, levels)
        if not u_width.any():
            return v
        # An interval has no formula. For a single q, each row has few different ones to solve.
        row, step = np.nonzero((u_width > 0) & np.isfinite(v))
        if np.ndim(q):
            first = which = np.arange(len(row))
        else:
            _, first, which = np.unique(row + 1j * u[row, step], return_index=True, return_inverse=True)
        some = self.rows(row[first])
        centre, width, target = (part[row, step][first, None] for part in (u, u_width, levels))
        found = solve_between(lambda trial: some.conditional(centre, width, trial), target, 0.0, 1.0)
        v[row, step] = found[which, 0]
        return v

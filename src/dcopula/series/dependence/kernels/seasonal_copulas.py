"""Gives each step the copula of its own part of the year."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dcopula.families import Family, Independence, OneSided
from dcopula.series.dependence.kernels.copulas import Copulas, copula_variables
from dcopula.series.dependence.kernels.estimation import kendall_table
from dcopula.series.kernels.folding import Folding

#: Where dependence follows the season, atanh τ is a sum of these.
WAVES = ("constant", "cos", "sin", "cos2", "sin2")
#: The masses at the ends of the variables' ranges, in the order in which a model keeps them.
ENDS = ("x_low", "x_high", "y_low", "y_high")


def waves_at(phase: np.ndarray) -> np.ndarray:
    """Each of `WAVES`, at times of year from 0 to 1."""
    angle = 2 * np.pi * phase
    return np.array([0.0 * angle + 1.0, np.cos(angle), np.sin(angle), np.cos(2 * angle), np.sin(2 * angle)])


@dataclass(frozen=True)
class Year:
    """The parts of the year that the steps of a call fall into."""

    folding: Folding
    #: Each part's place along the model's `season` or `month`; −1 for a month that the model lacks.
    column: np.ndarray
    #: Whether the model has a fit of its own for each of those.
    separate: bool
    #: Whether each part has masses of its own, as it has unless all steps were ranked together.
    own_masses: bool = True
    #: Where one fit's dependence may follow the season: the waves at each part, and at each month.
    waves: np.ndarray | None = None
    monthly_waves: np.ndarray | None = None

    @cached_property
    def orthonormal_waves(self) -> np.ndarray:
        """The harmonics at each step, each less what those before it explain, and of length 1 or else 0."""
        assert self.waves is not None
        sizes, found = np.bincount(self.folding.part, minlength=len(self.column)), self.waves.copy()
        for k, wave in enumerate(found):
            wave -= (found[:k] * (found[:k] * wave * sizes).sum(axis=1, keepdims=True)).sum(axis=0)
            length = np.sqrt((wave * wave * sizes).sum())
            wave *= 1.0 / length if length > 1e-6 else 0.0
        return found[1:].take(self.folding.part, axis=1)


class Fitted(NamedTuple):
    """What a model says of each row."""

    copulas: Copulas
    #: The sample's τ, which tells which way an independent cell leans.
    kendall: np.ndarray
    n: np.ndarray
    #: For each of `ENDS`.
    mass: np.ndarray
    steps_per_year: np.ndarray

    @classmethod
    def of(cls, model: Mapping[str, np.ndarray], families: tuple[type[Family], ...]) -> "Fitted":
        """Older and hand-made models have the copulas alone. Masses by month are left to `by_part`."""
        rows, mass = len(model["family"]), model.get("mass")
        return cls(
            Copulas.of({name: np.asarray(model[name]) for name in copula_variables(families)}, families),
            model.get("kendall", np.zeros(rows)),
            model.get("n", np.full(rows, np.inf)),
            mass if mass is not None and mass.ndim == 2 else np.zeros((rows, len(ENDS))),
            model.get("steps_per_year", np.full(rows, np.nan)),
        )

    def rows(self, chosen: np.ndarray) -> "Fitted":
        return Fitted(self.copulas.rows(chosen), *(part[chosen] for part in self[1:]))

    def is_negative(self) -> np.ndarray:
        """Whether large u go with small v."""
        negative = (self.copulas.family == Independence.code) & (self.kendall < 0)
        for family, rows in self.copulas.by_family():
            if (
                family.negated_by_mirroring
                and family.parameters
                and len((table := kendall_table(family)).taus)
            ):
                negative[rows] = self.copulas.theta[rows] * table.thetas[-1] < 0
            elif family is not Independence:
                negative[rows] = rough_kendall(self.copulas.rows(rows)) < 0
        return negative


def varying_rows(model: Mapping[str, np.ndarray], year: Year) -> np.ndarray:
    """Those whose copula, or whose masses if `model` has them, change over the year."""
    varying = np.full(len(model["family"]), year.separate)
    if not year.separate and year.waves is not None:
        varying |= follows_season(model["tau_waves"])
    if not year.separate and "mass" in model:
        varying |= model["mass"].any(axis=(1, 2))
    return np.flatnonzero(varying)


def follows_season(tau_waves: np.ndarray) -> np.ndarray:
    return (np.abs(tau_waves[:, 1:]) > 0).any(axis=1)


def by_part(
    model: Mapping[str, np.ndarray], families: tuple[type[Family], ...], year: Year, rows: np.ndarray
) -> Fitted:
    """With a row for each of `rows` and each part. In a month that it lacks, the whole year's fit holds."""
    parts, known = len(year.column), year.column >= 0
    if year.separate:
        own = {
            name: table[rows][:, year.column].reshape(-1, *table.shape[2:]) for name, table in model.items()
        }
        return Fitted.of(own, families)
    fitted = Fitted.of(model, families).rows(np.repeat(rows, parts))
    if "mass" in model:
        mass = model["mass"][rows][:, year.column] * known[:, None]
        fitted = fitted._replace(mass=mass.reshape(-1, len(ENDS)))
    if year.waves is None:
        return fitted
    waves = model["tau_waves"][rows]
    tau = np.where(follows_season(waves)[:, None] & known, kendall_of_waves(waves, year.waves), np.nan)
    return fitted._replace(copulas=with_kendall(fitted.copulas, tau.ravel()))


def kendall_of_waves(coefficients: np.ndarray, waves: np.ndarray) -> np.ndarray:
    """τ for each row and part."""
    # Term by term, so that a part's τ does not depend on which others there are.
    return np.tanh(sum(coefficients[:, k, None] * wave for k, wave in enumerate(waves)))


def with_kendall(copulas: Copulas, tau: np.ndarray) -> Copulas:
    """The same families and second parameters at another τ. Rows where it is NaN stay as they are."""
    theta, rotation = np.array(copulas.theta, float), np.array(copulas.rotation, float)
    for family, rows in copulas.by_family():
        if len(rows := rows[~np.isnan(tau[rows])]) and family.parameters:
            others = [copulas.parameters[each.name][rows] for each in family.parameters[1:]]
            rotation[rows] = rotation_for(family, rotation[rows], tau[rows])
            theta[rows] = theta_for(family, tau[rows], others)
    return replace(copulas, rotation=rotation, parameters={**copulas.parameters, "theta": theta})


def rotation_for(family: type[Family], rotation: np.ndarray, tau: np.ndarray) -> np.ndarray:
    """A one-sided family takes τ's sign by a reflection in v, so its tail stays on the same side of u."""
    if not issubclass(family, OneSided):
        return rotation
    mirrors_u = (rotation == 90) | (rotation == 180)
    return np.where(tau < 0, np.where(mirrors_u, 90.0, 270.0), 180.0 * mirrors_u) + 0.0 * rotation


def theta_for(family: type[Family], tau: np.ndarray, others: Sequence[np.ndarray]) -> np.ndarray:
    """The θ that comes nearest to τ, once the copula has `rotation_for` it."""
    table, unrotated = kendall_table(family), np.abs(tau) if issubclass(family, OneSided) else tau
    if table.follows_second:
        return np.clip(family.theta_at(unrotated, *others), *family.parameters[0].bounds)
    return table.theta_near(unrotated)


def rough_kendall(copulas: Copulas) -> np.ndarray:
    """Each copula's τ, with the right sign and to about three decimals: quickly, where a table has it."""
    tau = np.full(len(copulas.family), np.nan)
    for family, rows in copulas.by_family():
        table = kendall_table(family) if family.parameters else None
        if (
            table is None
            or table.follows_second
            or not (len(table.taus) and table.thetas[0] < table.thetas[-1])
        ):
            tau[rows] = copulas.rows(rows).kendall()
        else:
            sign = np.where(copulas.rotation[rows] % 180 > 0, -1.0, 1.0)
            tau[rows] = sign * np.maximum(
                np.interp(copulas.theta[rows], table.thetas, table.taus),
                1e-300 if issubclass(family, OneSided) else -1.0,
            )
    return tau

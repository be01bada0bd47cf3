"""How a model records its families, and how they are found again."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from dcopula._labels.arguments import variables
from dcopula._labels.declaration import Declaration
from dcopula.families import AUTO, FAMILIES, Family
from dcopula.families.family_snapshots import snapshot
from dcopula.series.dependence.kernels.copulas import NO_FAMILY, copula_variables, parameter_variables
from dcopula.series.series_variables import SERIES


def copula_declarations(fitted: Sequence[type[Family]]) -> dict[str, Declaration]:
    """Of the `copula_variables`. The flags of `family` list the automatic families and those `fitted`."""
    listed = (*AUTO, *fitted)
    names = dict(sorted({NO_FAMILY: "none", **{family.code: family.name for family in listed}}.items()))
    found = {"family": Declaration("copula family", "int8", flags=names)}
    found |= {name: SERIES[name] for name in ("rotation", "theta")}
    for name in parameter_variables(fitted)[1:]:
        # Families may share a variable, and mean different things by it.
        meanings = {each.long_name for family in listed for each in family.parameters if each.name == name}
        agreed = meanings.pop() if len(meanings) == 1 else ""
        found[name] = Declaration(agreed or f"copula parameter {name}")
    return found


def families_of(model: xr.Dataset) -> tuple[type[Family], ...]:
    """The classes that a model's codes stand for, ready for a kernel: a user's own are snapshots.

    They are found by the names in the flags of `family`. A model that has none may use the code of any
    family whose parameters it has.
    """
    attrs = variables("model", model, copula_variables(AUTO), "fit")["family"].attrs
    if "flag_values" not in attrs or "flag_meanings" not in attrs:
        usable = (each for each in FAMILIES.values() if set(copula_variables([each])) <= set(model.data_vars))
        return tuple(map(snapshot, usable))
    flags = zip(np.ravel(attrs["flag_values"]).tolist(), attrs["flag_meanings"].split(), strict=True)
    return tuple(_named(name, int(code)) for code, name in flags if code != NO_FAMILY)


def _named(name: str, code: int) -> type[Family]:
    if name not in FAMILIES:
        raise ValueError(
            f"The model was fitted with the family {name!r}, which is not registered. Define its class and "
            "pass it to dc.families.register first."
        )
    family = FAMILIES[name]
    if family.code != code:
        # It had another code when the model was fitted.
        family = type(family.__name__, (family,), {"code": code})
    return snapshot(family)

"""The families that can be named: the built-in ones, and those that a user registers."""

from typing import TypeVar

from dcopula.families.base import Family
from dcopula.families.bb1 import BB1
from dcopula.families.clayton import Clayton
from dcopula.families.family_checks import check_declarations, check_formulas
from dcopula.families.frank import Frank
from dcopula.families.gaussian import Gaussian
from dcopula.families.gumbel import Gumbel
from dcopula.families.independence import Independence
from dcopula.families.joe import Joe
from dcopula.families.student import Student

Class = TypeVar("Class", bound=type[Family])

#: Those that ``family="auto"`` chooses from.
AUTO: tuple[type[Family], ...] = (Independence, Gaussian, Student, Clayton, Gumbel, Frank, Joe)

#: Every family, by name.
FAMILIES: dict[str, type[Family]] = {family.name: family for family in AUTO} | {BB1.name: BB1}

_BUILT_IN = frozenset(FAMILIES)


def register(family: Class) -> Class:
    """Let `family=` name a family of your own, and let models that have it be used.

    It compiles the formulas and checks them against each other, which takes some seconds. A family that was
    registered under the same name is replaced. The workers of a cluster need not register anything.

    Parameters
    ----------
    family
        A subclass of `Family` or `OneSided`, with a `name`, a `code`, `parameters` and `formulas`.

    Returns
    -------
    type
        The class itself, so that this serves as a decorator.

    Examples
    --------
    >>> @dc.families.register
    ... class MildFrank(dc.families.Frank):
    ...     name, code = "mild_frank", 100
    ...     parameters = (dc.families.Parameter("theta", bounds=(-2, 2), start=0),)
    >>> float(dc.fit(*dc.families.Frank(8).sample(100, seed=0).T, family="mild_frank").theta)
    2.0
    >>> dc.families.unregister("mild_frank")
    """
    check_declarations(family)
    if FAMILIES.get(family.name) is family and family.name in _BUILT_IN:
        return family
    if family.name in {*_BUILT_IN, "auto", "none"}:
        raise ValueError(f"The name {family.name!r} is taken. Give {family.__name__} a name of its own.")
    owners = {other.code: name for name, other in FAMILIES.items() if name != family.name}
    if family.code in owners:
        raise ValueError(
            f"The code {family.code} is taken by {owners[family.code]!r}. Give {family.__name__} a code of "
            "its own; no built-in family will have one from 64 to 127."
        )
    check_formulas(family)
    FAMILIES[family.name] = family
    return family


def unregister(name: str) -> None:
    """Forget a family that was registered, which frees its name and its code. See `register`."""
    if name in _BUILT_IN or name not in FAMILIES:
        registered = ", ".join(repr(own) for own in FAMILIES if own not in _BUILT_IN) or "none"
        raise ValueError(f"name must be that of a registered family, not {name!r}. There are: {registered}.")
    del FAMILIES[name]

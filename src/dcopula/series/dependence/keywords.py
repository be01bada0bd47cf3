"""The keywords of fitting and of flagging, each group checked once: for its kernel, and for the record."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from dcopula._labels.arguments import between, one_of, whole_number
from dcopula._labels.declaration import Declaration
from dcopula._labels.steps import Steps
from dcopula.families import AUTO, FAMILIES
from dcopula.families.family_snapshots import snapshot
from dcopula.series.dependence.kernels.flags import RULES, Flagging
from dcopula.series.dependence.kernels.selection import Fitting
from dcopula.series.dependence.model_families import copula_declarations
from dcopula.series.dependence.year_parts import Parts
from dcopula.series.series_variables import declarations

Record: TypeAlias = dict[str, object]

_OF_THE_FIT = ("tau", "kendall", "loglik", "aic", "bic", "n", "status")


def checked_fitting(
    family: str | Sequence[str],
    method: str,
    criterion: str,
    min_samples: int,
    standard_error: bool,
    goodness: bool,
) -> tuple[Fitting, Record]:
    wanted = list(family) if isinstance(family, list | tuple) and family else [family]
    wanted = [
        one_of("family", name.lower() if isinstance(name, str) else name, ("auto", *FAMILIES))
        for name in wanted
    ]
    automatic = [each.name for each in AUTO if "auto" in wanted]
    named = [name for name in FAMILIES if name in wanted and name not in automatic]
    fitting = Fitting(
        tuple(snapshot(FAMILIES[name]) for name in (*automatic, *named)),
        one_of("method", method, ("mle", "itau")),
        one_of("criterion", criterion, ("aic", "bic")),
        whole_number("min_samples", min_samples, 3),
        one_of("standard_error", standard_error, (False, True)),
        one_of("goodness", goodness, (False, True)),
    )
    record = {"method": method, "criterion": criterion, "min_samples": fitting.min_samples}
    return fitting, {"family": " ".join(["auto"] * bool(automatic) + named), **record}


def require_in_order(steps: Steps, needed_by: str) -> None:
    """Memory shows only between neighbours in time."""
    if steps.timeline and not steps.timeline.is_ordered():
        raise ValueError(
            f"The steps must be in order for {needed_by}. Sort them with .sortby({steps.dims[-1]!r})."
        )


def fit_variables(fitting: Fitting, further: Sequence[str] = ()) -> dict[str, Declaration]:
    """Those that describe one fit, and the `further` ones."""
    optional = ["theta_se"] * fitting.standard_error + ["cramer_von_mises"] * fitting.goodness
    return copula_declarations(fitting.families) | declarations([*_OF_THE_FIT, *optional, *further])


def model_variables(fitting: Fitting, parts: Parts, further: Sequence[str] = ()) -> dict[str, Declaration]:
    """Those of a model with these `parts`. The `further` ones come once for each fit."""
    found = parts.declarations(fit_variables(fitting, [*further, "mass"]))
    if len(parts.labels) and not parts.separate:
        found["mass"] = replace(found["mass"], dims=("month", "end"))
        found |= declarations(["has_pairs"])
    return found | declarations(["tau_by_month", "tau_waves"] if parts.per == "auto" else [])


def checked_flagging(alpha: float, rule: str, probability: bool = False) -> tuple[Flagging, Record]:
    flagging = Flagging(
        between("alpha", alpha, 0, 0.5),
        one_of("rule", rule, RULES),
        one_of("probability", probability, (False, True)),
    )
    return flagging, {"alpha": flagging.alpha, "rule": rule}

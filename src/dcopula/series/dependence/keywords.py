"""The keywords of fitting and of flagging, each group checked once: for its kernel, and for the record."""

from collections.abc import Sequence
from typing import TypeAlias

from dcopula._labels.arguments import between, one_of, whole_number
from dcopula.families import FAMILIES
from dcopula.series.dependence.kernels.flags import Flagging
from dcopula.series.dependence.kernels.selection import Fitting

Record: TypeAlias = dict[str, object]

_MODEL = ("family", "rotation", "theta", "df", "kendall", "loglik", "aic", "bic", "n", "status")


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
    names = [name for name in FAMILIES if name in wanted or "auto" in wanted]
    fitting = Fitting(
        tuple(FAMILIES[name] for name in names),
        one_of("method", method, ("mle", "itau")),
        one_of("criterion", criterion, ("aic", "bic")),
        whole_number("min_samples", min_samples, 3),
        one_of("standard_error", standard_error, (False, True)),
        one_of("goodness", goodness, (False, True)),
    )
    record = {"method": method, "criterion": criterion, "min_samples": fitting.min_samples}
    return fitting, {"family": "auto" if "auto" in wanted else " ".join(names), **record}


def model_variables(fitting: Fitting) -> list[str]:
    return [*_MODEL, *["theta_se"] * fitting.standard_error, *["cramer_von_mises"] * fitting.goodness]


def checked_flagging(alpha: float, rule: str, probability: bool = False) -> tuple[Flagging, Record]:
    flagging = Flagging(
        between("alpha", alpha, 0, 0.5),
        one_of("rule", rule, ("opposite", "band")),
        one_of("probability", probability, (False, True)),
    )
    return flagging, {"alpha": flagging.alpha, "rule": rule}

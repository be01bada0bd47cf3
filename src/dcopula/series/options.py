"""Keywords that several functions share, each group checked once: for its kernel, and for the record."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from dcopula.families import FAMILIES
from dcopula.kernels.fitting import Fitting
from dcopula.kernels.flags import Flagging
from dcopula.kernels.margins import FITTED, RANKS, support
from dcopula.kernels.pairs import Preparation
from dcopula.labels.arguments import between, listing, one_of, whole_number
from dcopula.labels.calendars import seasons_of

#: "ranks", or one margin for x and one for y.
Margins: TypeAlias = str | Sequence[Any]
Record: TypeAlias = dict[str, object]

_MODEL = ("family", "rotation", "theta", "df", "kendall", "loglik", "aic", "bic", "n", "status")


def checked_preparation(
    x: xr.DataArray, dims: list[Hashable], by: str | None, margins: Margins
) -> tuple[Preparation, Record]:
    seasons, chosen = seasons_of(x, dims, by)
    pair = (RANKS, RANKS) if isinstance(margins, str) and margins == RANKS else margins
    if not isinstance(pair, list | tuple) or len(pair) != 2:
        raise ValueError(
            f'margins must be "ranks" or a pair for x and y, such as ("gamma", "norm"), not {margins!r}.'
        )
    names = [_margin_name(margin) for margin in pair]
    for name, margin in zip(names, pair, strict=True):
        if chosen != "none" and support(margin)[0] >= 0:
            raise ValueError(
                f"margins has {name}, which is for positive values, but anomalies have both signs. "
                'Use "norm" or "ranks", or by=None to describe the values as they are.'
            )
    return Preparation(seasons, (pair[0], pair[1])), {"by": chosen, "margins": " ".join(names)}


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


def _margin_name(margin: Any) -> str:
    if isinstance(margin, str) and margin in (RANKS, *FITTED):
        return margin
    if not all(hasattr(margin, part) for part in ("dist", "cdf", "ppf")):
        raise ValueError(
            f"Each of margins must be one of {listing(map(repr, (RANKS, *FITTED)))}, or a frozen scipy.stats "
            f"distribution such as scipy.stats.norm(0, 1), not {margin!r}."
        )
    arguments = [*map(str, margin.args), *(f"{name}={value}" for name, value in margin.kwds.items())]
    name = f"{margin.dist.name}({','.join(arguments)})"
    if np.ndim(margin.support()[0]) or np.isnan(margin.support()[0]):
        raise ValueError(f"margins has {name}, whose parameters must be single, valid numbers.")
    return name

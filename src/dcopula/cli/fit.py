"""`dcopula fit`."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any

import click

import dcopula as dc
from dcopula.cli.options import fitting_options, margins_option, missing_option, numbers
from dcopula.cli.starting import load_library
from dcopula.cli.text import table

if TYPE_CHECKING:
    import xarray as xr

# The columns of the ranking, on either side of the families' further parameters.
_FIRST_COLUMNS = {"rotation": "d", "theta": ".4f", "theta_se": ".4f"}
_LAST_COLUMNS = {
    "loglik": ".2f",
    "aic": ".2f",
    "bic": ".2f",
    "cramer_von_mises": ".4f",
    "status": "s",
}
_NO_FIT = {
    "too_few_samples": "{n} rows have both numbers, and a fit needs {min_samples} (--min-samples).",
    "constant": "One of the columns is constant, so there is no dependence to fit.",
    "outside_support": "A column has values that its margin does not allow. Choose other --margins.",
    "not_converged": "No family's fit converged.",
}


@click.command(context_settings={"show_default": True})
@click.argument("path", metavar="TABLE")
@click.option("--x", metavar="COLUMN", help="The first column, unless the table has just two of numbers.")
@click.option("--y", metavar="COLUMN", help="The second.")
@click.option(
    "--decimal", type=click.Choice([".", ","]), help="The decimal mark, where the numbers leave it open."
)
@missing_option
@margins_option("ranks")
@fitting_options(family="auto")
@click.option("--quantiles", type=numbers, metavar="Q,Q", help="Also give these quantiles of y given x.")
@click.option(
    "--at", type=numbers, metavar="X,X", help="At these values of x.  [default: its 10%, 50% and 90%]"
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def fit(
    path: str,
    x: str | None,
    y: str | None,
    decimal: str | None,
    missing: list[float] | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Rank the copula families for two columns of a table, taken as they are.

    TABLE is a CSV, TSV or .xlsx file.
    """
    load_library()
    import numpy as np
    import xarray as xr

    from dcopula._numerics.usual_marks import NO_MARKS
    from dcopula.io.reading.missing_marks import without_marks
    from dcopula.io.reading.tables import read_columns

    columns = read_columns(path, x, y, decimal)
    columns = columns._replace(
        x=without_marks(columns.x, missing, f'The column "{columns.names[0]}"'),
        y=without_marks(columns.y, missing, f'The column "{columns.names[1]}"'),
    )
    margins, quantiles, at = (options.pop(name) for name in ("margins", "quantiles", "at"))
    automatic = [family.name for family in dc.families.AUTO]
    wanted = [name for given in options.pop("family") for name in (automatic if given == "auto" else [given])]
    # Any marks have been refused or declared by now.
    series = [xr.DataArray(each, dims="time", attrs=NO_MARKS) for each in (columns.x, columns.y)]
    pairs = dc.pseudo_observations(series[0], series[1], margins=margins)
    models = [_plain(dc.fit(pairs, family=name, **options)) for name in dict.fromkeys(wanted)]
    # Every entry has the same keys, whichever family's parameters they are.
    blank = {name: None for model in models for name in model}
    models = [blank | model for model in models]
    ranking = sorted(
        (model for model in models if model["family"] != "none"),
        key=lambda model: model[options["criterion"]],
    )
    if not ranking:
        raise ValueError(_NO_FIT[models[0]["status"]].format(**models[0], **options))

    best, paired = ranking[0], np.isfinite(columns.x) & np.isfinite(columns.y)
    found = (
        dict(zip("xy", columns.names, strict=True))
        | best
        | {"dropped_rows": int((~paired).sum()), "ranking": ranking}
    )
    if quantiles or at:
        at = at or np.quantile(columns.x[paired], [0.1, 0.5, 0.9]).tolist()
        keywords = {"at": at, "margins": margins, "family": best["family"]} | (
            {"quantiles": quantiles} if quantiles else {}
        )
        curves = dc.quantile_regression(series[0], series[1], **keywords, **options)
        found |= {
            "at": at,
            "quantile": curves["quantile"].values.tolist(),
            "y_quantile": _nulled(curves.values.tolist()),
        }
    click.echo(json.dumps(found, indent=2) if as_json else _report(found, options["criterion"]))


def _plain(model: xr.Dataset) -> dict[str, Any]:
    """One cell's variables as Python's values, with the meanings of codes."""
    plain = {
        str(name): _nulled(variable.item()) for name, variable in model.drop_vars("mass").data_vars.items()
    }
    for name in ("family", "status"):
        attrs = model[name].attrs
        plain[name] = attrs["flag_meanings"].split()[attrs["flag_values"].tolist().index(plain[name])]
    return plain


def _nulled(value: Any) -> Any:
    """JSON has no NaN."""
    return list(map(_nulled, value)) if isinstance(value, list) else value if math.isfinite(value) else None


def _report(found: dict[str, Any], criterion: str) -> str:
    further = {each.name: ".2f" for family in dc.families.FAMILIES.values() for each in family.parameters[1:]}
    shown = {name: spec for name, spec in (_FIRST_COLUMNS | further | _LAST_COLUMNS).items() if name in found}
    rows = [["family", *shown]]
    rows += [
        [model["family"], *(_shown(model[name], spec) for name, spec in shown.items())]
        for model in found["ranking"]
    ]
    parts = [
        f"{found['y']!r} against {found['x']!r}: {found['n']:,} pairs, Kendall's tau {found['kendall']:.4f}. "
        f"Rows dropped for a missing value: {found['dropped_rows']:,}.",
        f"Families by {criterion.upper()}, best first:\n{table(rows)}",
    ]
    if "at" in found:
        rows = [["x", *(f"{100 * q:g}%" for q in found["quantile"])]]
        rows += [
            [f"{x:g}", *(_shown(y, ".5g") for y in line)]
            for x, line in zip(found["at"], found["y_quantile"], strict=True)
        ]
        parts.append(f"Quantiles of y given x, under the best:\n{table(rows)}")
    return "\n\n".join(parts)


def _shown(value: Any, spec: str) -> str:
    return "-" if value is None else format(value, spec)

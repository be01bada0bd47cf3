"""What a page is called, and where its result came from."""

import re

import xarray as xr

from dcopula._labels.arguments import listing
from dcopula.plot.report.parts import Section, Table

#: By a variable or a dimension that tells the kind of result. The first that it has counts.
_TITLES = {
    "n_low": "Climate sweep",
    "knot": "Trained model",
    "theta": "Fitted copulas",
    "flag": "Flags",
    "contribution": "Comparison of two models",
    "return_and": "Compound events",
    "probability": "Probability of an event",
    "cramer_von_mises": "Goodness of fit",
    "significant": "Significance of the dependence",
    "severity": "Runs",
    "draw": "Draws from a model",
    "quantile": "Conditional quantiles",
    "u_width": "Pseudo-observations",
}
#: The attributes that a reader needs first, and what the page calls them.
_ABOUT = {
    "input_variables": "variables",
    "variables": "variables",
    "input_files": "files",
    "event": "event",
    "given": "given",
    "months": "in the months",
    "year": "in the year",
    "common_span": "steps",
    "model_span": "trained on",
    "first_span": "first model",
    "second_span": "second model",
}
#: Pairs and models that were read from a store are recorded by their own variables, which tell nothing.
_INTERNAL = re.compile(r"\bu, v, u_width.*|\bfamily, rotation.*")


def title_of(result: xr.Dataset) -> str:
    return next((title for name, title in _TITLES.items() if name in result.variables), "Result")


def about(result: xr.Dataset) -> list[Section]:
    found = {words: str(result.attrs[name]) for name, words in _ABOUT.items() if name in result.attrs}
    names = [name for name in _INTERNAL.sub("", found.get("variables", "")).split(", ") if name]
    if not names:
        found.pop("variables", None)
    elif len(names) == 2 and ("theta" in result or "flag" in result):  # such pages speak of x and y
        found["variables"] = f"{names[0]} (x), {names[1]} (y)"
    else:
        found["variables"] = listing(names)
    if found.get("in the months") == "1 2 3 4 5 6 7 8 9 10 11 12":
        found["in the months"] = "all"
    if found.get("steps", "") == found.get("trained on"):
        del found["steps"]
    return [Section("Made from", [Table([], list(found.items()), words=2)])] if found else []

"""Every output variable of series, declared once, but for those that depend on a model's families."""

from collections.abc import Iterable

import numpy as np

from dcopula._labels.declaration import Declaration
from dcopula.series.dependence.kernels.selection import NoAnswer, Status
from dcopula.series.margins.kernels.learning import Correction

CORRECTIONS = ("x_corrections", "y_corrections")
_DONE = {int(done): str(done.name).lower() for done in Correction}
ON_MARKS = (
    "undeclared_missing: a value such as -999 or 1e20 lies far from the cell's others. Declare it with "
    "dc.open(..., missing=-999) or --missing -999; or, if it is a value, pass missing=[] or --missing none."
)

SERIES = {
    "anomaly": Declaration("standardised anomaly", per_step=True),
    "rank": Declaration("mean rank", per_step=True),
    "uniform": Declaration("rank / (n + 1)", per_step=True),
    "normal_score": Declaration("normal score of the rank", per_step=True),
    "u": Declaration("pseudo-observation of x", per_step=True),
    "v": Declaration("pseudo-observation of y", per_step=True),
    "u_width": Declaration("width of the tied interval around u", per_step=True),
    "v_width": Declaration("width of the tied interval around v", per_step=True),
    "extrapolated": Declaration("x lies beyond the range that was trained on", "bool", per_step=True),
    "u_excess": Declaration("normal score of x beyond what u can hold", per_step=True),
    "v_excess": Declaration("normal score of y beyond what v can hold", per_step=True),
    **{
        name: Declaration(
            f"what was done to {name[0]}",
            "int8",
            flags=_DONE,
            bits=True,
        )
        for name in CORRECTIONS
    },
    "corrections": Declaration(
        "what was done to each variable", "int8", dims=("margin",), flags=_DONE, bits=True
    ),
    "order": Declaration("the variable at each place of the vine", "int8", dims=("place",)),
    "swapped": Declaration("the copula's u is the later of its two places", "bool"),
    "tau": Declaration("Kendall's tau of the copula"),
    "tau_by_month": Declaration("Kendall's tau of the copula in the middle of each month", dims=("month",)),
    "has_pairs": Declaration("the cell has pairs in this month", "bool", dims=("month",)),
    "tau_waves": Declaration("annual harmonics of atanh(tau); 0 where it is constant", dims=("wave",)),
    "mass": Declaration("share of the pairs in a mass at the end of a range", "float32", dims=("end",)),
    "spearman": Declaration("Spearman's rho"),
    "kendall": Declaration("Kendall's tau-b"),
    "rotation": Declaration("rotation of the copula in degrees", "int16"),
    "theta": Declaration("copula parameter"),
    "loglik": Declaration("log-likelihood"),
    "aic": Declaration("Akaike information criterion"),
    "bic": Declaration("Bayesian information criterion"),
    "theta_se": Declaration("standard error of the copula parameter"),
    "cramer_von_mises": Declaration("Cramer-von Mises distance from the empirical copula"),
    "copula": Declaration("empirical copula", dims=("u", "v")),
    "density": Declaration("density of the empirical copula", dims=("u_bin", "v_bin")),
    "y_quantile": Declaration(
        "conditional quantile of y given x", per_step=True, dims=("quantile",), power=1
    ),
    "y_quantile_at": Declaration("conditional quantile of y given x", dims=("at", "quantile"), power=1),
    "n": Declaration("number of pairs", "int32"),
    "status": Declaration(
        "status of the fit",
        "int8",
        flags={status: status.name.lower() for status in Status},
        comment=ON_MARKS,
    ),
    "n_low": Declaration("number of steps flagged low", "int32"),
    "n_high": Declaration("number of steps flagged high", "int32"),
    "flag": Declaration(
        "y is improbably low or high given x",
        "float32",
        per_step=True,
        flags={-1: "low", 0: "ordinary", 1: "high"},
        encoding={"dtype": "int8", "_FillValue": np.int8(-128)},
    ),
    "p": Declaration("probability of v or less, given u", per_step=True),
    "p_value": Declaration("two-sided p-value of Spearman's rho, allowing for serial correlation"),
    "n_effective": Declaration("effective number of independent pairs"),
    "significant": Declaration("significant under false-discovery control", "bool"),
    "probability": Declaration("probability that both pass their thresholds", per_step=True),
    "lmf": Declaration("likelihood multiplication factor against independence", per_step=True),
    "return_and": Declaration("return period in steps of both passing", per_step=True),
    "return_or": Declaration("return period in steps of either passing", per_step=True),
    "return_kendall": Declaration("Kendall's return period in steps", per_step=True),
    "return_years": Declaration("return period in years of both passing", per_step=True),
    "u_used": Declaration("threshold of x, once it is moved out of any mass", per_step=True),
    "v_used": Declaration("threshold of y, once it is moved out of any mass", per_step=True),
    "chi": Declaration("tail dependence chi at the threshold", per_step=True),
    "chi_bar": Declaration("tail dependence chi-bar at the threshold", per_step=True),
    "joint_index": Declaration("joint extremeness as a normal score", per_step=True),
    "low": Declaration("share of the valid area flagged low"),
    "high": Declaration("share of the valid area flagged high"),
    "duration": Declaration("number of steps in the run that starts here", per_step=True),
    "severity": Declaration("sum over the run of the distances beyond the threshold", per_step=True, power=1),
    "peak": Declaration("most extreme value of the run", per_step=True, power=1),
    "partner": Declaration("largest value of the partner around the run", per_step=True, power=1),
    "runs_per_year": Declaration("number of runs per year observed"),
    "years_observed": Declaration("time observed up to the end of this step", "float32", per_step=True),
    "conditional_quantile": Declaration("conditional quantile of v given u", per_step=True),
}


#: The results of `probability` and `compare`. Each may come with the ends of an interval.
ANSWERS = {
    "probability": Declaration("probability of the event in one step"),
    "lmf": Declaration("likelihood multiplication factor against independent anomalies"),
    "return_period": Declaration("return period of the event"),
    "first": Declaration("probability of the event under the first model"),
    "second": Declaration("probability of the event under the second model"),
    "ratio": Declaration("probability under the second model over that under the first"),
    "contribution": Declaration("part of the change in probability that is due to a cause", dims=("cause",)),
}
#: What says how far those can be trusted.
CAVEATS = {
    "extrapolated": Declaration("a threshold lies beyond the values that were trained on", "bool"),
    "status": Declaration(
        "status of the answer",
        "int8",
        flags={each: each.name.lower() for each in (*Status, *NoAnswer)},
        comment=ON_MARKS,
    ),
}


def declarations(names: Iterable[str]) -> dict[str, Declaration]:
    return {name: SERIES[name] for name in names}

"""Says in words what the automatic corrections did to a result's cells."""

import xarray as xr

from dcopula.series.margins.kernels.learning import Correction
from dcopula.series.series_variables import CORRECTIONS

_WORDS = {
    Correction.TREND: "trend removed",
    Correction.ROOTS: "roots taken for skew",
    Correction.MASS: "dry or saturated mass",
    Correction.COARSE_TIES: "coarse ties",
}

#: Why a series with a mass has so few flags of one sign.
ON_MASSES = (
    "A dry step ties with all other dry steps, so it is flagged low only where being dry at all is "
    "improbable given x. Likewise for saturated steps and high flags."
)


def count_corrections(result: xr.Dataset) -> dict[str, dict[str, int]]:
    """For each variable and for the copula: in how many cells each thing was done. It computes."""
    found_in = {name[0]: result[name] for name in CORRECTIONS if name in result}
    if "corrections" in result:
        found_in = {
            str(name): result.corrections.sel(margin=name, drop=True) for name in result.margin.values
        }
    totals = {
        (name, words): ((codes.astype("int8") & int(done)) > 0).sum()
        for name, codes in found_in.items()
        for done, words in _WORDS.items()
    }
    if "tau_waves" in result:
        own = [dim for dim in ("pair", "wave") if dim in result.tau_waves.dims]
        totals["copula", "follows the season"] = (abs(result.tau_waves[..., 1:]) > 0).any(own).sum()
    counts = xr.Dataset({str(place): total for place, total in enumerate(totals.values())}).compute()
    found: dict[str, dict[str, int]] = {}
    for (subject, words), count in zip(totals, counts.data_vars.values(), strict=True):
        found.setdefault(subject, {}).update({words: int(count)} if count else {})
    return found


def has_masses(counts: dict[str, dict[str, int]]) -> bool:
    """Whether the response, which is the last variable, has one in any cell."""
    return any(
        _WORDS[Correction.MASS] in counts[name] for name in [each for each in counts if each != "copula"][-1:]
    )

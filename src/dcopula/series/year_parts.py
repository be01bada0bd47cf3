"""Sorts steps into the parts of the year that get a copula each."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from dcopula._labels.arguments import one_of
from dcopula._labels.steps import Steps

_GROUP_LABELS = {"season": np.array(["DJF", "MAM", "JJA", "SON"]), "month": np.arange(1, 13)}


class Groups(NamedTuple):
    """The parts of the year that get a copula each."""

    dim: str
    labels: np.ndarray

    @classmethod
    def of(cls, per: str | None, steps: Steps) -> "Groups | None":
        """Those that occur in `steps`."""
        if one_of("per", per, (None, *_GROUP_LABELS)) is None:
            return None
        every = cls(str(per), _GROUP_LABELS[str(per)])
        return cls(every.dim, every.labels[[len(members) > 0 for members in every.members(steps)]])

    def members(self, steps: Steps) -> list[np.ndarray]:
        """The steps in each."""
        month = steps.dates(f"per={self.dim!r}").month % 12
        label = steps.spread(
            _GROUP_LABELS[self.dim][(month + 1) % 12 // 3 if self.dim == "season" else month]
        )
        return [np.flatnonzero(label == own) for own in self.labels]

    def coordinate(self) -> xr.Variable:
        return xr.Variable(self.dim, self.labels, {"long_name": f"{self.dim} of the year"})

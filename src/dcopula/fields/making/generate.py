"""Makes a random field from a power spectrum."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cloudpickle
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import whole_number
from dcopula.fields.making.generate_graph import generated
from dcopula.fields.making.kernels.synthesis import Recipe, tabulated, variance
from dcopula.fields.making.new_fields import checked_lattice, new_field


def generate(
    shape: Sequence[int],
    box_size: float | Sequence[float],
    spectrum: Callable[[np.ndarray], np.ndarray] | tuple[ArrayLike, ArrayLike],
    *,
    margin: Any = None,
    seed: int = 0,
) -> xr.DataArray:
    """A lazy random field with a Gaussian copula and any one-point distribution: the null hypothesis.

    Parameters
    ----------
    shape
        The cells along each of 1 to 3 axes.
    box_size
        One length, or one per axis.
    spectrum
        P(k) of the Gaussian field, whose variance is Σ P(k) / volume; k is in radians per length. A function
        of an array of k > 0, or a table (k, P), which is interpolated as a power law and is 0 outside.
    margin
        A frozen `scipy.stats` distribution for the values; "lognormal" for exp(g − σ²/2) − 1; or None for
        the Gaussian field g itself.
    seed
        The same seed gives the same g, whatever the margin and the memory.

    Examples
    --------
    >>> field = dc.fields.generate((32, 32, 32), 100, lambda k: 50 * np.exp(-(k**2)), margin="lognormal")
    >>> bool(field.min() > -1)
    True
    """
    if np.ndim(shape) != 1 or not 1 <= len(shape) <= 3:
        raise ValueError(f"shape must list the cells along 1 to 3 axes, such as (64, 64, 64), not {shape!r}.")
    cells, box = checked_lattice("shape", shape, box_size, len(shape))
    if not (margin is None or hasattr(margin, "dist") or (isinstance(margin, str) and margin == "lognormal")):
        raise ValueError(
            f'margin must be None, "lognormal" or a frozen scipy.stats distribution, not {margin!r}.'
        )
    padding = (1,) * (len(cells) == 1)
    recipe = Recipe(
        cells + padding, box + padding, _checked_spectrum(spectrum), whole_number("seed", seed, 0)
    )
    if not any(sum(variance(recipe, j, j + 1)) for j in {0, min(1, recipe.modes[1] - 1)}) and not callable(
        spectrum
    ):
        least = 2 * np.pi / max(box)
        raise ValueError(
            f"spectrum is 0 at the box's wavenumbers, from {least:g} up. k is in radians per length."
        )
    if hasattr(margin, "dist") and np.isnan(margin.support()).any():
        raise ValueError("margin has parameters that its distribution does not allow.")
    values = generated(recipe, margin)
    name = "gaussian" if margin is None else margin if isinstance(margin, str) else margin.dist.name
    attrs = {"long_name": "generated field", "units": "1", "margin": name, "seed": recipe.seed}
    return new_field(values[:, 0] if padding else values, box, attrs)


def _checked_spectrum(spectrum: Any) -> Callable[[np.ndarray], np.ndarray]:
    if callable(spectrum):
        # It is called later, by when the variables that it closes over may have changed.
        return cloudpickle.loads(cloudpickle.dumps(spectrum))
    table = np.asarray(spectrum if isinstance(spectrum, list | tuple | np.ndarray) else np.nan, float)
    if (
        table.ndim != 2
        or len(table) != 2
        or not (np.diff(table[0], prepend=0) > 0).all()
        or not (table[1] >= 0).all()
    ):
        raise ValueError(
            "spectrum must be a function of k, or a table (k, P) with k rising from above 0 and P ≥ 0."
        )
    return partial(tabulated, *table)

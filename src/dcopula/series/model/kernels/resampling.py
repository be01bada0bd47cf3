"""Replicates of a model: it is trained again on records that are simulated from it.

They are kept beside the model's own variables, under the same names after `REPLICATE`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from dcopula._numerics.batches import Results
from dcopula.series.dependence.kernels.joint_law import JointLaw
from dcopula.series.dependence.kernels.seasonal_copulas import Year
from dcopula.series.dependence.kernels.selection import Fitting
from dcopula.series.kernels.memory import Memory, cell_generators
from dcopula.series.margins.kernels.margin import PREFIX
from dcopula.series.margins.kernels.observing import Method, learn_margins
from dcopula.series.margins.kernels.quantile_table import KNOTS
from dcopula.series.margins.kernels.timing import Placement
from dcopula.series.model.kernels import model_batches
from dcopula.series.model.kernels.model_batches import Use, kept_margins

REPLICATE = "replicate_"
#: A replicate keeps one in so many of the table's quantiles.
THINNING = 4

_TABLES = (PREFIX + "table", PREFIX + "unrounded_table")
_VALUES_AT_ONCE = 2**17


def train_with_replicates(
    *series: np.ndarray,
    method: Method,
    fitting: Fitting,
    year: Year | None,
    count: int,
    seed: int,
    names: Sequence[str],
    given: Mapping[str, np.ndarray] | None = None,
) -> Results:
    """The model, and `count` replicates of it. `names` are those of all variables that are to be stored."""
    record = method.learnt_from(series, given)
    method = replace(method, inside=None, outside=None, placement=None)
    model = model_batches.train(*map(np.copy, record), method=method, fitting=fitting, year=year)
    world = _World(record, model, method, fitting, year, seed)

    kept = [name.removeprefix(REPLICATE) for name in names if name.startswith(REPLICATE)]
    # They start as copies of the model, and stay so in a cell without a fit.
    found = {name: np.repeat(_coarse(name, model)[:, None], count, axis=1) for name in kept if name in model}
    quick = replace(fitting, standard_error=False, goodness=False)
    for rows, which in _passes(world.rows, count, record[0].shape[1]):
        records = world.simulate(rows, which.stop - which.start)
        again = model_batches.train(*records, method=method, fitting=quick, year=year)
        for name, all_of_them in found.items():
            all_of_them[rows, which] = _coarse(name, again).reshape(len(rows), -1, *all_of_them.shape[2:])
    return model | {REPLICATE + name: values for name, values in found.items()}


def replicates_of(model: Mapping[str, np.ndarray], rows: np.ndarray, which: np.ndarray) -> Results:
    """A batch whose rows are the replicates `which` of the `rows`. What they do not keep is the model's."""
    found = {
        name: model[REPLICATE + name][rows, which] if REPLICATE + name in model else values[rows]
        for name, values in without_replicates(model).items()
    }
    # The quantiles are evenly spaced in normal scores, in which they lie nearly on a line.
    before, steps = np.divmod(np.arange(KNOTS), THINNING)
    for name in found.keys() & _TABLES:
        left, right = (found[name].take(place, axis=-1, mode="clip") for place in (before, before + 1))
        found[name] = left + (right - left) * (steps / THINNING).astype(np.float32)
    return found


def without_replicates(model: Mapping[str, np.ndarray]) -> Results:
    return {name: values for name, values in model.items() if not name.startswith(REPLICATE)}


def generators_of(model: Mapping[str, np.ndarray], seed: int) -> list[np.random.Generator]:
    """One for each row of a trained model."""
    # Sorted, so that the order in which the drivers were given changes nothing.
    top = model[PREFIX + "top"]
    return cell_generators(seed, model["kendall"], model["n"], np.sort(top[:, :-1], axis=1), top[:, -1])


class _World:
    """What a record's model takes to be true: its margins, its copula, and the memory that they leave."""

    def __init__(
        self,
        record: Sequence[np.ndarray],
        model: Results,
        method: Method,
        fitting: Fitting,
        year: Year | None,
        seed: int,
    ) -> None:
        self._observed = [np.isfinite(values) for values in record]
        # The margins of a baseline keep no trend, but its record had one.
        learnt, seasons = learn_margins(record, replace(method, has_baseline=False)), method.seasons
        slots, law = np.arange(len(seasons.windows)), JointLaw(model, fitting.families, year)
        placement = Placement(seasons.slot, seasons.time, slots, slots, np.zeros(len(slots)))
        self._use = Use(fitting.families, method.choices, placement, year, np.inf)
        self._model = model | kept_margins(learnt, replace(method, knots=slots))
        memory = Memory.of(law.independent(learnt.variables))
        # A step that has no pair may still tell of one variable's season.
        self._memory = memory._replace(present=np.any(self._observed, axis=0))
        self._streams = generators_of(model, seed)
        #: Those that have a fit.
        self.rows = np.flatnonzero(memory.present.any(axis=1))

    def simulate(self, rows: np.ndarray, count: int) -> list[np.ndarray]:
        """Each variable's next `count` records for each of the `rows`, with the gaps of the real one."""
        repeated = np.repeat(rows, count)
        margins, law = self._use.climate({name: values[repeated] for name, values in self._model.items()})
        uniform = law.draw(list(self._memory.simulate(rows, count, self._streams)))
        records = [margin.values_at(p) for margin, p in zip(margins, uniform, strict=True)]
        for values, observed in zip(records, self._observed, strict=True):
            if not observed[rows].all():
                values[~observed[repeated]] = np.nan
        return records


def _coarse(name: str, model: Results) -> np.ndarray:
    return model[name][..., ::THINNING] if name in _TABLES else model[name]


def _passes(rows: np.ndarray, count: int, steps: int) -> Iterator[tuple[np.ndarray, slice]]:
    """Groups of rows and of their replicates that are small enough to simulate at once."""
    records = max(_VALUES_AT_ONCE // steps, 1)
    cells = max(records // count, 1)
    for start in range(0, len(rows), cells):
        for first in range(0, count, records):
            yield rows[start : start + cells], slice(first, min(first + records, count))

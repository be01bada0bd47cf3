"""The copula of two to four variables, as a D-vine.

The variables stand in a row, with the response last. Each two of them have a pair copula, which joins their
distributions given the variables between them. A single pair is the vine of two.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dcopula._numerics.batches import Results
from dcopula.families import Family
from dcopula.series.dependence.kernels.copulas import Copulas, copula_variables
from dcopula.series.dependence.kernels.seasonal_copulas import Fitted, Year, by_part, varying_rows
from dcopula.series.dependence.kernels.sides import conditioned
from dcopula.series.kernels.pairs import Known

#: Neighbours in the row, read in either direction.
Path: TypeAlias = tuple[int, ...]
Model: TypeAlias = Mapping[str, np.ndarray]


def pair_paths(size: int) -> list[Path]:
    """The places that each pair spans, in the order in which a model keeps the pairs: the shortest first."""
    return [
        tuple(range(first, first + span)) for span in range(2, size + 1) for first in range(size - span + 1)
    ]


def joining_variables(families: Sequence[type[Family]]) -> list[str]:
    """Those that say how each pair is joined, where a model has them."""
    return [*copula_variables(families), "tau_waves", "swapped"]


class Conditionals:
    """Each variable given its neighbours, from what is known of each alone.

    `given(path, first, last)` gives the first variable of a path given all the others, from the first and the
    last as they are given those between.
    """

    def __init__(self, alone: Sequence[Any], given: Callable[[Path, Any, Any], Any]) -> None:
        self._alone, self._given, self._found = alone, given, dict[Path, Any]()

    def first_of(self, path: Path) -> Any:
        """Given the rest of the path."""
        if len(path) > 1 and path not in self._found:
            self._found[path] = self._given(path, *self.ends_of(path))
        return self._found[path] if len(path) > 1 else self._alone[path[0]]

    def ends_of(self, path: Path) -> tuple[Any, Any]:
        """The first and the last variable, given those between: what their pair's copula joins."""
        return self.first_of(path[:-1]), self.first_of(path[:0:-1])


class Vine(NamedTuple):
    """One for each row of a batch."""

    #: In the order of `pair_paths`. Each one's u is the variable that stands first.
    pairs: list[Fitted]
    #: The variable at each place in each row; None for a single pair.
    order: np.ndarray | None

    @classmethod
    def of(
        cls, model: Model, families: tuple[type[Family], ...], year: Year | None = None, rows: Any = None
    ) -> "Vine":
        """For the whole year; or given a `year`, with a row for each of `rows` and each of its parts."""

        def spread(table: np.ndarray) -> np.ndarray:
            if year is None:
                return table
            if year.separate:
                return table[rows][:, year.column].reshape(-1, table.shape[-1])
            return np.repeat(table[rows], len(year.column), axis=0)

        own = by_pair(model, families, year)
        pairs = [by_part(each, families, year, rows) if year else Fitted.of(each, families) for each in own]
        if "order" not in model:
            return cls(pairs, None)
        for k, swapped in enumerate(spread(model["swapped"]).T):
            pairs[k] = pairs[k]._replace(copulas=pairs[k].copulas.transposed(swapped.astype(bool)))
        return cls(pairs, spread(model["order"]).astype(np.intp))

    @property
    def size(self) -> int:
        return 2 if self.order is None else self.order.shape[1]

    def rows(self, chosen: np.ndarray) -> "Vine":
        order = None if self.order is None else self.order[chosen]
        return Vine([pair.rows(chosen) for pair in self.pairs], order)

    def pair(self, one: int, other: int) -> Fitted:
        """Of two places."""
        return self.pairs[pair_paths(self.size).index(tuple(range(min(one, other), max(one, other) + 1)))]

    def copulas(self, u: int, v: int) -> Copulas:
        """Of the places `u` and `v`, in that order."""
        return self.pair(u, v).copulas if u < v else self.pair(u, v).copulas.transposed()

    def by_place(self, by_variable: Sequence[np.ndarray]) -> list[np.ndarray]:
        """An array for each of the first variables, as one for each of the first places."""
        if self.order is None:
            return list(by_variable)
        return _permuted(by_variable, self.order[:, : len(by_variable)])

    def by_variable(self, by_place: Sequence[np.ndarray]) -> list[np.ndarray]:
        return list(by_place) if self.order is None else _permuted(by_place, self.order.argsort(axis=1))

    def known_by_place(self, by_variable: Sequence[Known]) -> list[Known]:
        return list(map(Known, *map(self.by_place, zip(*by_variable, strict=True))))

    def conditionals(self, by_place: Sequence[Any]) -> Conditionals:
        """Of sides that are all `Known`, except perhaps at the two ends."""
        return Conditionals(
            by_place, lambda path, first, last: conditioned(self.copulas(path[-1], path[0]), last, first)
        )

    def leading_to(self, place: int, conditionals: Conditionals) -> list[tuple[Fitted, Known]]:
        """Each pair that ends at that place, the shortest first, with its u."""
        return [
            (self.pair(first, place), conditionals.first_of(tuple(range(first, place))))
            for first in reversed(range(place))
        ]


def probability_given(leading: Sequence[tuple[Fitted, Known]], v: np.ndarray) -> np.ndarray:
    """That of v or less, given all the variables before it, whose pairs are `leading` to it."""
    for pair, u in leading:
        v = pair.copulas.conditional(*u, v)
    return v


def quantile_given(leading: Sequence[tuple[Fitted, Known]], p: np.ndarray | float) -> np.ndarray:
    """The inverse of that."""
    for pair, u in reversed(leading):
        p = pair.copulas.conditional_inverse(*u, p)
    return np.asarray(p)


def under_vines(
    kernel: Callable[..., Results],
    model: Model,
    families: tuple[type[Family], ...],
    year: Year | None,
    steps: Sequence[np.ndarray],
) -> Results:
    """`kernel(vine, *steps)`, which gives results per step, with each step under its own copulas.

    The first two of `steps` are probabilities, and NaN where a step is missing. The others are 0 there.
    """
    own = by_pair(model, families, year)
    if year is None or not len(rows := np.unique(np.concatenate([varying_rows(each, year) for each in own]))):
        return kernel(Vine.of(model, families), *steps)
    all_vary = len(rows) == len(steps[0])
    folded = [
        year.folding.fold(part if all_vary else part[rows], np.nan if k < 2 else 0)
        for k, part in enumerate(steps)
    ]
    found = kernel(Vine.of(model, families, year, rows), *folded)
    found = year.folding.unfold(found, tuple(found))
    if all_vary:
        return found
    if len(rows) < len(steps[0]) // 4:  # doing a few rows twice is quicker than parting them from the rest
        whole = kernel(Vine.of(model, families), *steps)
    else:
        others = np.setdiff1d(np.arange(len(steps[0])), rows, assume_unique=True)
        steady = kernel(Vine.of(model, families).rows(others), *(part[others] for part in steps))
        whole = {name: np.empty((len(steps[0]), *part.shape[1:]), part.dtype) for name, part in found.items()}
        for name, part in steady.items():
            whole[name][others] = part
    for name, part in found.items():
        whole[name][rows] = part
    return whole


def under_copulas(kernel: Callable[..., Results], *arguments: Any) -> Results:
    """The same for a `kernel(fitted, *steps)` of a single pair."""
    return under_vines(lambda vine, *steps: kernel(vine.pairs[0], *steps), *arguments)


def by_pair(model: Model, families: tuple[type[Family], ...], year: Year | None) -> list[Model]:
    """Each pair's variables, as a model of two variables has them."""
    if "order" not in model:
        return [model]
    axis, names = 2 if year and year.separate else 1, {*joining_variables(families), "kendall"} & model.keys()
    shared = {name: model[name] for name in {"n"} & model.keys()}
    return [
        shared | {name: model[name].take(k, axis) for name in names}
        for k in range(model["family"].shape[axis])
    ]


def _permuted(arrays: Sequence[np.ndarray], sources: np.ndarray) -> list[np.ndarray]:
    stacked, rows = np.stack(np.broadcast_arrays(*arrays)), np.arange(len(sources))
    return [stacked[source, rows] for source in sources.T]

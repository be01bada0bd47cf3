"""Two columns of numbers from a table, taken as they are."""

from typing import NamedTuple

import numpy as np

from dcopula._engine.sources import Source
from dcopula._labels.arguments import listing
from dcopula.io.reading.tables.cell_kinds import is_summary
from dcopula.io.reading.tables.headings import position_of
from dcopula.io.reading.tables.table_body import Table


class Columns(NamedTuple):
    names: list[str]
    x: np.ndarray
    y: np.ndarray


def read_columns(path: str, x: str | None, y: str | None, decimal: str | None = None) -> Columns:
    """The columns named `x` and `y`, which may be left out if the table has just two of numbers."""
    table = Table(Source.at(path), [name for name in (x, y) if name], decimal)
    chosen = _chosen(table, {"--x": x, "--y": y})
    values = [table.numbers(column) for column in chosen]
    refuse_summaries(table, values)
    return Columns([table.names[column] for column in chosen], *values)


def _chosen(table: Table, names: dict[str, str | None]) -> list[int]:
    named = {
        option: position_of(name, table.names, table.url, f"Choose one with {option}.")
        for option, name in names.items()
        if name
    }
    headed = [k for k, name in enumerate(table.names) if name]
    numeric = [k for k in headed if table.kinds[k] == "number"]
    others = [k for k in numeric if k not in named.values()]
    if len(named) < 2 and len(named) + len(others) != 2:
        text = [table.names[k] for k in headed if k not in numeric]
        raise ValueError(
            f"{table.url} has numbers in {listing(table.names[k] for k in numeric)}"
            + (f", and text in {listing(text)}" if text else "")
            + ". Choose two columns of numbers with --x and --y."
        )
    return [named[option] if option in named else others.pop(0) for option in names]


def refuse_summaries(table: Table, columns: list[np.ndarray]) -> None:
    """A row of totals would pass for the most extreme pair, in both columns at once."""
    every = [table.cells(column) for column in range(len(table.names))]
    for k in range(max(len(table.rows) - 5, 1), len(table.rows)):
        # A word that also stands in the first row is a category.
        named = any(is_summary(cells[k]) and cells[k] != cells[0] for cells in every)
        summed = k >= 10 and all(_is_sum(column[k], column[:k]) for column in columns)
        if (named or summed) and all(np.isfinite(column[k]) for column in columns):
            raise ValueError(f"Row {table.rows[k]} of {table.url} sums up the rows above it. Remove it.")


def _is_sum(value: float, above: np.ndarray) -> bool:
    above = above[np.isfinite(above)]
    return bool(abs(value) > np.abs(above).max(initial=0) and np.isclose(value, above.sum(), rtol=1e-4))

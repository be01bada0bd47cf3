"""A table's columns, which pandas parses, with the rows' numbers for errors."""

import io
import re
import warnings
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from dcopula._engine.sources import Source
from dcopula._labels.arguments import one_of
from dcopula._labels.written_dates import distinct_texts
from dcopula.io.reading.tables.cell_kinds import count_values, kind_of, number_in, text_of
from dcopula.io.reading.tables.headings import role_of
from dcopula.io.reading.tables.table_files import table_text
from dcopula.io.reading.tables.table_layout import Layout, find_layout
from dcopula.io.reading.tables.table_lines import COMMENT, RUN_TOGETHER, split_cells

#: pandas looks for the commonest. Other words for a missing value take the slower way of a column with words.
_MISSING_CELLS = {"", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "NULL", "null", "-"}


class Table:
    """The rows of values of a file. Columns are known by their positions, since names may come twice.

    Attributes
    ----------
    names, roles, kinds, units
        For each column: its heading, what that means, what most of its cells hold, and its units or "".
    rows
        The rows' numbers, as an editor or a spreadsheet shows them.
    """

    def __init__(self, source: Source, wanted: Sequence[str] = (), decimal: str | None = None) -> None:
        if decimal is not None:
            one_of("decimal", decimal, (".", ","))
        self.url = source.url
        text = table_text(source)
        self._layout = layout = find_layout(text, self.url, wanted, decimal)
        self.has_header = layout.names is not None
        self.names = layout.names or [f"column {k + 1}" for k in range(len(layout.kinds))]
        self.roles = [role_of(name) for name in self.names]
        self.kinds = [*layout.kinds, *["missing"] * len(self.names)][: len(self.names)]
        self.units = [*layout.units, *[""] * len(self.names)][: len(self.names)]
        self._first_row = text.count(b"\n", 0, layout.body.start) + 1
        self._body = _without_notes(text[layout.body], layout)
        del text
        self._columns = self._parsed()
        self.rows = self._first_row + np.arange(len(self._columns[0]))
        self._check_rows()
        del self._body
        vars(self).pop("_line_ends", None)

    def with_role(self, *roles: str) -> list[int]:
        """The columns with these roles, in the roles' order."""
        return [k for role in roles for k, own in enumerate(self.roles) if own == role]

    def keep(self, kept: np.ndarray) -> None:
        """Leaves out the rows that are not `kept`."""
        if not kept.all():
            self.rows, self._columns = self.rows[kept], [column[kept] for column in self._columns]

    def cells(self, column: int) -> np.ndarray:
        """Numbers if all of them are, bytes for dates, and otherwise objects."""
        return self._columns[column]

    def is_numeric(self, column: int) -> bool:
        """Whether a column is meant to hold numbers."""
        cells = self._columns[column]
        if cells.dtype.kind in "iuf" or self.kinds[column] == "number":
            return True
        # Numbers among many words are a column to complain of, not one to pass over. Flags have no decimals.
        some = [text_of(cell) for cell in cells[:: len(cells) // 1000 + 1].tolist()]
        filled = [cell for cell in some if kind_of(cell) != "missing"]
        numbers = [cell for cell in filled if kind_of(cell) == "number"]
        return 2 * len(numbers) >= len(filled) or 10 * sum(not cell.isdigit() for cell in numbers) > len(
            filled
        )

    def numbers(self, column: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """A column as floats. A cell that is neither a number nor missing is an error."""
        cells = self._columns[column][rows]
        if cells.dtype.kind in "iuf":
            values = cells.astype(float)
        else:
            codes, distinct = pd.factorize(cells)
            # pandas parses in blocks, and gives numbers for those without a word.
            read = [
                cell if type(cell) in (int, float) else number_in(text_of(cell), self._layout.decimal)
                for cell in distinct.tolist()
            ]
            if None in read:
                position = np.argmax(codes == read.index(None))
                raise self._no_number(column, self.rows[rows][position], text_of(cells[position]).strip())
            values = np.array([*read, np.nan])[codes]
        for mark in self._layout.marks:
            values[values == mark] = np.nan
        return values

    def labels(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's index into a column's distinct cells, and those.

        An empty cell repeats the one above it, as under a merged cell.
        """
        cells = self._columns[column]
        codes, distinct = distinct_texts(cells) if cells.dtype.kind == "S" else pd.factorize(cells)
        if cells.dtype.kind == "S" and (empty := distinct == b"").any():
            codes, distinct = np.where(empty, -1, np.cumsum(~empty) - 1)[codes], distinct[~empty]
        elif cells.dtype.kind == "O":
            tidied = [" ".join(str(cell).split()) or None for cell in distinct.tolist()]
            merged, distinct = pd.factorize(np.array(tidied, object))
            if len(distinct) < len(tidied):
                codes = np.append(merged, -1)[codes]
        if codes[0] < 0:
            raise ValueError(
                f'Row {self.rows[0]} of {self.url} has nothing under "{self.names[column]}". Fill it in.'
            )
        if codes.min() < 0:
            codes = codes[np.maximum.accumulate(np.where(codes < 0, 0, np.arange(len(codes))))]
        return codes, distinct

    def _no_number(self, column: int, row: int, cell: str) -> ValueError:
        advice = "Mend it, or leave the cell empty if the value is missing."
        if kind_of(cell) == "number":
            advice = "Mend it, or give the decimal mark with decimal= (--decimal)."
        return ValueError(
            f'Row {row} has {cell[:40]!r} under "{self.names[column]}", which is no number. {advice}'
        )

    def _parsed(self) -> list[np.ndarray]:
        """The columns, and a spare one that shows a row with too many cells."""
        layout, width = self._layout, len(self.names)
        # Labels keep their leading zeros, and a station may be called NA or Nan.
        labels = self.with_role("station", "label", "variable")
        types: dict[int, object] = dict.fromkeys(labels, object)
        types |= {k: object for k, kind in enumerate(self.kinds) if kind in ("word", "clock")}
        # Making an object of each date would take longer than all else. Some may also have a time of day.
        date_type = f"S{min(layout.date_length, 50) + 14}"
        types |= {k: date_type for k, kind in enumerate(self.kinds) if kind == "date"}
        missing = {k: {""} if k in labels else _MISSING_CELLS for k in range(width + 1)}
        if layout.delimiter == " ":
            missing[width - 1] = missing[width - 1] - {""}  # which shows the rows that end early
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)
                warnings.simplefilter("error", pd.errors.ParserWarning)
                frame = pd.read_csv(
                    io.BytesIO(self._body),
                    sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
                    names=range(width + 1),
                    index_col=False,
                    dtype=types,
                    decimal=layout.decimal or ".",
                    na_values=missing if labels or layout.delimiter == " " else _MISSING_CELLS,
                    keep_default_na=False,
                    skip_blank_lines=False,
                    skipinitialspace=layout.delimiter != "\t",
                    encoding_errors="replace",
                )
        except (pd.errors.ParserError, pd.errors.ParserWarning):
            raise self._unparsed() from None
        # Taking thousands of columns one by one is slow.
        floats = frame.select_dtypes(float)
        taken = dict(zip(floats.columns, floats.to_numpy().T, strict=True))
        columns = [taken[k] if k in taken else frame[k].to_numpy() for k in range(width + 1)]
        return [_narrowed(cells) if types.get(k) == date_type else cells for k, cells in enumerate(columns)]

    def _unparsed(self) -> ValueError:
        for k, line in enumerate(io.BytesIO(self._body)):
            if line.count(b'"') % 2:
                return ValueError(f"Row {self._first_row + k} of {self.url} leaves a quote open. Close it.")
            if len(split_cells(line, self._layout.delimiter)) > len(self.names) + 1:
                return self._uneven(k)
        return ValueError(f"{self.url} cannot be read as a table. Save it again as CSV.")

    def _check_rows(self) -> None:
        """Refuses rows whose cells may be under the wrong names, and leaves out the empty ones."""
        if len(too_long := np.flatnonzero(pd.notna(self._columns.pop()))):
            raise self._uneven(too_long[0])
        empty = np.flatnonzero(_are_empty(self._columns[-1]))
        for column in self._columns[:-1]:
            empty = empty[_are_empty(column[empty])]
        if self._layout.delimiter == " " and self._columns[-1].dtype.kind in "OS":
            # Only the last row may end early, as the running year of an index does.
            for k in np.setdiff1d(np.flatnonzero(_are_empty(self._columns[-1][:-1])), empty):
                if len(split_cells(self._line(k), " ")) < len(self.names):
                    raise self._uneven(k)
        kept = np.ones(len(self.rows), bool)
        # A row of NA is a row of missing values, unless line breaks in quotes hide which line it is.
        one_line_each = len(empty) > 0 and len(self._line_ends) == len(self.rows)
        kept[empty] = [one_line_each and bool(re.search(rb"\w", self._line(k))) for k in empty.tolist()]
        self.keep(kept)
        if not len(self.rows):
            raise ValueError(f"{self.url} has no row with two numbers, or with a date and a number.")

    @cached_property
    def _line_ends(self) -> np.ndarray:
        return np.flatnonzero(np.frombuffer(self._body, np.uint8) == ord("\n"))

    def _line(self, position: int) -> bytes:
        return self._body[self._line_ends[position - 1] + 1 if position else 0 : self._line_ends[position]]

    def _uneven(self, position: int) -> ValueError:
        cells = split_cells(self._line(position), self._layout.delimiter)
        advice = {
            " ": "Between spaces, write NA for an empty cell, and put quotes around a name of several words.",
            ",": "If its numbers have decimal commas, save it with semicolons between the cells.",
        }.get(self._layout.delimiter, "Give each column a name, or remove the extra cells.")
        if not count_values(cells):
            advice = "If it is a note, start it with #. If it begins another table, save that by itself."
        return ValueError(
            f"Row {self._first_row + position} of {self.url} has {len(cells)} cells "
            f"under {len(self.names)} names. {advice}"
        )


def _narrowed(dates: np.ndarray) -> np.ndarray:
    dates = np.ascontiguousarray(dates, bytes)
    return dates.astype(f"S{max(np.strings.str_len(dates).max(initial=0), 1)}")


def _are_empty(cells: np.ndarray) -> np.ndarray:
    return (
        cells == b""
        if cells.dtype.kind == "S"
        else pd.isna(cells) | (cells.dtype.kind == "O" and cells == "")
    )


def _without_notes(body: bytes, layout: Layout) -> bytes:
    """Comments and repeated headers become empty lines, so that the rows keep their numbers."""
    if any(sign in body for sign in (b"#", b"%")):
        body = re.sub(rf'\n"?{COMMENT}.*'.encode(), b"\n", body)
    if layout.header:
        body = body.replace(b"\n" + layout.header + b"\n", b"\n\n")
    if layout.delimiter == " " and any(map(RUN_TOGETHER.search, (body[:5000], body[-5000:]))):
        body = RUN_TOGETHER.sub(rb"\1 ", body)
    return body

"""Tables, as people, spreadsheets and agencies save them.

A file becomes lines of text (`table_files`), a few of which show how it is laid out (`table_layout`).
pandas parses the rest (`table_body`). That gives series by date and station, or two columns for a fit.
"""

from dcopula.io.reading.tables.column_pairs import read_columns
from dcopula.io.reading.tables.table_files import is_table
from dcopula.io.reading.tables.table_series import open_table

__all__ = ["is_table", "open_table", "read_columns"]

"""One self-contained HTML page about a written result."""

import os
import re
import uuid
import warnings
from collections.abc import Iterator
from importlib import metadata, resources
from pathlib import Path

import jinja2
import matplotlib.style
import numpy as np
import xarray as xr

from dcopula._engine.sources import Source
from dcopula._labels.arguments import listing
from dcopula.io.reading.stored_results import open_result
from dcopula.io.writing.layout import CONTENTS_ATTRIBUTE
from dcopula.plot.report import field_sections, origins, sweep_sections, variable_sections
from dcopula.plot.report.parts import Section, Table


def write_report(
    result: str | os.PathLike[str], path: str | os.PathLike[str], *, overwrite: bool = False
) -> None:
    """Write the page about the result at the path `result`. A `path` that exists needs `overwrite`."""
    source, output = Source.at(os.fspath(result)), Path(path).expanduser().resolve()
    if "://" in os.fspath(path):
        raise ValueError("The report is written to a local file, not to a URL. Choose a path.")
    if Source.at(output).overlaps(source):
        raise ValueError(f"The output {output} is, holds or lies inside the result. Choose another path.")
    if output.is_dir():
        raise IsADirectoryError(f"{output} is a folder. Name a file, such as {output / 'report.html'}.")
    if output.exists() and not _is_report(output):
        raise FileExistsError(
            f"{output} exists, and is not a report that dcopula wrote, so it is never replaced. "
            "Choose another path, or delete it first."
        )
    if output.exists() and not overwrite:
        raise FileExistsError(f"{output} exists. Choose another path, or replace it with --overwrite.")

    with open_result(result, stored_flags=True) as opened:
        page = _page(opened, source.url.rsplit("/", 1)[-1])
    output.parent.mkdir(parents=True, exist_ok=True)
    draft = output.with_name(f".{uuid.uuid4().hex}.html")
    try:
        draft.write_text(page, encoding="utf-8", errors="replace")
        draft.replace(output)
    finally:
        draft.unlink(missing_ok=True)


def _is_report(file: Path) -> bool:
    """Or an empty file. A device or a pipe has no size either."""
    if not (file.is_file() and file.stat().st_size):
        return file.is_file()
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - 200, 0))
        return bool(
            re.search(rb"<footer>Made with dcopula \S+</footer>\s*</body>\s*</html>\s*$", stream.read())
        )


def _page(result: xr.Dataset, name: str) -> str:
    jobs = (sweep_sections, field_sections, variable_sections)
    job = next((job for job in jobs if job.describes(result)), None)
    if job is None:
        raise ValueError(
            f"{name} is no result that dcopula wrote. It has: {listing(result.data_vars)}. "
            "Give the output of a command, or of dc.write."
        )
    # The page looks the same under any matplotlibrc, and one with usetex cannot hand names to TeX.
    with matplotlib.style.context("default"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        sections = [*origins.about(result), *job.sections(result), *_records(result)]
    title = field_sections.TITLE if job is field_sections else origins.title_of(result)
    template = (resources.files(__name__) / "page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(template).render(
        name=name, job=title, sections=sections, version=metadata.version("dcopula")
    )


def _records(result: xr.Dataset) -> Iterator[Section]:
    attrs = [
        [key, listing(np.ravel(value))] for key, value in result.attrs.items() if key != CONTENTS_ATTRIBUTE
    ]
    yield Section("Parameters", [Table(["name", "value"], attrs, words=2)])
    rows = [
        [
            name,
            array.attrs.get("long_name", ""),
            array.attrs.get("units", ""),
            " × ".join(f"{size:,} {dim}" for dim, size in array.sizes.items()),
        ]
        for name, array in result.data_vars.items()
    ]
    yield Section("Variables", [Table(["name", "meaning", "units", "shape"], rows, words=4)])

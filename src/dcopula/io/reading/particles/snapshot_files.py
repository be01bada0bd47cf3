"""Makes sure that some files are all the parts of one snapshot, and no others."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dcopula._labels.arguments import listing
from dcopula._labels.cosmology import agree
from dcopula.io.reading.formats import Stored
from dcopula.io.reading.particles.snapshot_headers import Entries

#: What tells one snapshot from another, as far as headers can.
_IDENTITY = (
    *("Time", "Redshift", "BoxSize", "Omega0", "OmegaLambda", "HubbleParam", "RunName"),
    *("NumPart_Total", "Ngroups_Total", "Nsubgroups_Total", "Nsubhalos_Total"),
)
_NUMBERED = re.compile(r"(.*)\.(\d+)\.(?:hdf5|h5|hdf)")
_ADVICE = 'Give all the files of one snapshot, with a glob such as "snap_010.*.hdf5".'


class Part(NamedTuple):
    """One file, with its own header."""

    stored: Stored
    header: Entries


def of_one_snapshot(parts: list[Part]) -> list[Part]:
    """The parts in the order of their numbers."""
    require_alike(parts[0], parts[1:])
    for part in parts:
        expected = int(part.header.get("NumFilesPerSnapshot") or part.header.get("NumFiles") or 1)
        if expected != len(parts):
            advice = "Give this virtual file alone." if part.header.get("Virtual") else _ADVICE
            raise ValueError(
                f"The snapshot of {part.stored.source.url} has {expected} file{'s' * (expected != 1)}, "
                f"but the path names {len(parts)}. {advice}"
            )
    if len(parts) == 1:
        return parts
    # The runs of a suite differ only in their seeds, so only their paths tell them apart.
    matches = [match for part in parts if (match := _NUMBERED.fullmatch(part.stored.source.path))]
    if len(stems := sorted({match[1] for match in matches})) > 1:
        raise ValueError(f"The files are of different snapshots: {listing(stems[:2])}. {_ADVICE}")
    numbers = [part.header["ThisFile"] for part in parts if "ThisFile" in part.header]
    numbers = numbers or [int(match[2]) for match in matches]
    if len(numbers) < len(parts):
        return parts
    if absent := sorted(set(range(len(parts))) - set(numbers)):
        raise ValueError(f"The snapshot's file number {absent[0]} is not among those named. {_ADVICE}")
    return [parts[k] for k in np.argsort(numbers)]


def require_alike(first: Part, others: Iterable[Part]) -> None:
    """Refuse files whose headers show that they are of another time or run."""
    for other in others:
        for key in _IDENTITY:
            ours, theirs = first.header.get(key), other.header.get(key)
            if ours is not None and theirs is not None and not agree(ours, theirs, rounding=1e-7):
                raise ValueError(
                    f"{first.stored.source.url} and {other.stored.source.url} are of different snapshots: "
                    f"their {key} is {ours} and {theirs}. {_ADVICE}"
                )


def stated_count(header: Entries, group: str, scope: str) -> int | None:
    """How many of a group's particles a header counts, in the `scope` "ThisFile" or "Total"."""
    if not group.startswith("PartType"):
        names = ("Ngroups",) if group == "Group" else ("Nsubgroups", "Nsubhalos")
        return next((header[key] for name in names if (key := f"{name}_{scope}") in header), None)
    if f"NumPart_{scope}" not in header:
        return None
    counts, kind = np.ravel(header[f"NumPart_{scope}"]), int(group.removeprefix("PartType"))
    return int(counts[kind]) if kind < len(counts) else 0


def require_count(found: int, stated: int | None, group: str, where: str) -> None:
    # Gadget-2 and SWIFT keep only the lower 32 bits there.
    if stated is not None and (found - stated) % 2**32:
        raise ValueError(
            f"The header counts {stated:,} of {group} in {where}, but there are {found:,}. "
            "A file is incomplete, or of another snapshot."
        )

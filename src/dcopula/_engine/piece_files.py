"""A scratch file of pieces, any of which can be read alone."""

import pickle
import uuid
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from dcopula._engine.assembling import without_fields
from dcopula._engine.scratch import Scratch, scratch_for

ADVICE = "Choose a folder with more room, with dc.options(scratch=...) or --scratch."


class _Raw(NamedTuple):
    """Stands before the bytes of an array."""

    dtype: np.dtype
    shape: tuple[int, ...]


class Staged(NamedTuple):
    """One file: its pieces, then the offsets of all of them."""

    scratch: Scratch
    file: str
    table: int  # where the offsets start
    summary: Any

    def read(self, piece: int, mapped: bool = False) -> Any:
        """If an array is `mapped`, only what is used of it is read, and it cannot be written to."""
        try:
            with (self.scratch.folder / self.file).open("rb", buffering=0) as stream:
                stream.seek(self.table + 8 * piece)
                stream.seek(int.from_bytes(stream.read(8), "little"))
                found = pickle.load(stream)
                if not isinstance(found, _Raw):
                    return found
                if mapped:
                    return np.asarray(np.memmap(stream, found.dtype, "r", stream.tell(), found.shape))
                return np.fromfile(stream, found.dtype, int(np.prod(found.shape))).reshape(found.shape)
        except FileNotFoundError:
            raise FileNotFoundError(
                f"The scratch folder {self.scratch.folder} is gone, or this worker cannot see it. Build "
                "the result after starting the client, and name a scratch folder only if all share it."
            ) from None


def stage(name: str, root: str, given: tuple[Iterable[Any], Any]) -> Staged:
    """Write the pieces of (pieces, a small summary), in the folder of the step `name` under `root`."""
    try:
        return _write(scratch_for(name, root), *given)
    except OSError as error:
        number, reason = error.errno, error.strerror
    # Raised out here, as the first error's traceback would keep the folder alive.
    raise OSError(number, f"Cannot write scratch data in {root}: {reason}. {ADVICE}")


def _write(scratch: Scratch, pieces: Iterable[Any], summary: Any) -> Staged:
    file, offsets = uuid.uuid4().hex, [0]
    with (scratch.folder / file).open("wb") as stream:
        for piece in pieces:
            is_raw = type(piece) is np.ndarray and piece.size and not piece.dtype.hasobject
            pickle.dump(_Raw(piece.dtype, piece.shape) if is_raw else piece, stream, protocol=5)
            if is_raw:
                stream.write(np.ascontiguousarray(without_fields(piece)).view(np.uint8).data)
            offsets.append(stream.tell())
        stream.write(np.array(offsets, "<i8").tobytes())
    return Staged(scratch, file, offsets[-1], summary)

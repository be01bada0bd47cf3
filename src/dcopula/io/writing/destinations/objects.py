"""A destination on object storage."""

import glob
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from time import monotonic, sleep

from dcopula._engine.sources import Source
from dcopula._engine.storing import Guard
from dcopula.io.writing.destinations.protocol import MARKER, ROOT, Destination, OutputTaken, explained

#: How long a write to an object store is given to land, once its run has lost the claim.
GRACE_SECONDS = 10.0


class ObjectDestination(Destination):
    """Object stores cannot rename, so the draft is at the output path, with a marker in place of its root.

    Nor can they tell a live run from a killed one, so the latest run takes the claim, and the other stops.
    """

    def __init__(self, output: Source, overwrite: bool) -> None:
        super().__init__(output, overwrite)
        self._marker = Source(output.fs, f"{output.path.rstrip('/')}/{MARKER}")
        self._claim = b""

    def check(self) -> None:
        fs, path = self.output.fs, self.output.path.rstrip("/")
        with explained(self.output.url):
            fs.invalidate_cache()
            if fs.exists(f"{path}/{ROOT}") or (fs.exists(path) and not fs.exists(self._marker.path)):
                raise OutputTaken(
                    f"{self.output.url} exists, and on object storage it cannot be replaced safely. "
                    "Choose another path, or delete it first."
                )

    @contextmanager
    def draft(self, fingerprint: str) -> Iterator[Source]:
        with explained(self.output.url):
            try:
                self._take(fingerprint, mode="create")
            except FileExistsError:
                if _read(self._marker).startswith(f"{fingerprint} ".encode()):
                    self._take(fingerprint)
                else:
                    self._take("none")  # this stops the other run, and vouches for none of its chunks
                    sleep(GRACE_SECONDS)
                    with self.guard()():
                        self._empty()
                    self._take(fingerprint)
            self._yield_to_a_result()
        yield self.output

    def guard(self) -> Guard:
        return partial(_under_claim, self._marker, self._claim, self.output.url)

    def publish(self, whole: Source) -> None:
        self._marker.fs.rm_file(self._marker.path)

    def discard(self) -> None:
        if _read(self._marker) == self._claim:
            self._empty()
            self._marker.fs.rm_file(self._marker.path)

    def _take(self, fingerprint: str, mode: str = "overwrite") -> None:
        self._claim = f"{fingerprint} {uuid.uuid4().hex}".encode()
        self._marker.fs.pipe_file(self._marker.path, self._claim, mode=mode)

    def _yield_to_a_result(self) -> None:
        """Another run may have finished since the path was checked."""
        try:
            self.check()
        except OutputTaken:
            self._marker.fs.rm_file(self._marker.path)
            raise

    def _empty(self) -> None:
        self._yield_to_a_result()
        fs, path = self.output
        if stale := [glob.escape(found) for found in fs.find(path) if found != self._marker.path]:
            fs.rm(stale)


@contextmanager
def _under_claim(marker: Source, claim: bytes, url: str) -> Iterator[None]:
    with explained(url):
        began = monotonic()
        if _read(marker) != claim:
            raise OutputTaken(
                f"Another run has taken over {url}. Leave it to that one, or choose another path."
            )
        yield
        late = monotonic() - began > GRACE_SECONDS
        if late and not (now := _read(marker)).startswith(claim.split()[0]):
            if now:
                marker.fs.pipe_file(marker.path, b"none")  # the other run must not publish this chunk
            raise OutputTaken(
                f"A write to {url} landed after another run had taken it over. Delete it and run again."
            )


def _read(source: Source) -> bytes:
    with suppress(FileNotFoundError):
        return source.fs.cat_file(source.path)
    return b""

"""Where a result waits until it is whole, and how it then takes its place."""

import shutil
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import filelock

from dcopula.engine.sources import Source

#: Without this object no reader takes a store for a Zarr group, so it is written last.
ROOT = "zarr.json"


class Destination(ABC):
    """An output path, with the draft that holds its unfinished store."""

    def __init__(self, output: Source, overwrite: bool) -> None:
        self.output, self.overwrite = output, overwrite

    @abstractmethod
    def check(self) -> None:
        """Refuse a path that is taken."""

    @abstractmethod
    @contextmanager
    def draft(self, fingerprint: str) -> Iterator[Source]:
        """Claim the path, and give the draft: as an earlier run left it, if that had the same fingerprint."""

    @abstractmethod
    def guard(self) -> Callable[[], None]:
        """A check, for any worker to make, that the claim still stands."""

    @abstractmethod
    def publish(self, whole: Source) -> None:
        """Make the finished file or store the result."""

    @abstractmethod
    def discard(self) -> None:
        """Remove a draft that is of no use to a later run."""


class LocalDestination(Destination):
    """The draft is in a folder beside the output, and is renamed into place."""

    def __init__(self, output: Source, overwrite: bool) -> None:
        super().__init__(output, overwrite)
        self._path = Path(output.url)
        self._work = self._path.with_name(f"{self._path.name or 'root'}.dcopula-partial")
        self._replaced = self._work / "replaced"

    def check(self) -> None:
        if not (self._path.exists() or self._replaced.exists()):
            return
        if not self.overwrite:
            raise FileExistsError(
                f"{self._path} exists. Choose another path, or replace it with overwrite=True (--overwrite)."
            )
        if self._path.is_dir():
            names = {entry.name for entry in self._path.iterdir()}
            if names and not names & {ROOT, ".zgroup", ".zarray"}:
                raise FileExistsError(
                    f"{self._path} is a folder but no Zarr store, so it is not overwritten."
                )

    @contextmanager
    def draft(self, fingerprint: str) -> Iterator[Source]:
        self._work.mkdir(parents=True, exist_ok=True)
        try:
            claim = filelock.FileLock(self._work / "lock").acquire(timeout=0)
        except filelock.Timeout:
            raise FileExistsError(
                f"Another run is writing {self._path}. Wait for it, or choose another path."
            ) from None
        with claim:
            if self._replaced.exists() and not self._path.exists():
                self._replaced.rename(self._path)  # a run was killed between the two renames
            # Named after the fingerprint, so that stray workers of another run cannot write into it.
            for entry in self._work.iterdir():
                if entry.name not in ("lock", fingerprint):
                    shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            yield Source.at(self._work / fingerprint)

    def guard(self) -> Callable[[], None]:
        return partial(_require_folder, self._work)

    def publish(self, whole: Source) -> None:
        self.check()
        if self._path.exists():
            self._path.rename(self._replaced)
        Path(whole.path).rename(self._path)
        self.discard()

    def discard(self) -> None:
        if self._replaced.exists() and not self._path.exists():
            self._replaced.rename(self._path)
        shutil.rmtree(self._work, ignore_errors=True)


class ObjectDestination(Destination):
    """Object stores cannot rename, so the draft is at the output path, with a marker in place of its root."""

    def __init__(self, output: Source, overwrite: bool) -> None:
        super().__init__(output, overwrite)
        self._marker = Source(output.fs, f"{output.path.rstrip('/')}/dcopula-partial")
        self._claim = b""

    def check(self) -> None:
        fs, path = self.output
        fs.invalidate_cache()
        if fs.exists(f"{path}/{ROOT}") or (fs.exists(path) and not fs.exists(self._marker.path)):
            raise FileExistsError(
                f"{self.output.url} exists, and on object storage it cannot be replaced safely. "
                "Choose another path, or delete it first."
            )

    @contextmanager
    def draft(self, fingerprint: str) -> Iterator[Source]:
        fs, marker = self._marker
        earlier = _read(self._marker).partition(b" ")[0]
        # Taking the claim stops any run that still writes here; it vouches for no chunk until they are gone.
        run = uuid.uuid4().hex
        if earlier != fingerprint.encode():
            fs.pipe_file(marker, f"none {run}".encode())
            if stale := [path for path in fs.find(self.output.path) if path != marker]:
                fs.rm(stale)
        self._claim = f"{fingerprint} {run}".encode()
        fs.pipe_file(marker, self._claim)
        yield self.output

    def guard(self) -> Callable[[], None]:
        return partial(_require_claim, self._marker, self._claim, self.output.url)

    def publish(self, whole: Source) -> None:
        self._marker.fs.rm_file(self._marker.path)

    def discard(self) -> None:
        if _read(self._marker) == self._claim:
            self.output.fs.rm(self.output.path, recursive=True)


def destination(output: Source, overwrite: bool) -> Destination:
    return (LocalDestination if output.is_local else ObjectDestination)(output, overwrite)


def _read(source: Source) -> bytes:
    with suppress(FileNotFoundError):
        return source.fs.cat_file(source.path)
    return b""


def _require_folder(work: Path) -> None:
    if not work.is_dir():
        raise FileNotFoundError(
            f"A worker cannot see {work}. Write to a disk or an object store that all workers share."
        )


def _require_claim(marker: Source, claim: bytes, url: str) -> None:
    if _read(marker) != claim:
        raise FileExistsError(
            f"Another run has taken over {url}. Leave it to that one, or choose another path."
        )

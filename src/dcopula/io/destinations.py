"""Where a result waits until it is whole, and how it then takes its place."""

import glob
import shutil
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from time import monotonic, sleep

import filelock

from dcopula.engine.sources import Source, without_secrets
from dcopula.engine.storing import Guard

#: Without this object no reader takes a store for a Zarr group, so it is written last.
ROOT = "zarr.json"
#: Is in the name of whatever marks an unfinished run.
MARKER = "dcopula-partial"

#: How long a write to an object store is given to land, once its run has lost the claim.
GRACE_SECONDS = 10.0


class OutputTaken(FileExistsError):
    """A result or another run has the output path."""


class Destination(ABC):
    """An output path, with the draft that holds its unfinished store."""

    def __init__(self, output: Source, overwrite: bool) -> None:
        self.output, self.overwrite = output, overwrite

    @abstractmethod
    def check(self) -> None:
        """Refuse a path that is taken."""

    @abstractmethod
    def draft(self, fingerprint: str) -> AbstractContextManager[Source]:
        """Claim the path, and give the draft: as an earlier run left it, if that had the same fingerprint."""

    @abstractmethod
    def guard(self) -> Guard:
        """What any process enters to write to the draft. It checks the claim and explains failures."""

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
        self._work = self._path.parent / f"{self._path.name}.{MARKER}"
        self._lock = self._draft = self._work / "lock"

    def check(self) -> None:
        if not self._path.exists():
            return
        if not self.overwrite:
            raise OutputTaken(
                f"{self._path} exists. Choose another path, or replace it with overwrite=True (--overwrite)."
            )
        if self._path.is_dir():
            names = {entry.name for entry in self._path.iterdir()}
            if names and not names & {ROOT, ".zgroup", ".zarray"}:
                raise OutputTaken(f"{self._path} is a folder but no Zarr store, so it is not overwritten.")

    @contextmanager
    def draft(self, fingerprint: str) -> Iterator[Source]:
        # Named after the fingerprint, so that stray workers of another run cannot write into it.
        self._draft = self._work / fingerprint
        with explained(self.output.url):
            self._work.mkdir(parents=True, exist_ok=True)
            try:
                claim = filelock.FileLock(self._lock).acquire(timeout=0)
            except filelock.Timeout:
                raise OutputTaken(
                    f"Another run is writing {self._path}. Wait for it, or choose another path."
                ) from None
        with claim:
            try:
                with explained(self.output.url):
                    self._restore()
                    self.check()
                    self._clear(keep=self._draft)
                    self._draft.mkdir(exist_ok=True)
                    (self._draft / ROOT).unlink(missing_ok=True)
                yield Source(self.output.fs, self._draft.as_posix())
            finally:
                self._restore()
                # The lock goes last, since the next run may start the moment that it is gone.
                with suppress(OSError):
                    if list(self._work.iterdir()) == [self._lock]:
                        self._lock.unlink()
                        self._work.rmdir()

    def guard(self) -> Guard:
        return partial(_in_folder, self._draft, self.output.url)

    def publish(self, whole: Source) -> None:
        new = Path(whole.path)
        self.check()
        # Only a file can replace a file in one step.
        if self._path.exists() and (self._path.is_dir() or new.is_dir()):
            self._path.rename(f"{new}.replaced")
        new.replace(self._path)
        self.discard()

    def discard(self) -> None:
        self._restore()
        with suppress(OSError):
            self._clear()

    def _restore(self) -> None:
        """Undo a swap that stopped between its two renames. After the second, the old result is rubbish."""
        for old in self._work.glob("*.replaced"):
            if old.with_suffix("").exists() and not self._path.exists():
                old.rename(self._path)

    def _clear(self, keep: Path | None = None) -> None:
        for entry in sorted(set(self._work.iterdir()) - {self._lock, keep}):
            if entry.is_dir():
                (entry / ROOT).unlink(missing_ok=True)  # or a half-removed store would open as whole
                shutil.rmtree(entry)
            else:
                entry.unlink()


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


def destination(output: Source, overwrite: bool) -> Destination:
    return (LocalDestination if output.is_local else ObjectDestination)(output, overwrite)


@contextmanager
def explained(url: str) -> Iterator[None]:
    """Name the output in any failure to write it."""
    try:
        yield
    except (OutputTaken, MemoryError):
        raise
    except Exception as error:
        # Each file system has errors of its own, and a remote one may quote a signed URL.
        code, reason = getattr(error, "errno", None), getattr(error, "strerror", None) or error
        message = without_secrets(reason).rstrip(".")
        message = message if message.startswith("Cannot write") else f"Cannot write {url}: {message}"
        raise (OSError(code, f"{message}.") if code else OSError(f"{message}.")) from None


@contextmanager
def _in_folder(draft: Path, url: str) -> Iterator[None]:
    with explained(url):
        if not draft.is_dir():
            raise OSError("a worker cannot see it. Write to a disk or an object store that all workers share")
        yield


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

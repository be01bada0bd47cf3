"""A destination on a disk, which can lock and rename."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import filelock

from dcopula._engine.sources import Source
from dcopula._engine.storing import Guard
from dcopula.io.writing.destinations.protocol import MARKER, ROOT, Destination, OutputTaken, explained
from dcopula.io.writing.protecting import is_replaceable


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
        with explained(self.output.url):
            replaceable = is_replaceable(self._path)
        if not replaceable:
            raise OutputTaken(
                f"{self._path} exists, and is not a result that dcopula wrote, so it is never replaced. "
                "Choose another path, or delete it first."
            )
        if not self.overwrite:
            raise OutputTaken(
                f"{self._path} exists. Choose another path, or replace it with overwrite=True (--overwrite)."
            )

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


@contextmanager
def _in_folder(draft: Path, url: str) -> Iterator[None]:
    with explained(url):
        if not draft.is_dir():
            raise OSError("a worker cannot see it. Write to a disk or an object store that all workers share")
        yield

"""A destination on a disk, which can rename.

It needs no locks, which many clusters' disks lack or keep to one node. A run that lives on this host keeps
others out by its lease. Of a run on another host nothing is known, so a later one takes its draft away by
renaming it, and if that run still lives, it stops at its next write.
"""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from dcopula._engine.leases import has_lapsed, is_from_here, signed
from dcopula._engine.sources import Source
from dcopula._engine.storing import Guard
from dcopula.io.writing.destinations.protocol import MARKER, ROOT, Destination, OutputTaken, explained
from dcopula.io.writing.protecting import LITTER, is_replaceable

# All that any release puts in the folder of drafts.
_OURS = re.compile(r"[0-9a-f]{32}(_[0-9a-f]{32})?(\.nc)?(\.replaced)?|lock(@.+@[\d-]+@[0-9a-f]{32})?")


class LocalDestination(Destination):
    """The draft is in a folder beside the output, and is renamed into place."""

    def __init__(self, output: Source, overwrite: bool) -> None:
        super().__init__(output, overwrite)
        self._path = Path(output.url)
        self._work = self._path.parent / f"{self._path.name}.{MARKER}"
        self._lease = self._draft = self._work / signed("lock")

    def check(self) -> None:
        self._check_drafts()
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
        self._draft = self._work / f"{fingerprint}_{uuid.uuid4().hex}"
        try:
            with explained(self.output.url):
                self._take_lease()
                self._restore()
                self.check()
                self._take_over(fingerprint)
            yield Source(self.output.fs, self._draft.as_posix())
        finally:
            with suppress(OSError):
                self._restore(self._draft.name)
            with suppress(OSError):
                self._lease.unlink()
                self._work.rmdir()

    def guard(self) -> Guard:
        return partial(_in_draft, self._draft, self.output.url)

    def publish(self, whole: Source) -> None:
        new = Path(whole.path)
        self.check()
        with self.guard()():
            (self._draft / MARKER).unlink()
        # Only a file can replace a file in one step.
        old = Path(f"{new}.replaced")
        if self._path.exists() and (self._path.is_dir() or new.is_dir()):
            self._path.rename(old)
        try:
            new.replace(self._path)
        except OSError:  # as when another run has just taken the draft
            if old.exists() and not self._path.exists():
                old.rename(self._path)
            raise
        self.discard()

    def discard(self) -> None:
        self._restore(self._draft.name)
        for entry in self._work.glob(f"{self._draft.name}*"):
            _remove(entry)

    def _check_drafts(self) -> None:
        """Whatever is in that folder will be deleted, so it must be ours."""
        if not (self._work.is_symlink() or self._work.exists()):
            return
        with explained(self.output.url), suppress(FileNotFoundError):  # a run that ends removes it
            entries = list(self._work.iterdir()) if self._work.is_dir() else [self._work]
            ours = (_OURS.fullmatch(entry.name) or LITTER.fullmatch(entry.name) for entry in entries)
            if any(entry.is_symlink() for entry in (self._work, *entries)) or not all(ours):
                raise OutputTaken(
                    f"{self._work} is where the unfinished result would go, but it is a link or holds "
                    "what dcopula did not write. Move it away, or choose another path."
                )

    def _take_lease(self) -> None:
        self._work.mkdir(parents=True, exist_ok=True)
        self._lease.touch()
        others = set(self._work.glob("lock@*")) - {self._lease}
        if any(is_from_here(lease) and not has_lapsed(lease) for lease in others):
            raise OutputTaken(f"Another run is writing {self._path}. Wait for it, or choose another path.")

    def _take_over(self, fingerprint: str) -> None:
        """Go on with a draft of the same fingerprint, and remove all else."""
        for entry in sorted(set(self._work.iterdir()) - {self._lease}):
            if re.fullmatch(rf"{fingerprint}_\w+", entry.name) and not self._draft.exists():
                entry.rename(self._draft)
            else:
                _remove(entry)
        self._draft.mkdir(exist_ok=True)
        (self._draft / ROOT).unlink(missing_ok=True)
        (self._draft / MARKER).touch()

    def _restore(self, of_draft: str = "") -> None:
        """Undo a swap that stopped between its two renames. After the second, the old result is rubbish."""
        for old in self._work.glob(f"{of_draft}*.replaced"):
            if old.with_suffix("").exists() and not self._path.exists():
                old.rename(self._path)


def _remove(entry: Path) -> None:
    """What another run still adds to it meanwhile is left to the next."""
    with suppress(OSError):
        if not entry.is_dir():
            entry.unlink()
            return
        # Under another name no run can publish it, and without its root it does not open as whole.
        rubbish = entry.rename(entry.with_name(f"{uuid.uuid4().hex}.replaced"))
        (rubbish / ROOT).unlink(missing_ok=True)
        shutil.rmtree(rubbish)


@contextmanager
def _in_draft(draft: Path, url: str) -> Iterator[None]:
    """Zarr makes any folder that it misses, so only the marker shows that the draft is still the run's."""
    with explained(url):
        if not (draft / MARKER).exists():
            raise OSError(
                "another run has taken it over, or a worker cannot see it. "
                "Write each path from one run, to a disk or an object store that all workers share"
            )
        yield

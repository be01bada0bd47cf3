"""What every kind of destination does."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from dcopula._engine.sources import Source, without_secrets
from dcopula._engine.storing import Guard

#: Without this object no reader takes a store for a Zarr group, so it is written last.
ROOT = "zarr.json"
#: Is in the name of whatever marks an unfinished run.
MARKER = "dcopula-partial"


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

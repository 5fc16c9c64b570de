"""The home folder, which holds everything that the Lab stores, and safe ways to write a file."""

import os
import secrets
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from arenalab.core.default_home import default_root
from arenalab.core.times import now

_HELD_OPEN = (5, 32)  # Windows' error numbers for a file that another program has open
_RETRY_SECONDS = (0.01, 0.03, 0.1, 0.3, 1.0)


@dataclass(frozen=True)
class Home:
    """The home folder, with the path of each kind of file in it."""

    root: Path

    @classmethod
    def find(cls, root: str | os.PathLike[str] | None = None) -> "Home":
        """The given folder, else `ARENALAB_HOME`, else the platform's default."""
        chosen = root or os.environ.get("ARENALAB_HOME") or default_root(sys.platform, Path.home(), os.environ)
        return cls(Path(chosen).expanduser().absolute())

    @property
    def ledger(self) -> Path:
        return self.root / "ledger.sqlite"

    @property
    def bars(self) -> Path:
        return self.root / "bars"

    @property
    def proofs(self) -> Path:
        return self.root / "proofs"

    @property
    def trades(self) -> Path:
        return self.root / "trades"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def exports(self) -> Path:
        return self.root / "exports"

    @property
    def charts(self) -> Path:
        return self.root / "charts"

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def jobs(self) -> Path:
        return self.root / "jobs"

    def log_error(self, work: str, error: BaseException) -> Path:
        """Keep the trace of a bug, if the disk allows, and say where."""
        log = self.root / "errors.log"
        with suppress(OSError):
            self.root.mkdir(parents=True, exist_ok=True)
            with log.open("a", encoding="utf-8", errors="replace") as file:
                file.write(f"{now()} {work}\n{''.join(traceback.format_exception(error))}\n")
        return log


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all, even after a kill or a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _replace(partial: Path, path: Path) -> None:
    """Rename a file over another. On Windows a virus scanner or a reader may hold either one for a moment."""
    for seconds in _RETRY_SECONDS:
        try:
            partial.replace(path)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _HELD_OPEN:
                raise
            time.sleep(seconds)
    partial.replace(path)


def flush_folder(folder: Path) -> None:
    """Make the names of a folder's new files outlast a power cut. Windows has no call for this."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_text(path: Path, text: str) -> Path:
    """Write UTF-8 text whole. An equal file is left alone, since Windows cannot replace one that is open."""
    content = text.encode()
    if not (path.is_file() and path.read_bytes() == content):
        with replacing(path) as file:
            file.write(content)
    return path

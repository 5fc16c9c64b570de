"""Holds the files that the page sends, for the length of one import or comparison.

They may hold sealed bars, so they lie in the home's private folder, and no route reads them back.
"""

import re
import secrets
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

import anyio

from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
from arenalab.data.folders import MAX_FILES
from arenalab.server.access import private_folder

MAX_BYTES = 2 << 30  # of all the files of one upload
_KEPT_SECONDS = 6 * 3600  # an upload that was never used is deleted after this, by the next one
_ID = re.compile(r"upload_[0-9a-f]{20}")


def begin(home: Home) -> str:
    """Make room for an upload, and return its id."""
    root, key = private_folder(home) / "uploads", f"upload_{secrets.token_hex(10)}"
    for old in root.glob("upload_*"):
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                discard(old)
    (root / key).mkdir(parents=True)
    return key


def folder_of(home: Home, key: object) -> Path:
    """The folder of an upload that has begun and is not used up."""
    if isinstance(key, str) and _ID.fullmatch(key) and (folder := private_folder(home) / "uploads" / key).is_dir():
        return folder
    raise LabError(Code.NOT_FOUND, "The uploaded files are no longer there.", "Choose them again.")


def files_in(folder: Path) -> list[Path]:
    """Each file lies in a folder of its own, since two may have the same name."""
    return sorted(folder.glob("*/*"))


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


async def add(folder: Path, name: str, declared_bytes: int, content: AsyncIterator[bytes]) -> None:
    """Write one more file of an upload. If that fails or passes a limit, the whole upload is deleted."""
    try:
        sizes = await anyio.to_thread.run_sync(lambda: [file.stat().st_size for file in files_in(folder)])
        room = MAX_BYTES - sum(sizes)
        if len(sizes) >= MAX_FILES or declared_bytes > room:
            raise _too_large()
        own = anyio.Path(folder, f"{len(sizes):04}{secrets.token_hex(4)}")
        await own.mkdir()
        async with await (own / _safe_name(name)).open("wb") as file:
            async for part in content:
                if (room := room - len(part)) < 0:
                    raise _too_large()
                await file.write(part)
    except BaseException:
        discard(folder)
        raise


def _safe_name(name: str) -> str:
    """A name that stays inside its folder on every platform. The symbol is read from it, so it changes little."""
    return re.sub(r'[\x00-\x1f<>:"/\\|?*\ud800-\udfff]', "_", name).strip(". ")[-80:] or "file"


def _too_large() -> LabError:
    message = f"An upload holds at most {MAX_BYTES / (1 << 30):g} GB, in at most {MAX_FILES:,} files."
    return LabError(Code.REQUEST_TOO_LARGE, message, "Send fewer files at a time, or pack a large one as zip or gz.")

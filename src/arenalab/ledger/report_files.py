"""Keeps a proof's curves and trades, which can take megabytes, in a file named by its content.

The proof's row holds that name, so the hash chain covers the file too. A row from version 0.1.0 holds the JSON itself.
"""

import gzip
import hashlib
import re
import zlib
from contextlib import suppress
from pathlib import Path

from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home, flush_folder, replacing
from arenalab.ledger.database import Ledger

_NAME = re.compile(r"[0-9a-f]{64}")


def _path(home: Home, name: str) -> Path:
    return home.proofs / f"{name}.json.gz"


def write(home: Home, text: str) -> str:
    """Store a JSON text, and return what the proof's row holds in its place: the text's SHA-256."""
    content = text.encode()
    name = hashlib.sha256(content).hexdigest()
    with replacing(_path(home, name)) as file:
        file.write(gzip.compress(content, compresslevel=1, mtime=0))
    flush_folder(home.proofs)
    return name


def read(home: Home, proof_id: str, cell: str) -> str:
    """The JSON text that a cell of the column `evidence` holds or names."""
    if not _NAME.fullmatch(cell):
        return cell
    with suppress(FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error):
        content = gzip.decompress(_path(home, cell).read_bytes())
        if hashlib.sha256(content).hexdigest() == cell:
            return content.decode()
    raise LabError(
        Code.HOME_DAMAGED,
        f"The file with the trades and curves of {proof_id} is missing or was changed: {_path(home, cell)}.",
        "Restore it from a backup. The verdict is in the ledger, and list_proofs still shows it.",
    )


def faults(ledger: Ledger) -> list[str]:
    """A sentence for each proof whose file is missing or changed."""
    found = []
    for key, cell in ledger.sql.execute("SELECT key, evidence FROM proofs"):
        try:
            read(ledger.home, key, cell)
        except LabError as error:
            found.append(error.message)
    return found

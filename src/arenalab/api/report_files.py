"""Writes the pages and pictures of backtests, sweeps and proofs into the home, each named after its content."""

import hashlib
from pathlib import Path

from arenalab.core.home import Home, replacing


def save_report(home: Home, kind: str, page: str) -> str:
    """Write an HTML page, and return its path."""
    return _save(home.reports, kind, page.encode(), ".html")


def save_picture(home: Home, kind: str, picture: bytes) -> str:
    """Write a PNG picture, and return its path."""
    return _save(home.charts, kind, picture, ".png")


def _save(folder: Path, kind: str, content: bytes, suffix: str) -> str:
    path = folder / f"{kind}_{hashlib.sha256(content).hexdigest()[:20]}{suffix}"
    if not (path.is_file() and path.read_bytes() == content):  # Windows cannot replace a file that is open
        with replacing(path) as file:
            file.write(content)
    return str(path)

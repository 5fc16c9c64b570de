"""`arenalab.doors.cli:main`, which the `arenalab` script of an older installation starts."""

from arenalab.cli.main import main

__all__ = ["main"]

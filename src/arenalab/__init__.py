"""A local backtesting lab with a judge that cannot be sweet-talked."""

from arenalab.api.lab import Lab
from arenalab.core.errors import LabError

__all__ = ["Lab", "LabError"]

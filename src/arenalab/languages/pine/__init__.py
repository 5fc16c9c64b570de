"""Pine Script, versions 2 to 6: reading a strategy, and turning it into a program for the general tier."""

from arenalab.languages.pine.compiler import build_program, read_pine
from arenalab.languages.pine.detection import is_pine
from arenalab.languages.pine.script import (
    Chart,
    Concern,
    DateTest,
    Finding,
    Input,
    InputType,
    OrderCall,
    PineScript,
    Property,
    Request,
    Setting,
    Span,
)

__all__ = [
    "Chart",
    "Concern",
    "DateTest",
    "Finding",
    "Input",
    "InputType",
    "OrderCall",
    "PineScript",
    "Property",
    "Request",
    "Setting",
    "Span",
    "build_program",
    "is_pine",
    "read_pine",
]

"""The types of Pine's values, and which arrays may be the same one."""

from dataclasses import dataclass, field

from arenalab.languages.pine import syntax


class Region:
    """The contents of some arrays, or one field of all objects of a type. Regions that may share data are merged."""

    def __init__(self) -> None:
        self._merged: Region | None = None

    @property
    def root(self) -> "Region":
        """The region that stands for all that are merged with this one."""
        root = self
        while root._merged:
            root = root._merged
        if root is not self:
            self._merged = root
        return root

    def merge(self, other: "Region") -> None:
        if self.root is not other.root:
            other.root._merged = self.root


@dataclass(eq=False)
class Type:
    """A type. An array, a matrix or a map has `arguments` and a `region`, and a user's type has `fields`."""

    name: str
    arguments: tuple["Type", ...] = ()
    region: Region | None = None
    fields: dict[str, "Field"] | None = None
    titles: dict[str, str] | None = None  # an enum's fields

    @property
    def element(self) -> "Type":
        return self.arguments[-1]

    @property
    def is_number(self) -> bool:
        """Whether arithmetic may take it. Old versions let it take a bool."""
        return self in (INT, FLOAT, BOOL, NA, UNKNOWN)


@dataclass(eq=False)
class Field:
    """One field of a user's type. An object is an array, which holds the field at `index`."""

    index: int
    type: Type
    default: syntax.Node | None
    region: Region = field(default_factory=Region)


INT, FLOAT, BOOL, STRING, COLOR = (Type(name) for name in ("int", "float", "bool", "string", "color"))
NA = Type("na")
UNKNOWN = Type("drawing")  # also the type of whatever else cannot be computed
TUPLE = Type("tuple")
CONTAINERS = {"array": 1, "matrix": 1, "map": 2}
"""How many type arguments each takes."""
DRAWINGS = ("line", "label", "box", "table", "linefill", "polyline", "chart.point", "plot", "hline")
NAMED = {each.name: each for each in (INT, FLOAT, BOOL, STRING, COLOR)} | dict.fromkeys(DRAWINGS, UNKNOWN)


def container(name: str, *arguments: Type) -> Type:
    """The type of a new array, matrix or map."""
    return Type(name, arguments, Region())


def joined(one: Type, other: Type) -> Type:
    """The type of a value that may be of either type. It merges their regions."""
    if one.region and other.region:
        one.region.merge(other.region)
        for mine, theirs in zip(one.arguments, other.arguments, strict=False):
            joined(mine, theirs)
    if one in (NA, UNKNOWN) and other is not NA:
        return other
    return FLOAT if other is FLOAT and one in (INT, BOOL) else one


def fits(given: Type, wanted: Type) -> bool:
    """Whether a value of one type may be stored as another."""
    if given in (wanted, NA, UNKNOWN) or wanted in (NA, UNKNOWN):
        return True
    if given.region and given.name == wanted.name:
        return all(map(fits, given.arguments, wanted.arguments))
    return given.is_number and wanted.is_number

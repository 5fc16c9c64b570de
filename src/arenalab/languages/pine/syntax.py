"""The syntax tree of a Pine script. `start` and `end` are positions in its text."""

from dataclasses import dataclass, field
from typing import NamedTuple


class TypeName(NamedTuple):
    """A type as it is written. `float[]` is read as `array<float>`."""

    name: str
    arguments: tuple["TypeName", ...] = ()


@dataclass(eq=False, slots=True)
class Node:
    """An expression or a statement. A statement has a value too, which counts if it is the last of its block."""

    start: int
    end: int


Block = list[Node]


@dataclass(eq=False, slots=True)
class Literal(Node):
    value: bool | int | float | str


@dataclass(eq=False, slots=True)
class Color(Node):
    digits: str


@dataclass(eq=False, slots=True)
class Name(Node):
    name: str  # with its dots


@dataclass(eq=False, slots=True)
class Member(Node):
    """A field of a value that is not a name, as in `f().x`."""

    owner: Node
    name: str


@dataclass(eq=False, slots=True)
class Unary(Node):
    sign: str
    operand: Node


@dataclass(eq=False, slots=True)
class Chain(Node):
    """Operators of one precedence, applied from the left."""

    first: Node
    rest: list[tuple[str, Node]]


@dataclass(eq=False, slots=True)
class Index(Node):
    series: Node
    offset: Node


@dataclass(eq=False, slots=True)
class Items(Node):
    items: list[Node]


@dataclass(eq=False, slots=True)
class Call(Node):
    """A call of `name`, or of that method of `owner` if the owner is not a name."""

    name: str
    arguments: list[Node]
    keywords: dict[str, Node]
    types: tuple[TypeName, ...] = ()
    owner: Node | None = None


@dataclass(eq=False, slots=True)
class Choice(Node):
    """`if`, `?:` or `switch`. With a `subject`, each arm's test is a value to compare with it."""

    arms: list[tuple[Node, Block]]
    otherwise: Block | None
    subject: Node | None = None


@dataclass(eq=False, slots=True)
class Target:
    """A variable or a parameter, where it is declared."""

    name: str
    type: TypeName | None = None
    default: Node | None = None  # of a parameter or a field
    reassigned: bool = False


@dataclass(eq=False, slots=True)
class Declaration(Node):
    targets: list[Target]
    value: Node
    unpacks: bool = False
    persists: bool = False  # `var` or `varip`


@dataclass(eq=False, slots=True)
class Assignment(Node):
    """`:=`, or an operator's short form such as `+=`."""

    target: Name | Member
    sign: str  # the operator; empty for `:=`
    value: Node


@dataclass(eq=False, slots=True)
class Loop(Node):
    body: Block
    changed: set[str]  # the variables that it reassigns


@dataclass(eq=False, slots=True)
class While(Loop):
    condition: Node


@dataclass(eq=False, slots=True)
class For(Loop):
    counter: Target
    first: Node
    last: Node
    step: Node | None


@dataclass(eq=False, slots=True)
class ForIn(Loop):
    targets: list[Target]
    collection: Node


@dataclass(eq=False, slots=True)
class Leave(Node):
    word: str  # `break` or `continue`


@dataclass(eq=False, slots=True)
class Function(Node):
    name: str
    parameters: list[Target]
    body: Block


@dataclass(eq=False, slots=True)
class TypeDefinition(Node):
    name: str
    fields: list[Target]
    is_enum: bool


@dataclass(eq=False, slots=True)
class Import(Node):
    path: str
    alias: str


@dataclass
class Tree:
    """A whole script. `inputs` has each call of `input`, with the name of the variable that it is assigned to."""

    body: Block = field(default_factory=list)
    inputs: dict[Call, str] = field(default_factory=dict)
    inner_risk_rules: list[Call] = field(default_factory=list)  # the calls of `strategy.risk.*` inside blocks
    dotted_settings: list[tuple[int, str]] = field(default_factory=list)  # where `strategy.NAME` is declared

"""Which variable a name stands for, at one point of a script."""

from dataclasses import dataclass, field

from arenalab.languages.pine import flat
from arenalab.languages.pine.flat import UNDEFINED, Block, Value, Var
from arenalab.languages.pine.value_types import NA


@dataclass
class Binding:
    """A declared name. `known` is a constant or a fixed variable that it is sure to equal at this point, if any is."""

    var: Var
    block: Block  # the one that declares it
    at: int
    known: Value | None = None
    lasts: bool = False  # it is a `var` that is never reassigned

    @property
    def value(self) -> Value:
        return self.known or self.var


@dataclass
class Scope:
    """The names of one block. In a function's outermost scope, `defined_at` hides the globals that come after it."""

    block: Block
    parent: "Scope | None" = None
    defined_at: int | None = None
    names: dict[str, Binding] = field(default_factory=dict)
    ahead: set[str] = field(default_factory=set)  # those that it declares later; version 2 may read their history
    early: dict[str, Var] = field(default_factory=dict)  # those of them whose history has been read

    def __post_init__(self) -> None:
        self._first = len(self.block)

    def find(self, name: str, locally: bool = False) -> Binding | None:
        """What a name stands for. With `locally`, a function does not look at the globals."""
        scope: Scope | None = self
        before = None
        while scope:
            if (binding := scope.names.get(name)) and (before is None or binding.at < before):
                return binding
            if scope.defined_at is not None:
                before = scope.defined_at
                if locally:
                    break
            scope = scope.parent
        return None

    def declared_later(self, name: str) -> Var | None:
        """The variable that a name will stand for, if its declaration is still to come or is not finished."""
        scope: Scope | None = self
        while scope and name not in scope.names:
            if name in scope.ahead:
                if name not in scope.early:
                    scope.early[name] = Var(NA, mutable=True, varies=True)
                    scope.block.insert(scope._first, flat.Declare(0, scope.early[name], UNDEFINED))
                return scope.early[name]
            scope = scope.parent
        return None

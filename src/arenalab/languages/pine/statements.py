"""Flattens declarations, assignments, loops and the definitions of types."""

from abc import ABC
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from arenalab.core.errors import Code, quoted
from arenalab.languages.pine import flat, syntax
from arenalab.languages.pine.context import Assumptions
from arenalab.languages.pine.expressions import Expressions
from arenalab.languages.pine.flat import UNDEFINED, Const, Several, Value, Var, constant, derived
from arenalab.languages.pine.scopes import Binding, Scope
from arenalab.languages.pine.source import Fault, Source, unsupported
from arenalab.languages.pine.value_types import (
    BOOL,
    CONTAINERS,
    FLOAT,
    INT,
    NA,
    NAMED,
    UNKNOWN,
    Field,
    Type,
    container,
    joined,
)


class Statements(Expressions, ABC):
    def __init__(self, source: Source, assumed: Assumptions) -> None:
        super().__init__(source, assumed)
        self.loops = 0  # around the code in hand, in its own function
        self.all_loops = 0  # and in those that call it
        self.handlers |= {
            syntax.Declaration: self._declaration,
            syntax.Assignment: self._assignment,
            syntax.While: self._while,
            syntax.For: self._for,
            syntax.ForIn: self._for_in,
            syntax.Leave: self._leave,
            syntax.TypeDefinition: self._type_definition,
        }

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = outer

    def run(self, block: syntax.Block) -> Value:
        with self.inside(Scope(self.block, self.scope)):
            return self.run_here(block)

    def run_here(self, block: syntax.Block) -> Value:
        """Flatten a block in the scope in hand."""
        if self.version == 2:
            declarations = (node for node in block if isinstance(node, syntax.Declaration))
            self.scope.ahead = {target.name for node in declarations for target in node.targets}
        value: Value = UNDEFINED
        for node in block:
            value = self.evaluate(node)
        return value

    def type_of(self, written: syntax.TypeName) -> Type:
        """The type that a script names. One from a library is unknown."""
        if CONTAINERS.get(written.name) == len(written.arguments):
            return container(written.name, *map(self.type_of, written.arguments))
        return self.types.get(written.name) or NAMED.get(written.name, UNKNOWN)

    def typed(self, target: syntax.Target, value: Value) -> tuple[Value, Type]:
        """A value as a target holds it, and the target's type."""
        if not target.type or (target.type.name in CONTAINERS and not target.type.arguments):
            return value, value.type
        wanted = self.type_of(target.type)
        return self.converted(value, wanted), wanted

    def bind(self, target: syntax.Target, value: Value) -> Value:
        """Declare a variable or a parameter."""
        value, type_ = self.typed(target, value)
        known: Value = value
        if early := self.scope.early.pop(target.name, None):
            var, known = early, self.held(value)
            self.assign(var, known)
        elif target.reassigned:
            known = self.held(derived(value))
            var = self.declare(known, mutable=True)
        else:
            var = self.declare_fixed(value)
            known = value if isinstance(value, Const) else var
        var.type = type_
        self.scope.names[target.name] = binding = Binding(var, self.block, self.at, known)
        return binding.value

    def _declaration(self, node: syntax.Declaration) -> Value:
        if node.persists:
            return self._persistent(node)
        values = self._unpacked(node)
        bound = [self.bind(target, value) for target, value in zip(node.targets, values, strict=True)]
        return flat.several(bound) if node.unpacks else bound[0]

    def _unpacked(self, node: syntax.Declaration) -> list[Value]:
        if not node.unpacks:
            return [self.single(node.value)]
        value, count = self.evaluate(node.value), len(node.targets)
        if isinstance(value, Several) and len(value.items) == count:
            return value.items
        if value.type not in (UNKNOWN, NA):
            given = len(value.items) if isinstance(value, Several) else 1
            value = self.mistyped(f"This unpacks {count} values, but is given {given}.")
        return [value] * count

    def _persistent(self, node: syntax.Declaration) -> Value:
        with self.writing() as block:
            values = self._unpacked(node)
            typed = [self.typed(target, value) for target, value in zip(node.targets, values, strict=True)]
        result: Value = UNDEFINED
        for target, (value, type_) in zip(node.targets, typed, strict=True):
            if not target.reassigned and not value.varies and all(type(each) is flat.Declare for each in block):
                self.block += block
                result = self.bind(target, value)
            else:
                result = Var(type_, mutable=True, varies=True)
                self.block.append(flat.Persist(node.start, result, value, block))
                self.scope.names[target.name] = Binding(result, self.block, node.start, lasts=not target.reassigned)
            block = []
        return result

    def _assignment(self, node: syntax.Assignment) -> Value:
        target = node.target
        if isinstance(target, syntax.Member) or ("." in target.name and not self.scope.find(target.name)):
            return self._set_field(node)
        binding = self.scope.find(target.name, locally=True)
        if not binding or not binding.var.mutable:
            if self.scope.find(target.name):
                message = f"A function cannot change the global variable {quoted(target.name)}."
                return self.refuse(Fault(Code.TYPE, message, node.start))
            message = f"{quoted(target.name)} is not declared. Declare it with = before you change it with :=."
            return self.refuse(Fault(Code.UNKNOWN_NAME, message, node.start))
        value = self.single(node.value)
        value = self.binary(node.sign, binding.value, value) if node.sign else value
        if binding.var.type is not BOOL or self.version >= 4:
            value = self.converted(value, binding.var.type) if binding.var.type not in (NA, UNKNOWN) else value
        binding.known = self.held(derived(value)) if self.block is binding.block else None
        self.assign(binding.var, binding.known or value)
        return binding.value

    def _set_field(self, node: syntax.Assignment) -> Value:
        target = node.target
        path, _, name = target.name.rpartition(".")
        if isinstance(target, syntax.Member):
            owner = self.member(self.single(target.owner), path) if path else self.single(target.owner)
        elif self.scope.find(path.partition(".")[0]):
            owner = self.single(syntax.Name(node.start, node.end, path))
        else:
            return self.refuse(Fault(Code.UNKNOWN_NAME, f"{quoted(target.name)} cannot be changed.", node.start))
        value = self.single(node.value)
        if owner.type is UNKNOWN:
            return owner
        try:
            field = self.field(owner, name)
        except Fault as fault:
            return self.refuse(fault)
        value = self.binary(node.sign, self.member(owner, name), value) if node.sign else value
        return self.store(owner, field, value)

    def store(self, owner: Value, field: Field, value: Value) -> Value:
        """Set a field of an object."""
        value = self.held(self.converted(value, field.type))
        self.block.append(flat.Call(self.at, "__set", [owner, constant(field.index), value], [], [], [field.region]))
        return value

    def _type_definition(self, node: syntax.TypeDefinition) -> Value:
        self.types[node.name] = defined = Type(node.name)
        if node.is_enum:
            titles = (getattr(each.default, "value", each.name) for each in node.fields)
            defined.titles = {each.name: str(title) for each, title in zip(node.fields, titles, strict=True)}
        else:
            defined.fields = {
                each.name: Field(place, self.type_of(each.type) if each.type else FLOAT, each.default)
                for place, each in enumerate(node.fields)
            }
        return UNDEFINED

    def _leave(self, node: syntax.Leave) -> Value:
        if not self.loops:
            return self.refuse(Fault(Code.SYNTAX, f"This {node.word} is not in a loop.", node.start))
        self.block.append(flat.Leave(node.start, node.word))
        return UNDEFINED

    def _loop(
        self,
        node: syntax.Loop,
        condition: Callable[[], Value],
        variables: Callable[[], object] = tuple,
        step: Callable[[], object] = tuple,
    ) -> Value:
        """Write a loop. Each callable writes one part of it: `variables` declares those that the body sees."""
        for name in node.changed:
            if binding := self.scope.find(name):
                binding.known = None
        self.all_loops += 1
        with self.writing() as head:
            holds = self.truth(condition())
        self.loops += 1
        with self.writing() as body, self.inside(Scope(body, self.scope)):
            variables()
            last = self.run_here(node.body)
        self.loops, self.all_loops = self.loops - 1, self.all_loops - 1
        results = []
        for value in last.items if isinstance(last, Several) else [last]:
            results.append(self.declare(self.undefined(value.type), mutable=True))
            body.append(flat.Assign(node.start, results[-1], value))
        with self.writing() as stepping:
            step()
        self.block.append(flat.Loop(node.start, head, holds, body, stepping))
        return flat.several(results) if isinstance(last, Several) else results[0]

    def _while(self, node: syntax.While) -> Value:
        return self._loop(node, lambda: self.single(node.condition))

    def _for(self, node: syntax.For) -> Value:
        """It counts toward its end, whatever the step's sign. Version 6 reads the end again on every turn."""
        first = self.held(self.number(self.single(node.first)))
        size = self.op("abs", FLOAT, self.number(self.single(node.step))) if node.step else constant(1)
        counter = self.declare(first, mutable=True)
        counter.type = joined(first.type, size.type) if node.step else first.type
        rereads = self.version >= 6 and self._may_change(node.last, node.changed)
        last = UNDEFINED if rereads else self.held(self.number(self.single(node.last)))
        size = self.held(size)

        def toward(end: Value) -> Value:
            return self.op(
                "choose", size.type, self.op("above", BOOL, first, end), self.op("negate", size.type, size), size
            )

        step = self.declare(UNDEFINED, mutable=True) if rereads else self.held(toward(last))

        def condition() -> Value:
            end = self.held(self.number(self.single(node.last))) if rereads else last
            if rereads and isinstance(step, Var):
                self.assign(step, self.op("or_else", FLOAT, step, toward(end)))
            upwards = self.op("exceeds", BOOL, step, constant(0))
            tests = (self.op("at_least", BOOL, *pair) for pair in ((end, counter), (counter, end)))
            within = self.op("choose", BOOL, upwards, *tests)
            return self.op("or", BOOL, self.op("equals", BOOL, size, constant(0)), within)  # which never ends

        def advance() -> None:
            self.assign(counter, self.op("add", counter.type, counter, step))

        def variables() -> None:
            self.scope.names[node.counter.name] = Binding(counter, [], node.start)

        return self._loop(node, condition, variables, advance)

    def _may_change(self, node: syntax.Node, changed: set[str]) -> bool:
        """Whether a loop's end may have another value on a later turn."""
        match node:
            case syntax.Literal():
                return False
            case syntax.Name(name=name):
                return name in changed or "." in name
            case syntax.Chain(first=first, rest=rest):
                return any(self._may_change(each, changed) for each in (first, *(operand for _, operand in rest)))
        return True

    def _for_in(self, node: syntax.ForIn) -> Value:
        whole = self.held(self.single(node.collection))
        type_, values = whole.type, None
        if type_.name == "map":
            values = self.invoke("map.values", [whole], [container("array", type_.element)])[0]
            whole = self.invoke("map.keys", [whole], [container("array", type_.arguments[0])])[0]
        elif not type_.region:
            whole = whole if type_ is UNKNOWN else flat.missing(unsupported(f"A loop over a {type_.name}", node.start))
        index, is_matrix = self.declare(constant(0), mutable=True), type_.name == "matrix"

        def condition() -> Value:
            return self.op("above", BOOL, *self.invoke("matrix.rows" if is_matrix else "__size", [whole], [INT]), index)

        def variables() -> None:
            element = whole.type.element if whole.type.region else UNKNOWN
            name, element = ("matrix.row", container("array", element)) if is_matrix else ("__get", element)
            found = [index, *self.invoke(name, [whole, index], [element])]
            if values:
                found = [found[1], *self.invoke("__get", [values, index], [type_.element])]
            for target, value in zip(node.targets, found[-len(node.targets) :], strict=True):
                self.bind(target, value)

        return self._loop(
            node, condition, variables, lambda: self.assign(index, self.op("add", INT, index, constant(1)))
        )

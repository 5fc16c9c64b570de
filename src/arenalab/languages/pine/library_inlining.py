"""Writes out a library function for one call, once it is known that no indicator can stand in for it."""

from functools import cache

from arenalab.ir.program import CHANGES, Do
from arenalab.languages.pine import flat, library_calls, syntax
from arenalab.languages.pine.context import Assumptions, Site
from arenalab.languages.pine.flat import UNDEFINED, Const, Several, Value
from arenalab.languages.pine.flattening import Flattener
from arenalab.languages.pine.limits import MAX_OFFSET
from arenalab.languages.pine.operations import COMPARISONS
from arenalab.languages.pine.source import Source
from arenalab.languages.pine.texts import string_number
from arenalab.languages.pine.value_types import BOOL, FLOAT, Type

_ON_HEAP = (Do.NEW_ARRAY, Do.SIZE, Do.GET, Do.REMOVE, Do.FIND, Do.VIEW, *CHANGES)


def inlined(name: str, args: list[Value]) -> tuple[flat.Block, list[Value]]:
    """The statements of a library function for these arguments, and its results."""
    function = next(each for each in library_calls.overloads(name) if len(each.parameters) == len(args))
    library = _Library(_no_text(), syntax.Tree(), Assumptions())
    lengths = (arg.value for arg in args if isinstance(arg, Const) and not isinstance(arg.value, str))
    library.kept_values += int(sum(length for length in lengths if library.kept_values / 2 < length <= MAX_OFFSET))
    value = library.write_out(function, {each.name: arg for each, arg in zip(function.parameters, args, strict=True)})
    if library.faults:
        raise library.faults[0]
    results = value.items if isinstance(value, Several) else [value]
    for each in flat.parts(results):
        if isinstance(each, flat.Missing):
            raise each.fault
    return library.prologue + library.block, results


@cache
def _no_text() -> Source:
    return Source("//@version=6")


def _as_number(value: Value) -> Value:
    if isinstance(value, Const) and isinstance(value.value, str):
        return flat.constant(string_number(value.value))
    return value


class _Library(Flattener):
    """The library's code has no types: to it, every value is a number."""

    def number(self, value: Value) -> Value:
        return value

    def divided(self, type_: Type, left: Value, right: Value) -> Value:
        return self.op("divide", type_, left, right)

    def truth(self, value: Value) -> Value:
        return super().truth(value) if value.type.is_number else self.op("truth", BOOL, value)

    def bind(self, target: syntax.Target, value: Value) -> Value:
        if not value.type.is_number:
            value = self.declare(value)
            value.type = FLOAT
        return super().bind(target, value)

    def binary(self, sign: str, left: Value, right: Value) -> Value:
        return super().binary(sign, _as_number(left), _as_number(right))

    def call(self, node: syntax.Call) -> Value:
        if node.name.startswith("__"):
            do, args = Do[node.name[2:].upper()], [self.single(each) for each in node.arguments]
            if do in _ON_HEAP:
                return [*self.invoke(node.name, args, [] if do in CHANGES else [FLOAT]), UNDEFINED][0]
            return self.op(node.name[2:], BOOL if node.name[2:] in COMPARISONS else FLOAT, *args)
        if node.name == "runtime.error" and isinstance(message := node.arguments[0], syntax.Literal):
            self.block.append(flat.Fail(self.at, str(message.value)))
            return UNDEFINED
        if not library_calls.overloads(node.name) or (node.name == "math.round" and len(node.arguments) == 1):
            return super().call(node)
        keywords = {key: self.single(each) for key, each in node.keywords.items()}
        site = Site(node.name, node, [self.single(each) for each in node.arguments], keywords)
        args = [each if isinstance(each, Value) else self.single(each) for each in library_calls.bound(site)]
        results = self.invoke(node.name, args, [FLOAT] * library_calls.result_count(node.name, len(args)))
        return flat.several(results) if len(results) > 1 else results[0]

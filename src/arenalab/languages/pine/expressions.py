"""Flattens expressions: names, operators, history and choices."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from arenalab.core.errors import Code, did_you_mean, quoted
from arenalab.languages.pine import flat, syntax
from arenalab.languages.pine.builtin_variables import TRANSPARENCIES, builtin_variable, is_builtin
from arenalab.languages.pine.context import Assumptions, Context
from arenalab.languages.pine.flat import (
    UNDEFINED,
    Const,
    Leaf,
    Op,
    Several,
    Value,
    Var,
    constant,
    derived,
    is_true,
    missing,
)
from arenalab.languages.pine.limits import MAX_EXPANDED
from arenalab.languages.pine.scopes import Scope
from arenalab.languages.pine.source import Fault, Source, unsupported
from arenalab.languages.pine.value_types import BOOL, COLOR, FLOAT, INT, NA, STRING, UNKNOWN, Field, Type, fits, joined

_ARITHMETIC = {"+": "add", "-": "subtract", "*": "multiply", "%": "remainder"}
_COMPARISONS = {">": "above", ">=": "at_least", "<": "above", "<=": "at_least", "==": "equals", "!=": "differs"}


class TooLarge(Exception):
    """The script has grown past a limit, so flattening stops at once."""

    def __init__(self, message: str, at: int) -> None:
        super().__init__(message, at)
        self.fault = Fault(Code.SCRIPT_TOO_LARGE, message, at)


class Expressions(Context, ABC):
    """`evaluate` writes the statements that a node needs, and gives its value."""

    def __init__(self, source: Source, assumed: Assumptions) -> None:
        super().__init__(source.version, assumed)
        self.source = source
        self.scope = self.globals = Scope(self.block)
        self.types: dict[str, Type] = {}
        self._expanded = 0
        self._earlier: dict[str, Value] = {}
        self.handlers: dict[type, Callable[..., Value]] = {
            syntax.Literal: lambda node: constant(node.value),
            syntax.Color: _color,
            syntax.Name: self._name,
            syntax.Member: lambda node: self.member(self.single(node.owner), node.name),
            syntax.Unary: self._unary,
            syntax.Chain: self._chain,
            syntax.Index: self._index,
            syntax.Items: lambda node: flat.several([self.single(item) for item in node.items]),
            syntax.Choice: self._choice,
        }

    @abstractmethod
    def run(self, block: syntax.Block) -> Value:
        """Flatten a block in a scope of its own, and give the value of its last statement."""

    def evaluate(self, node: syntax.Node) -> Value:
        self._expanded += 1
        if self._expanded > MAX_EXPANDED:
            message = f"With every call of a function written out, the script has over {MAX_EXPANDED:,} expressions."
            raise TooLarge(message, node.start)
        outer, self.at = self.at, node.start
        value = self.handlers[type(node)](node)
        self.at = outer
        return value

    def single(self, node: syntax.Node) -> Value:
        """The value of a node that may not be a tuple."""
        value = self.evaluate(node)
        if isinstance(value, Several):
            return missing(Fault(Code.TYPE, "This gives several values. Unpack them, as in [a, b] = f().", node.start))
        return value

    def _name(self, node: syntax.Name) -> Value:
        first, _, rest = node.name.partition(".")
        if rest and (dotted := self.scope.find(node.name)):
            return dotted.value
        binding = self.scope.find(first)
        if binding and (not rest or binding.var.type.fields is not None):
            return self.member(binding.value, rest) if rest else binding.value
        if (enum := self.types.get(first)) and rest in (enum.titles or ()):
            return Const(enum, rest)
        if binding and binding.var.type is UNKNOWN and not isinstance(builtin_variable(self, node.name), Const):
            return binding.value
        return builtin_variable(self, node.name)

    def member(self, owner: Value, path: str) -> Value:
        """A field of an object, or a field of that, and so on."""
        for name in path.split("."):
            if owner.type is UNKNOWN:
                break
            try:
                field = self.field(owner, name)
            except Fault as fault:
                return missing(fault)
            result = Var(field.type, varies=True)
            self.block.append(flat.Call(self.at, "__get", [owner, constant(field.index)], [result], [field.region], []))
            owner = result
        return owner

    def field(self, owner: Value, name: str) -> Field:
        fields = owner.type.fields or {}
        if name not in fields:
            message = f"A {owner.type.name} has no field {quoted(name)}.{did_you_mean(name, fields)}"
            raise Fault(Code.UNKNOWN_NAME, message, self.at)
        return fields[name]

    def _unary(self, node: syntax.Unary) -> Value:
        value = self.single(node.operand)
        if node.sign == "not":
            return self.op("not", BOOL, self.truth(value))
        value = self.number(value)
        return value if node.sign == "+" else self.op("negate", INT if value.type is INT else FLOAT, value)

    def _chain(self, node: syntax.Chain) -> Value:
        value = self.single(node.first)
        for sign, operand in node.rest:
            if sign in ("and", "or"):
                value = self._logic(sign, self.truth(value), operand)
                continue
            value = self.binary(sign, value, self.single(operand))
            if sign in _COMPARISONS and len(node.rest) == 1:
                if (node.start, node.end) in self.assumed.date_results:
                    return constant(self.assumed.date_results[node.start, node.end], literal=False)
                if isinstance(value, Op):
                    value.end = node.end
        return value

    def _logic(self, sign: str, left: Value, operand: syntax.Node) -> Value:
        """`and` or `or`. Version 6 skips the right side if the left decides, and earlier versions never do."""
        if self.version < 6:
            return self.op(sign, BOOL, left, self.truth(self.single(operand)))
        if isinstance(left, Const):
            return left if is_true(left) == (sign == "or") else self.truth(self.single(operand))
        with self.writing() as block:
            right = self.truth(self.single(operand))
        if not block:
            return self.op(sign, BOOL, left, right)
        result = self.declare(left, mutable=True)
        block.append(flat.Assign(self.at, result, right))
        self.block.append(flat.If(self.at, result, *((block, []) if sign == "and" else ([], block))))
        return result

    def binary(self, sign: str, left: Value, right: Value) -> Value:
        """An operator other than `and` and `or`."""
        if sign in ("==", "!="):
            if not fits(left.type, right.type):
                return self.mistyped(f"A {left.type.name} cannot be compared with a {right.type.name}.")
            return self.op(_COMPARISONS[sign], BOOL, left, right)
        if sign == "+" and STRING in (left.type, right.type):
            return self.op("concat", STRING, self.converted(left, STRING), self.converted(right, STRING))
        if sign == "+" and left.type is right.type is UNKNOWN:  # they may be strings
            return self.op("add", UNKNOWN, left, right)
        left, right = self.number(left), self.number(right)
        if sign in _COMPARISONS:
            return self.op(_COMPARISONS[sign], BOOL, *((left, right) if sign[0] == ">" else (right, left)))
        whole = left.type in (INT, BOOL) and right.type in (INT, BOOL)
        type_ = INT if whole else FLOAT
        result = self.divided(type_, left, right) if sign == "/" else self.op(_ARITHMETIC[sign], type_, left, right)
        if sign == "/" and whole and self.version <= 5 and isinstance(result, Const) and result.literal:
            return self.op("truncate", INT, result)
        return result

    def _index(self, node: syntax.Index) -> Value:
        name = node.series.name if isinstance(node.series, syntax.Name) else ""
        early = self.scope.declared_later(name) if self.version == 2 and not is_builtin(name) else None
        whole = self.scope.find(name)
        binding = whole or self.scope.find(name.partition(".")[0])
        series: Value
        if binding and whole and binding.lasts and (binding.var.type.region or binding.var.type.fields):
            advice = "Keep the value that you need in a variable, and read that variable's history."
            return missing(unsupported(f"The history of a var {binding.var.type.name}", node.start, advice))
        if early or whole:
            series = early or (whole.var if whole else UNDEFINED)
        elif name and not binding:
            series = self._on_every_bar(name, node.series)
        else:
            series = self.single(node.series)
            if isinstance(series, Var) and series.mutable:  # a result, whose own history may be out of date
                series = self.declare(series)
        return self.back(series, self.single(node.offset))

    def _on_every_bar(self, name: str, node: syntax.Node) -> Value:
        """A built-in variable. Its history is of every bar, even where it is read in a branch."""
        if name not in self._earlier:
            with self.writing(self.prologue):
                value = self.single(node)
                if isinstance(value, Leaf) and value.family == "bar":
                    return value
                self._earlier[name] = self.declare(value)
        return self._earlier[name]

    def _choice(self, node: syntax.Choice) -> Value:
        subject = self.held(self.single(node.subject)) if node.subject else None
        return self._arms(node, 0, subject)

    def _arms(self, node: syntax.Choice, first: int, subject: Value | None) -> Value:
        """The value of a choice whose arms before `first` have not been taken."""
        for place, (test, body) in enumerate(node.arms[first:], first):
            self.at, value = test.start, self.single(test)
            condition = self.binary("==", subject, value) if subject else self.truth(value)
            if isinstance(condition, Const):
                if not condition.literal:
                    return derived(self.run(body) if is_true(condition) else self._arms(node, place + 1, subject))
                if is_true(condition):
                    return self.run(body)
                continue
            text = self.source.excerpt(test.start, test.end)
            if node.subject:
                text = f"{self.source.excerpt(node.subject.start, node.subject.end)} == {text}"
            with self._under(text) as then:
                one = self.run(body)
            with self._under(f"not ({text})") as otherwise:
                other = self._arms(node, place + 1, subject)
            return self._merged(flat.If(test.start, condition, then, otherwise), one, other)
        return self.run(node.otherwise) if node.otherwise else UNDEFINED

    @contextmanager
    def _under(self, condition: str) -> Iterator[flat.Block]:
        self.conditions.append(condition)
        with self.writing() as block:
            yield block
        self.conditions.pop()

    def _merged(self, branch: flat.If, one: Value, other: Value) -> Value:
        """Write a branch, and give the value that is `one` if it is taken and else `other`."""
        ones, others = (value.items if isinstance(value, Several) else [value] for value in (one, other))
        blank: list[Value] = [UNDEFINED] * max(len(ones), len(others))
        ones, others = (each if len(each) == len(blank) else blank for each in (ones, others))
        is_plain, results = not branch.then and not branch.otherwise and len(ones) == 1, list[Value]()
        for first, second in zip(ones, others, strict=False):
            if not fits(first.type, second.type):
                second = self.mistyped(f"One branch gives a {first.type.name}, and another a {second.type.name}.")
            type_ = joined(first.type, second.type)
            first, second = (self.undefined(type_) if each.type is NA else each for each in (first, second))
            if is_plain:
                return self.op("choose", type_, branch.condition, first, second)
            results.append(result := Var(type_, mutable=True, varies=True))
            branch.then.append(flat.Assign(branch.at, result, first))
            branch.otherwise.append(flat.Assign(branch.at, result, second))
        self.block.append(branch)
        return flat.several(results) if isinstance(one, Several) or isinstance(other, Several) else results[0]


def _color(node: syntax.Color) -> Value:
    opacity = int(node.digits[6:] or "ff", 16)
    return Const(COLOR, float(int(node.digits[:6], 16) * TRANSPARENCIES + math.floor(100.5 - opacity / 2.55)))

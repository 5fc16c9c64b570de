"""The hash of all in a script that reaches an order.

Variables are known by the order in which they first appear, and one that is a plain formula by that formula. So
comments, names, layout and drawing code leave the hash alone. Stored fingerprints hold it, so this form never changes.
"""

import hashlib
from collections.abc import Mapping, Sequence

from arenalab.languages.pine import flat
from arenalab.languages.pine.analysis import Analysis
from arenalab.languages.pine.flat import Const, Leaf, Op, Statement, Value, Var, parts
from arenalab.languages.pine.orders import NAMES
from arenalab.languages.pine.script import Property


def canonical(analysis: Analysis, parameters: Sequence[str], properties: Mapping[str, Property]) -> str:
    """The SHA-256, in hexadecimal."""
    writer = _Writer(analysis, parameters)
    writer.lines += [
        f"pine {analysis.source.version}",
        *(f"{name} {properties[name].value!r}" for name in sorted(properties)),
    ]
    writer.block(analysis.script.block, top=True)
    return _digest("\n".join(writer.lines))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


class _Writer:
    def __init__(self, analysis: Analysis, parameters: Sequence[str]) -> None:
        self.lines: list[str] = []
        self._live, self._parameters = analysis.live, {name: place for place, name in enumerate(parameters)}
        self._formulas: dict[Var, str] = {}
        self._numbers: dict[object, int] = {}
        ids = [value for order in analysis.orders for name, value in order.args.items() if name in NAMES]
        reads_ids = any(
            isinstance(each, flat.Call) and each.name.endswith(("_ID", "_COMMENT")) for each in analysis.live
        )
        self._numbers_ids = not reads_ids and all(isinstance(value, Const) for value in ids)

    def block(self, block: flat.Block, top: bool = False) -> None:
        for statement in block:
            if statement not in self._live:
                continue
            is_formula = top and self._is_formula(statement)
            if is_formula and isinstance(statement, flat.Declare):
                self._formulas[statement.var] = self._value(statement.value)
                continue
            text = self._statement(statement)
            if is_formula and isinstance(statement, flat.Call):
                self._formulas |= {var: _digest(f"{text} {place}") for place, var in enumerate(statement.outputs)}
                continue
            results = (self._value(each) for each in statement.results() if isinstance(each, Var))
            self.lines.append(f"{' '.join(results)} = {text}")
            for inner in statement.blocks():
                self.block(inner)
                self.lines.append("end")

    def _is_formula(self, statement: Statement) -> bool:
        """Whether it gives the same wherever it stands at the top level."""
        if isinstance(statement, flat.Call):
            is_plain = statement.name.startswith(("ta.", "math.")) and statement.name != "math.random"
            is_plain = is_plain and not statement.reads and not statement.outputs[0].type.region
        else:
            is_plain = isinstance(statement, flat.Declare) and not statement.var.mutable
        return is_plain and all(each in self._formulas for each in parts(statement.values()) if isinstance(each, Var))

    def _statement(self, statement: Statement) -> str:
        if isinstance(statement, flat.Order):
            args = (f"{name}={self._argument(name, value)}" for name, value in sorted(statement.args.items()))
            return f"{statement.function} {' '.join(args)}"
        name = getattr(statement, "name", "") or getattr(statement, "word", "") or type(statement).__name__
        return f"{name} {' '.join(map(self._value, statement.values()))}"

    def _argument(self, name: str, value: Value) -> str:
        if name in NAMES and self._numbers_ids and isinstance(value, Const):
            return f"id{self._numbers.setdefault(value.value, len(self._numbers))}"
        return self._value(value)

    def _value(self, value: Value) -> str:
        match value:
            case Const():
                return repr(value.value)
            case Var():
                return self._formulas.get(value) or f"v{self._numbers.setdefault(value, len(self._numbers))}"
            case Leaf():
                return f"{value.family}:{self._parameters[value.name] if value.family == 'param' else value.name}"
            case Op():
                return _digest(f"{value.name} {' '.join(map(self._value, value.args))}")
        raise ValueError("a missing value reaches an order")

"""Flattens a whole script. Each call of a user's function is written out, so each has its own variables and history."""

from dataclasses import dataclass, replace

from arenalab.core.errors import Code, did_you_mean, quoted
from arenalab.languages.pine import flat, library_calls, syntax
from arenalab.languages.pine.builtin_functions import FUNCTIONS
from arenalab.languages.pine.builtin_variables import NAMESPACES
from arenalab.languages.pine.context import Assumptions, Site
from arenalab.languages.pine.expressions import TooLarge
from arenalab.languages.pine.flat import UNDEFINED, Const, Several, Value, Var, constant, missing
from arenalab.languages.pine.inputs import read_input
from arenalab.languages.pine.limits import MAX_CALL_DEPTH
from arenalab.languages.pine.old_names import OLD_FUNCTIONS
from arenalab.languages.pine.orders import ORDERS, place_order
from arenalab.languages.pine.properties import header_arguments, header_faults
from arenalab.languages.pine.scopes import Scope
from arenalab.languages.pine.script import Input
from arenalab.languages.pine.source import Fault, Source, unsupported
from arenalab.languages.pine.statements import Statements
from arenalab.languages.pine.value_types import BOOL, CONTAINERS, DRAWINGS, FLOAT, INT, NA, STRING, UNKNOWN, Type, fits

_DRAWN = frozenset(
    [
        "plot",
        "plotshape",
        "plotchar",
        "plotarrow",
        "plotbar",
        "plotcandle",
        "hline",
        "fill",
        "bgcolor",
        "barcolor",
        "alert",
        "alertcondition",
        "line",
        "label",
        "box",
        "table",
        "linefill",
        "polyline",
        "chart",
        "log",
    ]
)
_REQUEST = "symbol timeframe expression gaps? lookahead? ignore_invalid_symbol? currency? calc_bars_count?"


@dataclass
class Flattened:
    """A script in the flat form, with the arguments of its `strategy()` call."""

    block: flat.Block
    inputs: list[Input]
    faults: list[Fault]
    call: syntax.Call
    header: dict[str, tuple[syntax.Node, Value]]


def flatten(source: Source, tree: syntax.Tree, assumed: Assumptions) -> Flattened:
    """The flat form. Only a script that is too large or is no strategy raises an error here."""
    flattener = Flattener(source, tree, assumed)
    try:
        flattener.run_here(tree.body)
        flattener.read_other_inputs()
    except TooLarge as error:
        raise source.error([error.fault]) from None
    if not flattener.header_call:
        fault = Fault(Code.SYNTAX, 'The script has no strategy() call. Add one, such as strategy("Name").', 0)
        wrong = [each for each in flattener.faults if each.code is Code.WRONG_LANGUAGE]
        raise source.error(wrong or [fault])
    for call in tree.inner_risk_rules:
        advice = "TradingView applies it whether or not the block runs. Move it out, and choose its value with ?:."
        flattener.refuse(unsupported(f"{call.name[:60]} inside a block", call.start, advice))
    inputs = sorted(flattener.inputs.values(), key=lambda each: each.span)
    block = flattener.prologue + flattener.block
    return Flattened(block, inputs, flattener.faults, flattener.header_call, flattener.header)


class Flattener(Statements):
    def __init__(self, source: Source, tree: syntax.Tree, assumed: Assumptions) -> None:
        super().__init__(source, assumed)
        self.tree = tree
        self.header_call: syntax.Call | None = None
        self.header: dict[str, tuple[syntax.Node, Value]] = {}
        self._functions: dict[str, list[syntax.Function]] = {}
        self._imports: dict[str, str] = {}
        self._running: list[syntax.Function] = []
        self.handlers |= {syntax.Call: self._call, syntax.Function: self._define, syntax.Import: self._import}

    def read_other_inputs(self) -> None:
        """Find the inputs in code that never runs with these values."""
        read = {call for call, _ in self.inputs}
        with self.writing():
            for call in self.tree.inputs:
                if call not in read:
                    self.evaluate(call)

    def _define(self, node: syntax.Function) -> Value:
        self._functions.setdefault(node.name, []).append(node)
        return UNDEFINED

    def _import(self, node: syntax.Import) -> Value:
        self._imports[node.alias] = node.path
        return UNDEFINED

    def _call(self, node: syntax.Call) -> Value:
        try:
            return self.call(node)
        except Fault as fault:
            return self.refuse(fault)

    def call(self, node: syntax.Call) -> Value:
        """The value of a call. It raises a fault that matters even if the value reaches no order."""
        path, _, last = node.name.rpartition(".")
        binding = self.scope.find(path.partition(".")[0]) if path else None
        is_method = binding and (path not in NAMESPACES or binding.var.type.region or binding.var.type.fields)
        if node.owner or (is_method and not self._is_builtin(node.name, path)):
            return self._method(self.single(node.owner or syntax.Name(node.start, node.end, path)), last, node)
        if candidates := self._visible(node.name):
            site = self._site(node.name, node)
            if (value := self._user_function(candidates, site, or_builtin=self._is_builtin(node.name, ""))) is not None:
                return value
            return self._builtin(replace(site, name=OLD_FUNCTIONS.get(node.name, node.name)))
        name = OLD_FUNCTIONS.get(node.name, node.name)
        if path in self.types and last in ("new", "copy"):
            site = self._site(name, node)
            return self._new_object(self.types[path], site) if last == "new" else self._copy(*site.bind("id").values())
        if name.partition(".")[0] in _DRAWN:
            return self._drawing(name, node)
        if node in self.tree.inputs:
            return self._input(node)
        if name == "request.security":
            return self._request(node)
        if name in ("strategy", "indicator", "library"):
            return self._header(name, node)
        return self._builtin(self._site(name, node))

    def _is_builtin(self, written: str, path: str) -> bool:
        name = OLD_FUNCTIONS.get(written, written)
        known = not path or path in NAMESPACES
        return known and (name in FUNCTIONS or name in ORDERS or bool(library_calls.overloads(name)))

    def _site(self, name: str, node: syntax.Call, *before: Value) -> Site:
        arguments = [*before, *[self.single(each) for each in node.arguments]]
        return Site(name, node, arguments, {key: self.single(each) for key, each in node.keywords.items()})

    def _drawing(self, name: str, node: syntax.Call) -> Value:
        """A call that only shows something. Its arguments matter only if they call something in turn."""
        for argument in (*node.arguments, *node.keywords.values()):
            if self.source.code.find("(", argument.start, argument.end) >= 0:
                self.evaluate(argument)
        return missing(unsupported(f"Trading on a drawing, here from {name[:40]},", node.start))

    def _input(self, node: syntax.Call) -> Value:
        try:
            return read_input(self, node, self.tree.inputs[node], self.source.line(node.start), self.single)
        except Fault as fault:
            return missing(fault)

    def _header(self, name: str, node: syntax.Call) -> Value:
        if name != "strategy":
            message = f"This is {'an indicator' if name == 'indicator' else 'a library'}, which places no orders."
            advice = "Declare it with strategy(), and call strategy.entry where it should trade."
            raise Fault(Code.WRONG_LANGUAGE, f"{message} {advice}", node.start)
        if self.header_call:
            raise Fault(Code.SYNTAX, "A script may call strategy() only once.", node.start)
        self.header_call = node
        self.faults += header_faults(node)
        assumed, self.assumed = self.assumed, replace(self.assumed, fixes_numbers=True, exceptions=frozenset())
        self.header = {key: (each, self.single(each)) for key, each in header_arguments(node, self.version).items()}
        self.assumed = assumed
        return UNDEFINED

    def _builtin(self, site: Site) -> Value:
        name, node = site.name, site.node
        namespace = name.partition(".")[0]
        if name in ORDERS:
            when = node.keywords.get("when")
            place_order(self, site, self.source.excerpt(when.start, when.end) if when else "")
            return UNDEFINED
        try:
            if (value := self._computed(site)) is not None:
                return value
        except Fault as fault:
            return library_calls.refuse_container_call(self, site, fault) if namespace in CONTAINERS else missing(fault)
        if namespace in self._imports:
            raise unsupported(
                f"{name[:60]}, from the library {self._imports[namespace][:60]},", site.at, "Copy its code in."
            )
        if namespace in CONTAINERS:
            return library_calls.refuse_container_call(self, site, unsupported(name[:60], site.at))
        if "." in name and namespace in NAMESPACES and (namespace != "strategy" or "trades." in name or "_to_" in name):
            return self._refused(unsupported(name[:60], site.at), site)
        if name == "strategy.default_entry_qty":
            return missing(unsupported(name, site.at))
        if node.name in self._functions and self._running:
            raise unsupported(f"Recursion, or a call of {quoted(name)} before its definition,", site.at)
        known = [*self._functions, *FUNCTIONS, *ORDERS] if len(self.faults) < 20 else []
        raise Fault(Code.UNKNOWN_NAME, f"There is no function {quoted(name)}.{did_you_mean(name, known)}", site.at)

    def _refused(self, fault: Fault, site: Site) -> Value:
        """A missing value that also reads the call's arguments, so that their faults are listed with its own."""
        return self.op("refused", UNKNOWN, missing(fault), *site.arguments, *site.keywords.values())

    def _computed(self, site: Site) -> Value | None:
        """The value of a built-in function, or None if there is no such function."""
        name, count = site.name, len(site.arguments) + len(site.keywords)
        types = [self.type_of(each) for each in site.node.types]
        if name in FUNCTIONS and (name != "math.round" or count == 1):
            return FUNCTIONS[name](self, site)
        if name in DRAWINGS:
            return UNDEFINED
        if name == "array.from":
            return library_calls.array_of(self, site.arguments)
        if name == "str.split":
            return library_calls.split(self, site)
        if name.startswith("array.new_"):
            site.name, types = "array.new", [self.type_of(syntax.TypeName(name.removeprefix("array.new_")))]
        if name.startswith("_") or not library_calls.overloads(site.name):
            return None
        with self.inside(Scope(self.block)):
            args = [each if isinstance(each, Value) else self.single(each) for each in library_calls.bound(site)]
        if site.name.endswith(".new"):
            return library_calls.new_container(self, site, args, types)
        if name == "ta.rsi" and self.version <= 4 and args[1].varies and args[1].type is not INT:
            ratio = self.op("add", FLOAT, constant(1), self.divided(FLOAT, *map(self.number, args)))
            return self.op("subtract", FLOAT, constant(100), self.op("divide", FLOAT, constant(100), ratio))
        return library_calls.call_library(self, site, args)

    def _visible(self, name: str) -> list[syntax.Function]:
        """The user's functions of a name. A function sees only those that are defined before it."""
        return [
            each for each in self._functions.get(name, ()) if not self._running or each.start < self._running[-1].start
        ]

    def _method(self, owner: Value, name: str, node: syntax.Call) -> Value:
        type_ = owner.type
        site = self._site(f"{type_.name}.{name}", node, owner)
        has_own = type_ is UNKNOWN or bool(type_.region) or (name == "copy" and type_.fields is not None)
        candidates = [
            each for each in self._visible(name) if each.parameters and self._takes(each.parameters[0], owner)
        ]
        if candidates and (value := self._user_function(candidates, site, has_own)) is not None:
            return value
        if type_ is UNKNOWN:
            if self._imports and not name.startswith(("set_", "get_", "delete", "cell", "clear", "merge_")):
                raise unsupported(f"The method {quoted(name)}, which may be from a library,", node.start)
            return missing(unsupported("Trading on a drawing", node.start)) if isinstance(owner, Const) else owner
        if not has_own:
            raise Fault(Code.UNKNOWN_NAME, f"A {type_.name} has no method {quoted(name)}.", node.start)
        return self._builtin(site) if type_.region else self._copy(owner)

    def _takes(self, parameter: syntax.Target, value: Value) -> bool:
        return not parameter.type or fits(value.type, self.type_of(parameter.type))

    def _user_function(self, candidates: list[syntax.Function], site: Site, or_builtin: bool) -> Value | None:
        """Write out the overload that suits the call best. None says that a built-in of the same name is meant."""
        fitting, fault = [], site.wrong("is given arguments of the wrong types")
        for function in reversed(candidates):
            try:
                given = site.bind(" ".join(each.name + "?" * bool(each.default) for each in function.parameters))
            except Fault as error:
                fault = error
                continue
            pairs = [(each, given[each.name]) for each in function.parameters if each.name in given]
            if len(candidates) == 1 or all(self._takes(*pair) for pair in pairs):
                fitting.append((sum(_closeness(each.type, value.type) for each, value in pairs), function, given))
        if not fitting and or_builtin:
            return None
        if not fitting:
            raise fault
        _, function, given = max(fitting, key=lambda each: each[0])
        return self.write_out(function, given)

    def write_out(self, function: syntax.Function, given: dict[str, Value]) -> Value:
        """Flatten a function's body for one call."""
        if len(self._running) >= MAX_CALL_DEPTH:
            raise TooLarge(f"Functions call each other more than {MAX_CALL_DEPTH} deep.", self.at)
        self._running.append(function)
        loops, self.loops = self.loops, 0
        with self.inside(Scope(self.block, self.globals, function.start)):
            for each in function.parameters:
                self.bind(each, given.get(each.name) or (self.single(each.default) if each.default else UNDEFINED))
            value = self.run_here(function.body)
        self.loops = loops
        self._running.pop()
        return value

    def _new_object(self, type_: Type, site: Site) -> Value:
        fields = type_.fields or {}
        given = site.bind(" ".join(f"{name}?" for name in fields))
        (made,) = self.invoke("__new_array", [constant(len(fields)), UNDEFINED], [type_])
        for name, field in fields.items():
            with self.inside(self.globals):
                value = given.get(name) or (self.single(field.default) if field.default else self.undefined(field.type))
            self.store(made, field, value)
        return made

    def _copy(self, original: Value) -> Value:
        return self.invoke("array.copy", [original], [original.type])[0]

    def _request(self, node: syntax.Call) -> Value:
        keywords = {"timeframe" if key == "resolution" else key: each for key, each in node.keywords.items()}
        names = _REQUEST.replace("?", "").split()
        nodes = dict(zip(names, node.arguments, strict=False)) | keywords
        Site(node.name, node, [UNDEFINED] * len(node.arguments), dict.fromkeys(keywords, UNDEFINED)).bind(_REQUEST)
        symbol, timeframe = (self.converted(self.single(nodes[name]), STRING) for name in names[:2])
        gaps, lookahead = (
            self.truth(self.single(nodes[name])) if name in nodes else constant(default)
            for name, default in (("gaps", False), ("lookahead", self.version == 2))
        )
        if self.all_loops or "currency" in nodes:
            what = "in a loop" if self.all_loops else "with a currency"
            symbol = missing(unsupported(f"request.security {what}", node.start))
        with self.writing() as block:
            value = self.evaluate(nodes["expression"])
            results = [self._export(each) for each in (value.items if isinstance(value, Several) else [value])]
        self.block.append(flat.Request(node.start, symbol, timeframe, gaps, lookahead, block))
        results = [self.truth(each) if each.type is BOOL and self.version >= 6 else each for each in results]
        return flat.several(results) if isinstance(value, Several) else results[0]

    def _export(self, value: Value) -> Value:
        result = Var(value.type, varies=True)
        if value.type.region or value.type.fields is not None:
            value = missing(unsupported(f"A request for a whole {value.type.name}", self.at))
        self.block.append(flat.Export(self.at, result, value))
        return result


def _closeness(written: syntax.TypeName | None, given: Type) -> int:
    """How well an argument suits a parameter that can take it, for choosing among overloads."""
    if not written or given is NA:
        return 1
    same = written.name == given.name and all(
        a.name == b.name for a, b in zip(written.arguments, given.arguments, strict=False)
    )
    return 3 if same else 2 if (written.name, given) == ("float", INT) else 0

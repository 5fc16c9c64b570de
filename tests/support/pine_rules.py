"""Checks an export against Pine Script v6's own rules, which the runtime does not enforce.

The facts come from TradingView's reference and user manual. Only the part of Pine that an export may use is known
here, so anything else is a fault. It shares no code or list with the exporter.
"""

import re
from dataclasses import dataclass

CONST, INPUT, SIMPLE, SERIES = range(4)
QUALIFIERS = {"const": CONST, "input": INPUT, "simple": SIMPLE, "series": SERIES}
MAX_VARIABLES, MAX_BARS_BACK, MAX_SOURCE_TOKENS = 1000, 5000, 80_000

RESERVED = """
    catch class do ellipse in is polygon range return struct text throw try and or not if else for to by while switch
    break continue var varip import export as method type enum once true false int float bool string color const
    simple series _
"""
BUILT_IN = """
    open high low close volume hl2 hlc3 hlcc4 ohlc4 ask bid time time_close time_tradingday timenow bar_index
    last_bar_index last_bar_time year month weekofyear dayofmonth dayofweek hour minute second na nz fixnan timestamp
    plot plotarrow plotbar plotcandle plotchar plotshape hline fill bgcolor barcolor alert alertcondition indicator
    library max_bars_back input strategy ta math str array matrix map line linefill label box table polyline chart
    request runtime log syminfo ticker timeframe barstate barmerge session adjustment backadjustment currency display
    dividends earnings splits extend font format location order position scale shape size xloc yloc
    settlement_as_close footprint volume_row
"""
FORBIDDEN = frozenset(f"{RESERVED} {BUILT_IN}".split())
VARIABLES = {
    **dict.fromkeys(("open", "high", "low", "close", "volume"), ("float", SERIES)),
    **dict.fromkeys(("time", "time_tradingday", "bar_index", "strategy.closedtrades"), ("int", SERIES)),
    **dict.fromkeys(("strategy.equity", "strategy.position_size", "strategy.position_avg_price"), ("float", SERIES)),
    **dict.fromkeys(("strategy.long", "strategy.short"), ("direction", CONST)),
    **dict.fromkeys(("strategy.fixed", "strategy.commission.percent"), ("string", CONST)),
    **dict.fromkeys(("strategy.oca.cancel", "strategy.oca.reduce"), ("string", CONST)),
    "strategy.commission.cash_per_contract": ("string", CONST),
    **dict.fromkeys(("true", "false"), ("bool", CONST)),
    "na": ("na", CONST),
    **dict.fromkeys(("syminfo.mintick", "syminfo.pointvalue"), ("float", SIMPLE)),
    **dict.fromkeys(("barstate.islast", "barstate.islastconfirmedhistory"), ("bool", SERIES)),
    **dict.fromkeys(("color.lime", "color.orange", "color.red", "color.green"), ("color", CONST)),
    "plot.style_linebr": ("plot_style", CONST),
    "alert.freq_all": ("string", CONST),
    "strategy.opentrades": ("int", SERIES),
    "timeframe.ismonthly": ("bool", SIMPLE),
    "timeframe.multiplier": ("int", SIMPLE),
    "position.top_right": ("string", CONST),
}
# name: (parameters in order, result). `?` marks an optional one, and after `*` only names are used here.
# A result without a qualifier takes the strongest of its arguments'; `number` is int only if they all are.
SIGNATURES = {
    "strategy": (
        "const string title, *, const bool overlay?, const int pyramiding?, const bool calc_on_order_fills?,"
        " const bool calc_on_every_tick?, const string default_qty_type?, const float default_qty_value?,"
        " const float initial_capital?, const int slippage?, const string commission_type?,"
        " const float commission_value?, const bool process_orders_on_close?, const float margin_long?,"
        " const float margin_short?, const bool use_bar_magnifier?",
        "void",
    ),
    **dict.fromkeys(
        ("strategy.entry", "strategy.order"),
        (
            "string id, direction direction, float qty?, float limit?, float stop?, string oca_name?,"
            " input string oca_type?",
            "void",
        ),
    ),
    "strategy.exit": (
        "string id, string from_entry?, float qty?, *, float limit?, float stop?, float trail_price?,"
        " float trail_offset?",
        "void",
    ),
    "strategy.close_all": ("string comment?, *, bool immediately?", "void"),
    **dict.fromkeys(
        (
            *("strategy.opentrades.entry_bar_index", "strategy.closedtrades.entry_bar_index"),
            "strategy.closedtrades.exit_bar_index",
        ),
        ("int trade_num", "series int"),
    ),
    "strategy.cancel_all": ("", "void"),
    "strategy.closedtrades.size": ("int trade_num", "series float"),
    **dict.fromkeys(
        (
            f"strategy.{name}"
            for name in (
                "closedtrades.entry_price",
                "closedtrades.exit_price",
                "opentrades.entry_price",
                "opentrades.size",
            )
        ),
        ("int trade_num", "series float"),
    ),
    "timeframe.in_seconds": ("", "simple int"),
    "table.new": ("string position, int columns, int rows", "series table"),
    "table.cell": ("table table_id, int column, int row, string text?, *, color bgcolor?", "void"),
    "plot": ("float series, const string title?, *, color color?, input plot_style style?", "void"),
    "alert": ("string message, input string freq?", "void"),
    "input.symbol": ("const string defval, const string title?", "input string"),
    "request.security": (
        "simple string symbol, simple string timeframe, tuple expression",
        "series tuple",
    ),
    "input.bool": ("const bool defval, const string title?", "input bool"),
    **{f"ta.{name}": ("float source, simple int length", "series float") for name in ("ema", "rma", "rsi")},
    **dict.fromkeys(
        ("ta.sma", "ta.wma", "ta.highest", "ta.lowest", "ta.median", "ta.dev", "ta.percentrank", "math.sum"),
        ("float source, int length", "series float"),
    ),
    **dict.fromkeys(
        ("year", "month", "dayofmonth", "dayofweek", "hour", "minute", "second"),
        ("int time, string timezone?", "series int"),
    ),
    **dict.fromkeys(("math.sqrt", "math.log", "math.sign"), ("float number", "float")),
    **dict.fromkeys(("math.floor", "math.ceil"), ("float number", "int")),
    **dict.fromkeys(("math.min", "math.max"), ("float number0, float number1", "number")),
    "timestamp": ("string timezone, int year, int month, int day, int hour?, int minute?, int second?", "series int"),
    "array.new_float": ("int size?, float initial_value?", "series array"),
    "array.push": ("array id, float value", "void"),
    "array.get": ("array id, int index", "series float"),
    **{f"array.{name}": ("array id", "series float") for name in ("shift", "sum", "max", "min", "median")},
    "math.abs": ("float number", "number"),
    "math.round": ("float number, int precision?", "int"),
    "fixnan": ("float source", "series number"),
    "nz": ("float source, float replacement?", "number"),
    "na": ("float x", "bool"),
    "float": ("float x", "float"),
}
BINDING = {"or": 1, "and": 2, "==": 3, "!=": 3, "<": 4, "<=": 4, ">": 4, ">=": 4, "+": 5, "-": 5, "*": 6, "/": 6}
BINDING["%"] = 6
NAME = r"[A-Za-z_][A-Za-z0-9_]*"
LITERAL = r'"(?:[^"\\]|\\.)*"|[0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?'
TOKEN = re.compile(rf" *(?:(//.*)|({LITERAL}|{NAME}(?:\.{NAME})*|=>|[:+<>=!]=|[-+*/%<>=?:,()\[\]]))")


class Fault(Exception):
    pass


@dataclass(frozen=True)
class Value:
    type: str
    qualifier: int = CONST
    number: float | None = None  # known for a literal, and for a name that stands for one
    name: str = ""


def faults(source):
    """Why TradingView would refuse the script or run it unsoundly; an empty list if it would not."""
    try:
        _Checker(_statements(source)).script()
    except Fault as fault:
        return [str(fault)]
    return []


def _need(holds, message):
    if not holds:
        raise Fault(message)


def _statements(source):
    """Each statement as (depth, tokens). A line that is indented by no multiple of 4 continues the one above."""
    first, *lines = source.split("\n")
    _need(first == "//@version=6", "the version annotation must come first")
    statements = []
    for line in lines:
        _need(line.isprintable(), f"a control character in {line!r}")
        tokens, at = [], 0
        while at < len(line.rstrip()):
            found = TOKEN.match(line, at)
            _need(found, f"cannot read {line[at:]!r}")
            _need(not re.search(r"//\s*@", found[1] or ""), "a comment holds a compiler annotation")
            tokens, at = tokens + [found[2]] * bool(found[2]), found.end()
        depth, wrapped = divmod(len(line) - len(line.lstrip(" ")), 4)
        if tokens and wrapped:
            _need(statements, "nothing to continue")
            statements[-1][1].extend(tokens)
        elif tokens:
            statements.append((depth, tokens))
    _need(sum(len(tokens) for _, tokens in statements) <= MAX_SOURCE_TOKENS, "too many tokens")
    return statements


def _fits(value, wanted):
    return value.type == wanted or (value.type, wanted) in (("int", "float"), ("na", "float"), ("na", "int"))


def _common(a, b):
    _need(_fits(a, b.type) or _fits(b, a.type), f"branches of types {a.type} and {b.type}")
    return b.type if _fits(a, b.type) else a.type


class _Checker:
    def __init__(self, statements):
        self.statements, self.tokens = statements[::-1], []
        self.scopes, self.signatures = [{}], dict(SIGNATURES)
        self.remembering = {name for name in SIGNATURES if name.startswith("ta.")} | {"math.sum", "fixnan"}
        self.function, self.skippable = None, 0
        self.reassigned = {tokens[0] for _, tokens in statements if tokens[1:2] in ([":="], ["+="])}
        self.calls = []

    def script(self):
        self.block(0)
        _need(self.calls.count("strategy") == 1, "a script has exactly one declaration")
        _need("strategy.entry" in self.calls, "a strategy must place an order")

    def take(self, token):
        return self.tokens[-1:] == [token] and self.tokens.pop()

    def expect(self, token):
        _need(self.take(token), f"expected {token!r} before {self.tokens[-1:]}")

    def word(self):
        _need(self.tokens, "end of line without line continuation")
        return self.tokens.pop()

    def block(self, depth):
        _need(self.statements and self.statements[-1][0] == depth, "a block must be indented by four spaces")
        while self.statements and self.statements[-1][0] >= depth:
            indent, tokens = self.statements.pop()
            _need(indent == depth, f"unexpected indent at {tokens}")
            self.tokens = tokens[::-1]
            value = self.statement(depth)
            _need(not self.tokens, f"unexpected {self.tokens[-1:]} in {' '.join(tokens)}")
        return value

    def local(self, depth, skippable=True, **names):
        _need(not self.tokens, f"unexpected {self.tokens[-1:]} before a block")
        self.scopes.append({})
        self.skippable += skippable
        for name, value in names.items():
            self.declare(name, value)
        value = self.block(depth + 1)
        self.scopes.pop()
        self.skippable -= skippable
        return value

    def declare(self, name, value):
        _need(re.fullmatch(NAME, name) and name not in FORBIDDEN, f"{name} is reserved or built in")
        _need(
            name not in self.signatures and not any(name in scope for scope in self.scopes), f"{name} is declared twice"
        )
        self.scopes[-1][name] = Value(value.type, SERIES) if name in self.reassigned else value
        _need(len(self.scopes[-1]) <= MAX_VARIABLES, "too many variables in one scope")

    def statement(self, depth):
        if "=>" in self.tokens:
            return self.definition(depth)
        if self.tokens[-1] == "[":
            return self.tuple()
        if self.take("if"):
            return self.branch(depth)
        if self.take("for"):
            counter = self.word()
            for token in ("=", "to"):
                self.expect(token)
                self.typed("int")
            return self.local(depth, **{counter: Value("int", SERIES)})
        if self.take("var") and self.function:
            self.remembering.add(self.function)
        if "=" in self.tokens[-3:-1] and "(" not in self.tokens[-2:]:
            wanted = self.word() if self.tokens[-2] != "=" else None
            _need(wanted in (None, "int", "float", "bool", "string", "table"), f"unknown type {wanted}")
            name = self.word()
            self.expect("=")
            value = self.typed(wanted) if wanted else self.expression()
            _need(wanted or value.type not in ("na", "void"), f"{name} needs a type")
            self.declare(name, Value(wanted or value.type, value.qualifier, value.number))
            return value
        if self.tokens[-2:-1] in ([":="], ["+="]):
            name, _ = self.word(), self.word()
            scopes = self.scopes[1:] if self.function else self.scopes
            target = next((scope[name] for scope in scopes if name in scope), None)
            _need(target, f"{name} cannot be assigned here")
            self.typed(target.type)
            return target
        return self.expression()

    def tuple(self):
        """A function's several results, or the declaration that takes them from the one call that can give them."""
        self.expect("[")
        read, parts = self.expression if self.function else self.word, []
        while not parts or self.take(","):
            parts.append(read())
        self.expect("]")
        if self.function:
            self.results = parts
            return Value("tuple", SERIES)
        self.expect("=")
        self.typed("tuple")
        _need(len(parts) == len(self.results), "a tuple of another length")
        for name, value in zip(parts, self.results, strict=True):
            self.declare(name, Value(value.type, SERIES))
        return Value("void")

    def branch(self, depth):
        self.typed("bool")
        value = self.local(depth)
        if self.statements and self.statements[-1][0] == depth and self.statements[-1][1][0] == "else":
            self.tokens = self.statements.pop()[1][:0:-1]
            _common(value, self.branch(depth) if self.take("if") else self.local(depth))
        return value

    def definition(self, depth):
        _need(depth == 0, "a function is defined at the top level")
        name, parameters = self.word(), {}
        _need(name not in FORBIDDEN and name not in self.signatures, f"{name} is reserved or defined twice")
        self.expect("(")
        while not parameters or self.take(","):
            kind = self.word()
            parameters[self.word()] = Value(kind, SERIES)
        self.expect(")")
        self.expect("=>")
        if self.tokens:
            self.statements.append((1, self.tokens[::-1]))
        self.function, self.tokens = name, []
        result = self.local(0, skippable=False, **parameters)
        self.function = None
        self.signatures[name] = (", ".join(f"{v.type} {k}" for k, v in parameters.items()), f"series {result.type}")
        return Value("void")

    def typed(self, wanted):
        return self.check(self.expression(), wanted)

    def check(self, value, wanted):
        _need(_fits(value, wanted), f"a {value.type} where a {wanted} is expected")
        return value

    def lazily(self, read):
        self.skippable += 1
        value = read()
        self.skippable -= 1
        return value

    def expression(self):
        test = self.binary(0)
        if not self.take("?"):
            return test
        self.check(test, "bool")
        a = self.lazily(self.expression)
        self.expect(":")
        b = self.lazily(self.expression)
        return Value(_common(a, b), max(test.qualifier, a.qualifier, b.qualifier))

    def binary(self, above):
        left = self.unary()
        while self.tokens and BINDING.get(self.tokens[-1], 0) > above:
            op = self.word()
            binding = BINDING[op]
            right = self.lazily(lambda b=binding: self.binary(b)) if op in ("and", "or") else self.binary(binding)
            _need("na" not in (left.type, right.type), f"na beside {op}")
            if op in ("==", "!="):
                _common(left, right)
            else:
                for operand in (left, right):
                    self.check(operand, "bool" if op in ("and", "or") else "float")
            kind = "bool" if binding <= BINDING["<"] else "float" if op == "/" else _common(left, right)
            left = Value(kind, max(left.qualifier, right.qualifier))
        return left

    def unary(self):
        if op := self.take("not") or self.take("-"):
            value = self.check(self.unary(), "bool" if op == "not" else "float")
            return Value(value.type, value.qualifier, value.number and -value.number)
        value = self.atom()
        if self.take("["):
            own = self.scopes[: 2 if self.function else 1]
            _need(any(value.name in scope for scope in own), "history of something that is not set on every bar")
            _need(0 <= (self.typed("int").number or 0) <= MAX_BARS_BACK, "an offset beyond the history buffer")
            self.expect("]")
            self.remembering.add(self.function)
            return Value(value.type, SERIES)
        return value

    def atom(self):
        token = self.word()
        if token == "(":
            value = self.expression()
            self.expect(")")
            return value
        if token[0] == '"':
            return Value("string")
        if token[0].isdigit():
            return Value("int" if token.isdigit() else "float", CONST, float(token))
        if self.take("("):
            return self.call(token)
        if token in VARIABLES:
            return Value(*VARIABLES[token])
        value = next((scope[token] for scope in self.scopes if token in scope), None)
        _need(value, f"undeclared identifier {token}")
        return Value(value.type, value.qualifier, value.number, token)

    def call(self, name):
        _need(name in self.signatures, f"unknown function {name}")
        _need(name not in self.remembering or not self.skippable, f"{name} is not called on every bar")
        _need(name not in ("strategy", "input.bool") or len(self.scopes) == 1, f"{name} in a local scope")
        self.calls.append(name)
        if name in self.remembering and self.function:
            self.remembering.add(self.function)
        listed, result = self.signatures[name]
        ordered = [part.split()[-1].rstrip("?") for part in listed.partition(", *")[0].split(",") if part]
        parameters = {part.split()[-1].rstrip("?"): part.split() for part in listed.split(",") if part.strip(" *")}
        given = self.arguments(name, ordered)
        for key, words in parameters.items():
            _need(key in given or words[-1].endswith("?"), f"{name} needs {key}")
        for key, value in given.items():
            _need(key in parameters, f"{name} has no argument {key}")
            self.check(value, parameters[key][-2])
            _need(value.qualifier <= QUALIFIERS.get(parameters[key][0], SERIES), f"{key} of {name} varies too much")
            _need(key != "length" or value.number is None or 0 < value.number <= MAX_BARS_BACK, "a length out of range")
        _need(name != "strategy.exit" or given.keys() & {"stop", "limit", "trail_price"}, "an exit needs a level")
        _need(("trail_price" in given) == ("trail_offset" in given), "a trailing stop needs a level and an offset")
        _need(("oca_name" in given) == ("oca_type" in given), "an order's group needs a name and a type")
        kind = "float" if "precision" in given else result.split()[-1]
        if kind == "number":
            kind = "int" if all(value.type == "int" for value in given.values()) else "float"
        strongest = max((value.qualifier for value in given.values()), default=CONST)
        return Value(kind, QUALIFIERS.get(result.split()[0], strongest))

    def arguments(self, name, ordered):
        given, named = {}, False
        while not self.take(")"):
            if given:
                self.expect(",")
            if self.tokens[-2:-1] == ["="]:
                key, named = self.word(), self.word()
            else:
                _need(not named and len(given) < len(ordered), f"a misplaced argument of {name}")
                key = ordered[len(given)]
            _need(key not in given, f"{key} is given twice")
            given[key] = self.expression()
        return given

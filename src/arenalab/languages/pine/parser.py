"""Parses a script's statements, and notes which variables are reassigned."""

from collections import deque
from collections.abc import Iterable

from arenalab.core.errors import Code
from arenalab.languages.pine import syntax
from arenalab.languages.pine.expression_parser import RESERVED, ExpressionParser, choice
from arenalab.languages.pine.layout import Line, lines_of
from arenalab.languages.pine.source import Fault, Source
from arenalab.languages.pine.syntax import Block, Node, Target
from arenalab.languages.pine.tokens import Sort, rows_of

_QUALIFIERS = ("const", "simple", "series")
_ASSIGNMENTS = {":=": "", "+=": "+", "-=": "-", "*=": "*", "/=": "/", "%=": "%"}
_MAX_FAULTS = 50


def parse(source: Source) -> syntax.Tree:
    """The script's tree. One `LabError` lists the first syntax error of each statement that has any."""
    parser, tree, faults = _Parser(source.version), syntax.Tree(), list[Fault]()
    try:
        lines = deque(lines_of(rows_of(source.code)))
    except Fault as fault:
        raise source.error([fault]) from None
    while lines and len(faults) < _MAX_FAULTS:
        try:
            tree.body += parser.statements(lines)
        except Fault as fault:
            faults.append(fault)
            del parser.scopes[1:], parser.loops[:]
            while lines and lines[0].tokens[0].text == "else":
                lines.popleft()
    if faults:
        raise source.error(faults)
    tree.inputs = {call: parser.input_names.get(call, "") for call in parser.inputs}
    tree.inner_risk_rules, tree.dotted_settings = parser.inner_risk_rules, parser.dotted_settings
    return tree


class _Parser:
    def __init__(self, version: int) -> None:
        self.version = version
        self.inputs: list[syntax.Call] = []
        self.input_names: dict[syntax.Call, str] = {}
        self.inner_risk_rules: list[syntax.Call] = []
        self.dotted_settings: list[tuple[int, str]] = []
        self.scopes: list[dict[str, Target]] = [{}]
        self.loops: list[set[str]] = []  # for each open loop, the names that it reassigns

    def statements(self, lines: deque[Line]) -> Block:
        """The statements of the next line. An `if` takes its `else` lines too."""
        line = lines.popleft()
        return self._rest_of_line(ExpressionParser(line.tokens, self.inputs), deque(line.block), lines)

    def _rest_of_line(self, at: ExpressionParser, under: deque[Line], after: deque[Line]) -> Block:
        found = [self._statement(at, under, after)]
        while at.accept(",") and at.next.sort is not Sort.END:
            found.append(self._statement(at, under, after))
        _finish(at)
        if under:
            message = "This line is indented, but the one before starts no block. Indent a wrapped line by 2 spaces."
            raise Fault(Code.SYNTAX, message, under[0].tokens[0].start)
        return found

    def _block(self, at: ExpressionParser, under: deque[Line], targets: Iterable[Target] = ()) -> Block:
        """What follows a head: the rest of its line, or else the lines under it."""
        self.scopes.append({target.name: target for target in targets})
        block = self._rest_of_line(at, under, deque()) if at.next.sort is not Sort.END else []
        while under:
            block += self.statements(under)
        self.scopes.pop()
        if not block:
            message = "Expected an indented block after this line. Copying from a web page can drop the indents."
            raise Fault(Code.SYNTAX, message, at.next.start)
        return block

    def _statement(self, at: ExpressionParser, under: deque[Line], after: deque[Line]) -> Node:
        start, word = at.next.start, at.next.text
        if word in ("export", "method") and at.ahead(1).sort is Sort.NAME and at.ahead(2).text != "=":
            at.at += 1 + (word == "export" and at.ahead(1).text == "method")
            word = at.next.text
        if at.ahead(1).sort is Sort.NAME and at.ahead(2).sort is Sort.END and word in ("type", "enum"):
            return self._type(at, under)
        if word == "import" and at.ahead(1).sort is Sort.NAME:
            return _import(at)
        if word in ("break", "continue") and at.ahead(1).sort is Sort.END:
            at.at += 1
            return syntax.Leave(start, at.end, word)
        if at.next.sort is Sort.NAME and not self._starts_block(at) and _is_function(at):
            return self._function(at, under)
        if declaration := self._declaration(at, under, after):
            return declaration
        value = self._value(at, under, after)
        if len(self.scopes) > 1 and isinstance(value, syntax.Call) and value.name.startswith("strategy.risk."):
            self.inner_risk_rules.append(value)
        sign = at.next.text
        if sign not in _ASSIGNMENTS or not isinstance(value, syntax.Name | syntax.Member):
            return value
        at.at += 1
        if isinstance(value, syntax.Name):
            self._note_reassigned(value.name)
        assigned = self._value(at, under, after)
        return syntax.Assignment(start, at.end, value, _ASSIGNMENTS[sign], assigned)

    def _note_reassigned(self, name: str) -> None:
        for changed in self.loops:
            changed.add(name)
        if target := next((scope[name] for scope in reversed(self.scopes) if name in scope), None):
            target.reassigned = True

    def _declaration(self, at: ExpressionParser, under: deque[Line], after: deque[Line]) -> Node | None:
        start, first = at.next.start, at.at
        if self._starts_block(at):
            return None
        persists = at.next.text in ("var", "varip") and (at.ahead(1).sort is Sort.NAME or at.ahead(1).text == "[")
        at.at += persists
        unpacks = at.next.text == "["
        targets = _targets(at) or self._dotted(at)
        if not targets or not at.accept("="):
            at.at = first
            return None
        inputs = len(self.inputs)
        value = self._value(at, under, after)
        if len(self.inputs) == inputs + 1 and not unpacks:
            self.input_names.setdefault(self.inputs[-1], targets[0].name)
        self.scopes[-1].update((target.name, target) for target in targets)
        return syntax.Declaration(start, at.end, targets, value, unpacks, persists)

    def _dotted(self, at: ExpressionParser) -> list[Target]:
        """A variable with a dot in its name, as old scripts may have. It may not be a field or a setting."""
        name, first = at.next.text, at.next.text.partition(".")[0]
        if at.next.sort is not Sort.NAME or name == first or at.ahead(1).text != "=":
            return []
        if any(first in scope for scope in self.scopes):
            raise Fault(Code.SYNTAX, "Change a field with :=, not with =.", at.ahead(1).start)
        if self.version >= 6 or (first == "strategy" and name != "strategy.initial_capital"):
            advice = " Give settings as arguments of strategy()." * (first == "strategy")
            raise Fault(Code.SYNTAX, f"A variable's name cannot have a dot.{advice}", at.next.start)
        if first == "strategy":
            self.dotted_settings.append((at.next.start, name))
        return [Target(at.name())]

    def _starts_block(self, at: ExpressionParser) -> bool:
        word = at.next.text
        if word in ("while", "switch"):  # old scripts may use these as names
            return self.version >= 5 or (at.ahead(1).text not in ("=", ":=") and word not in self.scopes[0])
        return word in ("if", "for")

    def _value(self, at: ExpressionParser, under: deque[Line], after: deque[Line]) -> Node:
        if not self._starts_block(at):
            return at.expression()
        start, word = at.next.start, at.next.text
        at.at += 1
        if word == "if":
            return self._if(start, at, under, after)
        if word == "switch":
            return self._switch(start, at, under)
        self.loops.append(changed := set[str]())
        loop: Node
        if word == "while":
            condition = at.expression()
            loop = syntax.While(start, at.end, self._block(at, under), changed, condition)
        else:
            loop = self._for(start, at, under, changed)
        self.loops.pop()
        return loop

    def _if(self, start: int, at: ExpressionParser, under: deque[Line], after: deque[Line]) -> Node:
        arms, otherwise, end = [(at.expression(), self._block(at, under))], None, at.end
        while after and after[0].tokens[0].text == "else" and otherwise is None:
            line = after.popleft()
            at, under = ExpressionParser(line.tokens, self.inputs), deque(line.block)
            at.at += 1
            if at.accept("if"):
                arms.append((at.expression(), self._block(at, under)))
            else:
                otherwise = self._block(at, under)
        return choice(start, end, arms, otherwise)

    def _switch(self, start: int, at: ExpressionParser, under: deque[Line]) -> Node:
        subject = None if at.next.sort is Sort.END else at.expression()
        arms, otherwise = [], None
        if not under:
            raise Fault(Code.SYNTAX, "Expected the cases of this switch on indented lines.", start)
        while under:
            line = under.popleft()
            arm = ExpressionParser(line.tokens, self.inputs)
            if arm.accept("=>"):
                otherwise = self._block(arm, deque(line.block))
            else:
                test = arm.expression()
                arm.expect("=>")
                arms.append((test, self._block(arm, deque(line.block))))
        return choice(start, at.end, arms, otherwise, subject)

    def _for(self, start: int, at: ExpressionParser, under: deque[Line], changed: set[str]) -> Node:
        targets = _targets(at)
        if not 1 <= len(targets) <= 2:
            raise at.expected("the loop's variable")
        if at.accept("in"):
            collection = at.expression()
            return syntax.ForIn(start, at.end, self._block(at, under, targets), changed, targets, collection)
        at.expect("=")
        first = at.expression()
        at.expect("to")
        last = at.expression()
        step = at.expression() if at.accept("by") else None
        return syntax.For(start, at.end, self._block(at, under, targets), changed, targets[0], first, last, step)

    def _function(self, at: ExpressionParser, under: deque[Line]) -> Node:
        start, name, parameters = at.next.start, at.name(), []
        at.expect("(")
        while not at.accept(")"):
            parameters.append(_field(at))
            if not at.accept(",") and at.next.text != ")":
                raise at.expected("',' or ')'")
        at.expect("=>")
        if len(self.scopes) > 1:
            raise Fault(Code.SYNTAX, "A function must be defined at the top level.", start)
        return syntax.Function(start, at.end, name, parameters, self._block(at, under, parameters))

    def _type(self, at: ExpressionParser, under: deque[Line]) -> Node:
        start, is_enum, name, fields = at.next.start, at.name() == "enum", at.name(), []
        while under:
            line = ExpressionParser(under.popleft().tokens, self.inputs)
            line.accept("varip")
            fields.append(_field(line))
            _finish(line)
        return syntax.TypeDefinition(start, at.end, name, fields, is_enum)


def _finish(at: ExpressionParser) -> None:
    if at.next.sort is not Sort.END:
        raise at.expected("the end of the line")


def _is_function(at: ExpressionParser) -> bool:
    """Whether a name, some brackets and an arrow come next."""
    depth = 0
    for place in range(at.at + 1, len(at.tokens) - 1):
        text = at.tokens[place].text
        depth += (text == "(") - (text == ")")
        if depth <= 0:
            return text == ")" and at.tokens[place + 1].text == "=>"
    return False


def _target(at: ExpressionParser) -> Target | None:
    """A name, with any qualifier and type before it."""
    at.at += at.next.text in _QUALIFIERS and at.ahead(1).sort is Sort.NAME
    first = at.at
    written = at.type_name()
    if not written or at.next.sort is not Sort.NAME or at.next.text in (*RESERVED, "in"):
        at.at, written = first, None
    if at.next.sort is not Sort.NAME or at.next.text in RESERVED or "." in at.next.text:
        return None
    return Target(at.name(), written)


def _targets(at: ExpressionParser) -> list[Target]:
    """One target, or several in square brackets. There are none if something else comes next."""
    bracketed, targets = at.accept("["), []
    while target := _target(at):
        targets.append(target)
        if not bracketed or at.accept("]"):
            return targets
        if not at.accept(","):
            break
    return []


def _field(at: ExpressionParser) -> Target:
    """A parameter or a field, with its default."""
    target = _target(at)
    if not target:
        raise at.expected("a name")
    target.default = at.expression() if at.accept("=") else None
    return target


def _import(at: ExpressionParser) -> Node:
    start, words = at.next.start, [token.text for token in at.tokens[at.at + 1 :] if token.text]
    at.at += len(words) + 1
    path = "".join(words[:-2] if "as" in words[-2:-1] else words)
    return syntax.Import(start, at.end, path, words[-1] if "as" in words[-2:-1] else [*path.split("/"), ""][1])

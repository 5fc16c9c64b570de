"""Parses the expressions of one line, by precedence."""

from arenalab.core.errors import Code, quoted
from arenalab.languages.pine import syntax
from arenalab.languages.pine.limits import MAX_ARMS, MAX_NESTING
from arenalab.languages.pine.source import Fault
from arenalab.languages.pine.syntax import Node, TypeName
from arenalab.languages.pine.tokens import Sort, Token, string_value

_LEVELS = (("or",), ("and",), ("==", "!="), ("<", ">", "<=", ">="), ("+", "-"), ("*", "/", "%"))
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs}
RESERVED = {"and", "or", "not", "if", "else", "for", "true", "false"}
_MISCOPIED = {
    "\u2018\u2019\u201c\u201d\u201e": 'Replace the curly quotes with straight ones, such as ".',
    "\u2013\u2014\u2212": "Replace it with the minus sign of the keyboard, -.",
    "&": "Pine writes `and` for &&. If this is HTML, such as &gt; or &quot;, copy the script from the Pine Editor.",
    "|": "Pine writes `or` for ||.",
}


class ExpressionParser:
    """A cursor on a line's tokens. It adds each call of `input` to `inputs`."""

    def __init__(self, tokens: list[Token], inputs: list[syntax.Call]) -> None:
        self.tokens = [*tokens, *[Token(Sort.END, "", tokens[-1].start + len(tokens[-1].text))] * 4]
        self.at, self.inputs, self._depth = 0, inputs, 0

    @property
    def next(self) -> Token:
        return self.tokens[self.at]

    @property
    def end(self) -> int:
        """Where the latest token that was taken ends."""
        last = self.tokens[self.at - 1]
        return last.start + len(last.text)

    def ahead(self, count: int) -> Token:
        return self.tokens[self.at + count]

    def accept(self, text: str) -> bool:
        """Take the next token if it is this one."""
        found = self.tokens[self.at].text == text
        self.at += found
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.expected(quoted(text))

    def name(self) -> str:
        if self.next.sort is not Sort.NAME or self.next.text in RESERVED:
            raise self.expected("a name")
        self.at += 1
        return self.tokens[self.at - 1].text

    def expected(self, what: str) -> Fault:
        token = self.next
        found = "the line ends" if token.sort is Sort.END else f"found {quoted(token.text, 30)}"
        if token.sort is Sort.STRAY and token.text[0] in "\"'":
            return Fault(Code.SYNTAX, "This string has no closing quote.", token.start)
        advice = next(
            (text for signs, text in _MISCOPIED.items() if token.sort is Sort.STRAY and token.text in signs), ""
        )
        return Fault(Code.SYNTAX, f"Expected {what}, but {found}. {advice}".rstrip(), token.start)

    def expression(self) -> Node:
        self._deeper()
        value, arms = self._binary(0), []
        while self.accept("?"):
            chosen = self.expression()
            self.expect(":")
            arms.append((value, [chosen]))
            value = self._binary(0)
        self._depth -= 1
        return choice(arms[0][0].start, self.end, arms, [value]) if arms else value

    def type_name(self, depth: int = 0) -> TypeName | None:
        """Take a type if one can be read here. The cursor may have moved if none can."""
        if self.next.sort is not Sort.NAME or self.next.text in RESERVED or depth > 4:
            return None
        name, arguments = self.name(), self._type_arguments(depth)
        if arguments is None:
            return None
        if self.next.text == "[" and self.ahead(1).text == "]":
            self.at += 2
            return TypeName("array", (TypeName(name, arguments),))
        return TypeName(name, arguments)

    def _type_arguments(self, depth: int = 0) -> tuple[TypeName, ...] | None:
        if not self.accept("<"):
            return ()
        arguments = []
        while argument := self.type_name(depth + 1):
            arguments.append(argument)
            if not self.accept(","):
                return tuple(arguments) if self.accept(">") else None
        return None

    def _deeper(self) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise Fault(Code.SCRIPT_TOO_LARGE, f"Brackets are nested more than {MAX_NESTING} deep.", self.next.start)

    def _binary(self, lowest: int) -> Node:
        start, value = self.next.start, self._unary()
        while (level := _PRECEDENCE.get(self.next.text, -1)) >= lowest:
            rest = []
            while _PRECEDENCE.get(sign := self.next.text) == level:
                self.at += 1
                rest.append((sign, self._binary(level + 1)))
            value = syntax.Chain(start, self.end, value, rest)
        return value

    def _unary(self) -> Node:
        token, depth = self.next, self._depth
        if token.text in ("-", "+", "not"):
            self.at += 1
            self._deeper()
            operand = self._unary()
            self._depth = depth
            return syntax.Unary(token.start, self.end, token.text, operand)
        value = self._primary()
        while self.next.text in ("[", "."):
            self._deeper()
            if self.accept("["):
                offset = self.expression()
                self.expect("]")
                value = syntax.Index(token.start, self.end, value, offset)
            else:
                self.at += 1
                value = self._member(value)
        self._depth = depth
        return value

    def _member(self, owner: Node) -> Node:
        name = self.name()
        if isinstance(owner, syntax.Name):
            return self._named(owner.start, f"{owner.name}.{name}")
        fields, _, last = name.rpartition(".")
        if self.next.text != "(":
            return syntax.Member(owner.start, self.end, owner, name)
        return self._call(owner.start, last, syntax.Member(owner.start, self.end, owner, fields) if fields else owner)

    def _primary(self) -> Node:
        token = self.next
        start, text, end = token.start, token.text, token.start + len(token.text)
        self.at += 1
        if token.sort is Sort.NAME and text not in RESERVED:
            return self._named(start, text)
        if token.sort is Sort.NUMBER:
            return syntax.Literal(start, end, int(text) if text.isdigit() and len(text) < 20 else float(text))
        if token.sort is Sort.STRING:
            return syntax.Literal(start, end, string_value(text))
        if token.sort is Sort.COLOR:
            return syntax.Color(start, end, text[1:])
        if text in ("true", "false"):
            return syntax.Literal(start, end, text == "true")
        if text == "(":
            inner = self.expression()
            self.expect(")")
            return inner
        if text == "[":
            items = [self.expression()]
            while self.accept(",") and self.next.text != "]":
                items.append(self.expression())
            self.expect("]")
            return syntax.Items(start, self.end, items)
        self.at -= 1
        raise self.expected("a value")

    def _named(self, start: int, name: str) -> Node:
        types: tuple[TypeName, ...] = ()
        if name in ("array.new", "map.new", "matrix.new"):
            types = self._type_arguments() or ()
        if self.next.text != "(":
            return syntax.Name(start, self.end, name)
        call = self._call(start, name, None)
        call.types = types
        if name.partition(".")[0] == "input":
            self.inputs.append(call)
        return call

    def _call(self, start: int, name: str, owner: Node | None) -> syntax.Call:
        self.expect("(")
        arguments: list[Node] = []
        keywords: dict[str, Node] = {}
        while not self.accept(")"):
            if self.next.sort is Sort.NAME and self.ahead(1).text == "=":
                keyword = self.next.text
                self.at += 2
                keywords[keyword] = self.expression()
            else:
                arguments.append(self.expression())
            if not self.accept(",") and self.next.text != ")":
                raise self.expected("',' or ')'")
        return syntax.Call(start, self.end, name, arguments, keywords, owner=owner)


def choice(
    start: int,
    end: int,
    arms: list[tuple[Node, syntax.Block]],
    otherwise: syntax.Block | None,
    subject: Node | None = None,
) -> syntax.Choice:
    """A choice, if it keeps to the limit on arms."""
    if len(arms) > MAX_ARMS:
        raise Fault(Code.SCRIPT_TOO_LARGE, f"This chooses among more than {MAX_ARMS} cases.", start)
    return syntax.Choice(start, end, arms, otherwise, subject)

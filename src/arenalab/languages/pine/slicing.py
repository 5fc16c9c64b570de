"""Finds the statements that can reach an order. The rest, such as drawing code, is never run or checked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from arenalab.languages.pine import flat
from arenalab.languages.pine.flat import Block, Leaf, Missing, Statement, Value, Var, parts
from arenalab.languages.pine.value_types import Region

LAST_BAR = ("last_bar_index", "last_bar_time")
Live = set[Statement]


class Dependencies:
    """What each statement of a script depends on. The order in which statements run is not considered.

    `statements` has them all in reading order, each before those in its blocks.
    """

    def __init__(self, block: Block) -> None:
        self.block = block
        self.statements: list[Statement] = []
        self.parents: dict[Statement, Statement] = {}
        self._setters: dict[Var | Region, list[Statement]] = defaultdict(list)
        self._leaves: dict[Statement, list[Statement]] = defaultdict(list)
        stack = block[::-1]
        while stack:
            self.statements.append(statement := stack.pop())
            for result in statement.results():
                self._setters[result.root if isinstance(result, Region) else result].append(statement)
            for inner in statement.blocks()[::-1]:
                self.parents.update(dict.fromkeys(inner, statement))
                stack += inner[::-1]
            if isinstance(statement, flat.Leave):
                loop = next(each for each in self.around(statement) if isinstance(each, flat.Loop))
                self._leaves[loop].append(statement)

    def around(self, statement: Statement) -> Iterator[Statement]:
        """The statements that hold one, from the inside out."""
        while statement in self.parents:
            yield (statement := self.parents[statement])

    def setters(self, values: Iterable[Value]) -> list[Statement]:
        """The statements that set the variables in some values."""
        return [each for value in parts(values) if isinstance(value, Var) for each in self._setters.get(value, ())]

    def needed(self, roots: Iterable[Statement], into_requests: bool = True, export: flat.Export | None = None) -> Live:
        """The roots and all that they depend on.

        Without `into_requests` it stops at each result of a request, apart from those of the one that holds `export`.
        That request runs on every one of its own bars, so the conditions around it do not count.
        """
        live: Live = set()
        unconditional = set(self.around(export)) if export else set()
        read: set[Var | Region] = set()
        stack = list(roots)
        while stack:
            statement = stack.pop()
            if statement in live or statement in unconditional:
                continue
            live.add(statement)
            parent = self.parents.get(statement)
            if parent:
                stack.append(parent)
            if isinstance(statement, flat.Export) and not into_requests and parent not in unconditional:
                continue
            stack += self._leaves.get(statement, ())
            cells: list[Var | Region] = [value for value in parts(statement.values()) if isinstance(value, Var)]
            if isinstance(statement, flat.Call):
                cells += [region.root for region in statement.reads]
            for cell in cells:
                if cell not in read:
                    read.add(cell)
                    stack += self._setters.get(cell, ())
        return live

    def roots(self) -> list[Statement]:
        """The orders, and each `runtime.error` whose conditions can be computed without knowing the last bar."""
        failures = [each for each in self.statements if isinstance(each, flat.Fail)]
        groups = [[each] for each in failures] if len(failures) <= 20 else [failures]
        kept = [each for group in groups if not any(map(_spoils, self.values(self.needed(group)))) for each in group]
        return [*(each for each in self.statements if isinstance(each, flat.Order)), *kept]

    def ordered(self, live: Live) -> list[Statement]:
        return [each for each in self.statements if each in live]

    def values(self, live: Iterable[Statement]) -> Iterator[Value]:
        """Every value that some statements read, with all its operands."""
        return parts(value for statement in live for value in statement.values())


def _spoils(value: Value) -> bool:
    return isinstance(value, Missing) or (isinstance(value, Leaf) and value.name in (*LAST_BAR, "timenow"))

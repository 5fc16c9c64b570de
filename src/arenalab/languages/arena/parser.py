"""Parses a script into a rule, or raises one error that lists every problem."""

from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

from arenalab.core.errors import Code, LabError, quoted
from arenalab.indicators import TABLE
from arenalab.ir.expr import Expr, Op
from arenalab.ir.grid import unmet_constraints
from arenalab.ir.position import POSITION_TERMS
from arenalab.ir.problems import Problem, script_error
from arenalab.ir.rule import Param, Rule, SourceLine
from arenalab.languages.arena.expressions import INVALID, Scope, parse_expression
from arenalab.languages.arena.layout import ROOT, SECTIONS, Field, Layout, read_layout
from arenalab.languages.arena.names import MAX_NAME_LENGTH, RESERVED, Names
from arenalab.languages.arena.params import MAX_PARAMS, bind_literals, read_param
from arenalab.languages.arena.root import read_root, uses_order_forms
from arenalab.languages.arena.sides import read_sides

MAX_BYTES = 64 * 1024
MAX_TOKENS = 15_000
MAX_LETS = 1000
_MAX_CYCLES = 20  # circular definitions to report; finding each one costs a sort of all the lets


def parse(text: str) -> Rule:
    """Check a script and return its rule. Nothing in it is ever run as Python."""
    if len(text) > MAX_BYTES or len(text.encode(errors="replace")) > MAX_BYTES:
        message = f"A script may be {MAX_BYTES // 1024} KB at most. Shorten it."
        raise script_error([Problem(1, 1, Code.SCRIPT_TOO_LARGE, message)])
    return _parse(text.encode(errors="replace").decode())


@lru_cache(maxsize=64)
def _parse(text: str) -> Rule:
    """A script that the first release could have accepted keeps its meaning. In any other, strays are root fields."""
    layout = read_layout(text)
    try:
        rule = _rule(text, layout)
        if not (layout.has_strays and uses_order_forms(rule)):
            return rule
    except LabError:
        if not layout.has_strays:
            raise
    return _rule(text, read_layout(text, takes_strays=True))


def _rule(text: str, layout: Layout) -> Rule:
    if sum(len(field.tokens) for field in layout.fields if field.section != ROOT) > MAX_TOKENS:
        message = f"A rule may have {MAX_TOKENS:,} words, numbers and symbols at most. Shorten it."
        raise script_error([Problem(1, 1, Code.SCRIPT_TOO_LARGE, message)])
    scope = Scope(problems=layout.problems, unread=layout.unread)
    root = read_root(layout)
    named = _distinct_names(layout, scope)
    params = _params([field for field in named if field.section == "params"], layout, scope)
    lets = _lets({field.key: field for field in named if field.section == "let"}, scope)
    long, short = read_sides(layout, scope, leveraged=root.get("leverage", 1) > 1)
    if problems := scope.problems + unmet_constraints(scope.constraints, params):
        raise script_error(problems)
    return Rule(
        name=layout.name,
        long=long,
        short=short,
        params=params,
        lets=lets,
        text=text,
        lines=tuple(SourceLine(field.section, field.key, field.text) for field in layout.fields),
        constraints=tuple(scope.constraints),
        notes=tuple(layout.notes),
        **root,
    )


def _distinct_names(layout: Layout, scope: Scope) -> list[Field]:
    """The params and lets whose names are valid. It reports the others, and declares all of them in `scope`."""
    taken: dict[str, Field] = {}
    for section, limit in (("params", MAX_PARAMS), ("let", MAX_LETS)):
        fields = layout.section(section)
        if len(fields) > limit:
            message = f"The {section} section may have {limit:,} names at most. Write some of them out."
            raise script_error([fields[limit].problem(message, Code.SCRIPT_TOO_LARGE)])
        for field in fields:
            if field.key.lower() in RESERVED or len(field.key) > MAX_NAME_LENGTH:
                fault = "is a word of the language" if len(field.key) <= MAX_NAME_LENGTH else "is too long"
                layout.problems.append(field.problem(f"{quoted(field.key)} {fault}. Pick another name."))
                scope.names[field.key] = INVALID
            elif field.key in taken:
                layout.problems.append(field.problem(f"{quoted(field.key)} is defined twice. Keep one."))
            else:
                taken[field.key] = field
    own = {name.lower() for name in taken}
    scope.names |= {name: term for name, term in POSITION_TERMS.items() if name not in own}  # like lets that all have
    scope.declared = Names([*taken, *scope.names])
    return list(taken.values())


def _params(fields: list[Field], layout: Layout, scope: Scope) -> tuple[Param, ...]:
    declared = []
    for field in fields:
        param = read_param(field, layout)
        scope.names[field.key] = Expr(Op.PARAM, name=field.key) if param else INVALID
        if param:
            declared.append((field, param))
    if not layout.unread:  # a line that was not read may be the one that names a param
        using_params = [field for field in layout.fields if field.section in SECTIONS[1:] and not _is_time(field)]
        bind_literals(declared, using_params, scope.declared, layout)
    return tuple(param for _, param in declared)


def _is_time(field: Field) -> bool:
    """Whether the field's numbers are a time of day, for which no param can stand."""
    return field.section != "let" and field.key.lower() == "flat_at"


def _lets(fields: dict[str, Field], scope: Scope) -> dict[str, Expr]:
    """Parse each `let` after those that it reads, whatever their order in the script."""
    reads = {name: _lets_read(field, fields, scope) for name, field in fields.items()}
    for _ in range(_MAX_CYCLES):
        try:
            order = list(TopologicalSorter(reads).static_order())
            break
        except CycleError as cycle:
            for name in cycle.args[1]:
                reads[name], scope.names[name] = [], INVALID
            first = min((fields[name] for name in cycle.args[1]), key=lambda field: field.line)
            scope.problems.append(first.problem(f"{quoted(first.key)} is defined in terms of itself.", Code.TYPE))
    else:
        raise script_error(scope.problems)
    for name in order:
        if not fields[name].tokens:
            scope.problems.append(fields[name].problem(f"{quoted(name)} has no value."))
            scope.names[name] = INVALID
        elif name not in scope.names:
            scope.names[name] = parse_expression(fields[name].tokens, scope)
    return {name: scope.names[name] for name in order}


def _lets_read(field: Field, lets: dict[str, Field], scope: Scope) -> list[str]:
    """The lets in a definition. Its own name there may mean a function, as in `obv: obv`."""
    function = field.key if field.key.upper() in TABLE else None
    return [name for name in dict.fromkeys(scope.declared.used_in(field.tokens)) if name in lets and name != function]

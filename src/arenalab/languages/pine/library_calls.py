"""Calls of the built-ins that `library/` defines in Pine: which definition a call means, and the types it gives."""

from dataclasses import replace
from functools import cache, lru_cache
from importlib import resources
from typing import TypeVar

from arenalab.languages.pine import flat, syntax
from arenalab.languages.pine.context import Context, Site
from arenalab.languages.pine.flat import UNDEFINED, Const, Value, constant
from arenalab.languages.pine.infinities import unwrapped
from arenalab.languages.pine.old_names import OLD_PARAMETERS
from arenalab.languages.pine.parser import parse
from arenalab.languages.pine.source import Fault, Source, unsupported
from arenalab.languages.pine.value_types import (
    BOOL,
    CONTAINERS,
    FLOAT,
    INT,
    NA,
    STRING,
    UNKNOWN,
    Type,
    container,
    joined,
)

Argument = TypeVar("Argument")
_LEAST = {"length": 1, "occurrence": 0}
_CHANGING = frozenset(
    [
        "set",
        "push",
        "pop",
        "shift",
        "unshift",
        "insert",
        "remove",
        "clear",
        "fill",
        "sort",
        "reverse",
        "concat",
        "put",
        "put_all",
        "add_row",
        "add_col",
        "remove_row",
        "remove_col",
        "swap_rows",
        "swap_columns",
        "reshape",
    ]
)
_BOOLS = frozenset(["cross", "crossover", "crossunder", "rising", "falling", "includes", "every", "some", "contains"])
_WHOLE = frozenset(
    [
        "size",
        "rank",
        "rows",
        "columns",
        "indexof",
        "lastindexof",
        "barssince",
        "highestbars",
        "lowestbars",
        "elements_count",
    ]
)
_ELEMENTS = frozenset(["get", "pop", "shift", "first", "last", "remove", "put"])
_ARRAYS = frozenset(["values", "row", "col", "remove_row", "remove_col"])
_NUMBER_ARRAYS = frozenset(["abs", "standardize", "sort_indices", "eigenvalues", "pivot_point_levels"])
_MATRICES = frozenset(["transpose", "inv", "pinv", "submatrix", "kron", "pow", "sum", "diff", "mult", "eigenvectors"])


@cache
def definitions(name: str) -> dict[str, list[syntax.Function]]:
    """The functions of one file of the library, with each name's overloads in order of their length."""
    file = resources.files("arenalab.languages.pine") / "library" / f"{name}.pine"
    found: dict[str, list[syntax.Function]] = {}
    for node in parse(Source("//@version=6\n" + file.read_text("utf-8"))).body:
        if isinstance(node, syntax.Function):
            found.setdefault(node.name, []).append(node)
    return {name: sorted(overloads, key=lambda each: len(each.parameters)) for name, overloads in found.items()}


@cache
def _files() -> tuple[str, ...]:
    folder = resources.files("arenalab.languages.pine") / "library"
    return tuple(sorted(each.name.removesuffix(".pine") for each in folder.iterdir() if each.name.endswith(".pine")))


@lru_cache(maxsize=1024)
def overloads(name: str) -> list[syntax.Function]:
    """The library's definitions of a name. The file of its namespace is read first, so that others need not be."""
    files = sorted(_files(), key=lambda file: not name.startswith(file.partition("_")[0] + "."))
    return next((definitions(file)[name] for file in files if name in definitions(file)), [])


def library_names() -> list[str]:
    return [name for file in _files() for name in definitions(file) if not name.startswith("_")]


def counts(name: str, args: list[Argument]) -> list[tuple[Argument, int]]:
    """Those of a call's arguments that count bars or events, each with its least value."""
    function = next(each for each in overloads(name) if len(each.parameters) == len(args))
    pairs = zip(function.parameters, args, strict=True)
    return [(arg, _LEAST[each.name]) for each, arg in pairs if each.name in _LEAST]


def bound(site: Site) -> list[Value | syntax.Node]:
    """The arguments of the first definition that takes them, in order. One that is left out is its default."""
    fault = site.wrong("is not a function")
    for function in overloads(site.name):
        names = [each.name for each in function.parameters]
        keywords = {
            names[OLD_PARAMETERS[key]] if key not in names and OLD_PARAMETERS.get(key, 9) < len(names) else key: value
            for key, value in site.keywords.items()
        }
        try:
            given = replace(site, keywords=keywords).bind(
                " ".join(each.name + "?" * bool(each.default) for each in function.parameters)
            )
        except Fault as error:
            fault = error
            continue
        return [given.get(each.name) or each.default or UNDEFINED for each in function.parameters]
    raise fault


def call_library(cx: Context, site: Site, args: list[Value]) -> Value:
    """Write a call of a library function, with all its arguments."""
    namespace, _, name = site.name.rpartition(".")
    first = args[0].type if args else NA
    if namespace in CONTAINERS and name != "new" and first.name != namespace:
        if first is UNKNOWN:
            return args[0]
        raise site.wrong(f"needs {'an' if namespace == 'array' else 'a'} {namespace}, but is given a {first.name}")
    if namespace not in CONTAINERS and name not in ("valuewhen", "fixnan", "change", "pivot_point_levels"):
        args = [cx.number(arg) for arg in args]
    if name in ("cross", "crossover", "crossunder"):
        args = list(map(unwrapped, args))
    if name in ("sort", "sort_indices") and not first.element.is_number:
        raise unsupported(f"{site.name} of {first.element.name}s", site.at)
    if name == "concat" and args[1].type.region:
        joined(first.element, args[1].type.element)
    count = result_count(site.name, len(args))
    types = [FLOAT] * count if count > 1 else [_result_type(namespace, name, args)]
    function = site.name
    if namespace == "matrix" and name in ("sum", "diff", "mult") and args[1].type.name != "matrix":
        by_array = name == "mult" and args[1].type.name == "array"
        function = f"_{name}_with_{'array' if by_array else 'number'}"
        args = [args[0], args[1] if by_array else cx.number(args[1])]
    results = cx.invoke(function, args, types, first.region if name in _CHANGING else None)
    if name == "change" and first is BOOL:
        return cx.truth(results[0])
    return flat.several(results) if count > 1 else results[0]


def refuse_container_call(cx: Context, site: Site, fault: Fault) -> Value:
    """A call on a collection that cannot be run. It may change that, so all its readers share the fault."""
    value = flat.missing(fault)
    regions = (each.type.region for each in (*site.arguments, *site.keywords.values()) if each.type.region)
    changes = site.name.rpartition(".")[2] in _CHANGING or not overloads(site.name)
    if changes and not site.name.endswith(".join"):
        cx.invoke("__size", [value], [], next(regions, None))
    return value


@cache
def result_count(name: str, arguments: int) -> int:
    """How many values a library function gives."""
    function = next(each for each in overloads(name) if len(each.parameters) == arguments)
    last = function.body[-1]
    if isinstance(last, syntax.Call) and last.name != name and overloads(last.name):
        return result_count(last.name, len(overloads(last.name)[-1].parameters)) if last.name[0] == "_" else 1
    return len(last.items) if isinstance(last, syntax.Items) else 1


def _result_type(namespace: str, name: str, args: list[Value]) -> Type:
    first = args[0].type if args else NA
    if name in _BOOLS or name.startswith("is_"):
        return BOOL
    if name in _WHOLE:
        return INT
    if name in ("valuewhen", "fixnan"):
        return args[name == "valuewhen"].type
    if name in _NUMBER_ARRAYS:
        return container("array", FLOAT)
    if not first.region:
        return FLOAT
    if name in ("slice", "concat"):
        return first
    if name in _ARRAYS or name == "keys" or (name == "mult" and args[1].type.name == "array"):
        return container("array", first.arguments[0] if name == "keys" else first.element)
    if name == "copy" or (namespace == "matrix" and name in _MATRICES):
        return container(first.name, *first.arguments)
    return first.element if name in _ELEMENTS else FLOAT


def new_container(cx: Context, site: Site, args: list[Value], types: list[Type]) -> Value:
    """`array.new`, `map.new` or `matrix.new`, for elements of these types."""
    namespace = site.name.partition(".")[0]
    if len(types) != CONTAINERS[namespace]:
        types = [FLOAT] * CONTAINERS[namespace]
    if args and namespace != "map":
        args[-1] = cx.converted(args[-1], types[0])
    return cx.invoke(site.name, args, [container(namespace, *types)])[0]


def array_of(cx: Context, items: list[Value]) -> Value:
    """A new array of these values."""
    element = NA
    for item in items:
        element = joined(element, item.type)
    (array,) = cx.invoke("__new_array", [constant(len(items)), UNDEFINED], [container("array", element)])
    for place, item in enumerate(items):
        cx.invoke("__set", [array, constant(place), item], [], array.type.region)
    return array


def split(cx: Context, site: Site) -> Value:
    """`str.split`, of constants."""
    text, separator = site.bind("string separator").values()
    if not (isinstance(text, Const) and isinstance(separator, Const) and text.type is separator.type is STRING):
        raise unsupported("str.split of a string that is not a constant", site.at)
    pieces = str(text.value).split(str(separator.value)) if separator.value else list(str(text.value))
    if len(pieces) > 1000:
        raise unsupported("str.split into more than 1,000 pieces", site.at)
    return array_of(cx, [constant(piece, literal=False) for piece in pieces])

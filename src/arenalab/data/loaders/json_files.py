"""Finds the bars in a JSON document: rows, records, columns, or any of those inside an API's answer."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from arenalab.core.bars import MAX_BARS
from arenalab.core.errors import Code, LabError
from arenalab.data.loaders.cell_reader import typed_table
from arenalab.data.loaders.errors import not_market_data, too_many_rows
from arenalab.data.loaders.options import ReadOptions
from arenalab.data.loaders.rows import Table
from arenalab.data.loaders.text_files import TextFile

_MAX_DEPTH = 5
_MAX_KEYS = 200


class _Candidate(NamedTuple):
    """A part of a document that has the shape of a table."""

    name: str
    records: list[Any]
    has_header: bool  # whether the first record was made of keys, and so is no row of the file


def json_tables(file: TextFile, options: ReadOptions) -> list[Table]:
    """Every table of bars in the document, each named by its key."""
    content = file.source.whole()
    if max(content.count(b"["), content.count(b"{")) > MAX_BARS + 1:
        raise too_many_rows()
    document = _load(content.decode(file.encoding, "replace").lstrip("\ufeff"))
    tables, refusals = [], []
    for name, records, has_header in _candidates(document, file.source.name, 0, 2 if options.closes_only else 4):
        try:
            tables.append(typed_table(name, records, options, first_line=0 if has_header else 1))
        except LabError as refusal:
            refusals.append(refusal)
    if not tables:
        raise next((each for each in refusals if each.code != Code.UNREADABLE), not_market_data())
    return tables


def _load(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            with suppress(ValueError, RecursionError):  # one value to a line
                return [json.loads(line) for line in text.splitlines() if line.strip()]
        message = f"The JSON is broken or cut short at line {error.lineno}, column {error.colno}."
        hint = "Export it again. JSON allows no comments, and no comma after the last item."
        raise LabError(Code.UNREADABLE, message, hint, line=error.lineno) from None
    except (ValueError, RecursionError):
        raise not_market_data() from None


def _candidates(node: Any, name: str, depth: int, fewest: int) -> Iterator[_Candidate]:
    """Every table in `node`, which is `depth` levels inside the document."""
    if depth > _MAX_DEPTH:
        return
    if isinstance(node, list):
        if all(isinstance(item, list) for item in node):
            yield _Candidate(name, node, False)
        elif all(isinstance(item, dict) for item in node):
            yield _Candidate(name, _from_records(node), True)
            if len(node) == 1:
                yield from _candidates(node[0], name, depth + 1, fewest)
    elif isinstance(node, dict):
        if table := _from_columns(node, fewest):
            yield _Candidate(name, table, True)
            return
        for key, child in list(node.items())[: _MAX_KEYS * 25]:
            yield from _candidates(child, key, depth + 1, fewest)


def _from_records(records: list[dict[str, Any]]) -> list[Any]:
    """A header made of the records' keys, and then a row for each record."""
    if any(isinstance(value, dict) for value in records[0].values()):
        records = list(map(_flat, records))
    keys = list(dict.fromkeys(key for record in records for key in record))[:_MAX_KEYS]
    return [keys, *([record.get(key) for key in keys] for record in records)]


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """`{"mid": {"open": 1}}` as `{"mid open": 1}`."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= {f"{key} {inner}": each for inner, each in value.items()} if isinstance(value, dict) else {key: value}
    return flat


def _from_columns(node: dict[str, Any], fewest: int) -> list[Any]:
    """The rows of an object that holds a table by columns, by time, or as names beside data.

    `fewest` is the number of lists that it takes to make a table.
    """
    names, data = node.get("columns"), node.get("data")
    if isinstance(names, list) and isinstance(data, list) and all(isinstance(row, list) for row in data):
        index = node.get("index")
        if isinstance(index, list) and len(index) == len(data):
            return [["", *names], *([label, *row] for label, row in zip(index, data, strict=True))]
        return [names, *data]
    if len(lists := _columns_within(node)) >= fewest:
        return [list(lists), *zip(*lists.values(), strict=True)]
    if not node or not all(isinstance(each, dict) and all(map(_is_value, each.values())) for each in node.values()):
        return []
    if re.match(r"-?\d", next(iter(node))):
        return _from_records([{"": label, **record} for label, record in node.items()])
    labels = next(iter(node.values()))
    columns = dict(list(node.items())[:_MAX_KEYS])
    return [["", *columns], *([label, *(each.get(label) for each in columns.values())] for label in labels)]


def _columns_within(node: dict[str, Any]) -> dict[str, list[Any]]:
    """The object's longest lists of values, and those of the same length in the objects inside it.

    The times may lie beside an object that holds the prices. A key that occurs twice is prefixed with its object's.
    """
    length = max((len(each) for each in node.values() if _is_column(each)), default=0)
    found = [each for each in _lists(node, "", 0) if len(each[2]) == length] if length else []
    keys = Counter(key for _, key, _ in found)
    return {key if keys[key] == 1 else f"{owner} {key}": values for owner, key, values in found}


def _lists(node: dict[str, Any], owner: str, depth: int) -> Iterator[tuple[str, str, list[Any]]]:
    """Each list of values at any depth, with its object's key and its own."""
    for key, child in list(node.items())[:_MAX_KEYS]:
        inner = child[0] if isinstance(child, list) and len(child) == 1 else child
        if _is_column(child):
            yield owner, key, child
        elif isinstance(inner, dict) and depth < _MAX_DEPTH:
            yield from _lists(inner, key, depth + 1)


def _is_column(node: Any) -> bool:
    return isinstance(node, list) and bool(node) and _is_value(node[0])


def _is_value(node: Any) -> bool:
    return not isinstance(node, list | dict)

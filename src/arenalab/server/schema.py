"""Describes a tool's arguments in the flat JSON Schema that every client accepts."""

from typing import Any

from arenalab.api.operation import Operation


def input_schema(operation: Operation) -> dict[str, Any]:
    """The schema of the operation's arguments, with one plain type for each property."""
    full = operation.model.model_json_schema()
    schema = {"type": "object", "properties": {name: _flat(each) for name, each in full["properties"].items()}}
    return {**schema, "required": full["required"]} if "required" in full else schema


def _flat(field: dict[str, Any]) -> dict[str, Any]:
    """A property without its union with null. An optional argument is simply one that may be left out."""
    merged = {**next((each for each in field.get("anyOf", []) if each["type"] != "null"), {}), **field}
    if "items" in merged:
        merged["items"] = _flat(merged["items"])
    return {key: merged[key] for key in ("type", "enum", "items", "description") if key in merged}

"""An operation's arguments as the flat JSON Schema that every client accepts: one plain type a property."""

from typing import Any

from arenalab.api.operation import Operation


def input_schema(operation: Operation) -> dict[str, Any]:
    full = operation.model.model_json_schema()
    schema = {"type": "object", "properties": {name: _flat(each) for name, each in full["properties"].items()}}
    return {**schema, "required": full["required"]} if "required" in full else schema


def _flat(field: dict[str, Any]) -> dict[str, Any]:
    """An optional argument is one that may be left out; it needs no union with null."""
    merged = {**next((each for each in field.get("anyOf", []) if each["type"] != "null"), {}), **field}
    if "items" in merged:
        merged["items"] = _flat(merged["items"])
    return {key: merged[key] for key in ("type", "enum", "items", "description") if key in merged}

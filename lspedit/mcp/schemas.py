"""Tool schemas, made from the declarations and cut down: an agent pays for every byte of them in every turn.

Some models reject a description beside `anyOf`, so a field of several types describes each of them instead.
"""

from typing import Any, get_args

import msgspec

from lspedit.arguments import Apply, Arguments, Op, Write, op_name, op_signatures

Schema = dict[str, Any]
_KEPT = ("type", "enum", "description", "required")
# These serve programs that call lspedit, and are accepted without being offered.
_UNLISTED = ("cwd", "source", "since", "within")


def input_schema(declaration: type[Arguments]) -> Schema:
    (reference,), definitions = msgspec.json.schema_components([declaration])
    schema = _compact(reference, definitions)
    del schema["description"]
    # These are seldom wanted elsewhere, and `apply` takes them after a refusal or a preview.
    rare = () if declaration in (Write, Apply) else ("save", "allow")
    for name in (*_UNLISTED, *rare):
        schema["properties"].pop(name, None)
    if allow := schema["properties"].get("allow"):
        # Each refusal names the code that lifts it.
        del allow["items"]["enum"]
    return schema


def _compact(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    """Without references, which some clients cannot follow, and without what a refusal would explain anyway."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return {"type": "object"} if name == "Step" else _compact(definitions[name], definitions)
    compact = {key: schema[key] for key in _KEPT if schema.get(key)}
    if "enum" in compact:
        compact["type"] = "string"
    if "items" in schema:
        compact["items"] = _compact(schema["items"], definitions)
    if "properties" in schema:
        compact["properties"] = {key: _compact(each, definitions) for key, each in schema["properties"].items()}
    if "anyOf" in schema:
        choices = [_compact(each, definitions) for each in schema["anyOf"] if each.get("type") != "null"]
        if "discriminator" in schema:
            return _one_op(choices)
        compact |= choices[0] if len(choices) == 1 else {"anyOf": choices}
    return compact


def _one_op(ops: list[Schema]) -> Schema:
    """All the ops as one object, whose description says which fields each takes."""
    fields = {name: field for op in ops for name, field in op["properties"].items()}
    fields["op"] = {"type": "string", "enum": [op_name(op) for op in get_args(Op)], "description": op_signatures()}
    return {"type": "object", "properties": fields, "required": ["op"]}

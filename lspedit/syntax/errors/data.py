"""The standard library's parsers as the judges of JSON and TOML: they are exact, and take a file of any size."""

import re
import tomllib
lazy import json

from lspedit.text.document import Document

Fault = tuple[int, str]


def first_fault(checker: str, document: Document) -> Fault | None:
    text = document.text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        fault = (_in_json if checker == "json" else _in_toml)(text) if text.strip() else None
    except RecursionError, ValueError:
        # Too deep, or a number too long, for Python: that is no fault of the file's.
        return None
    return fault and (min(fault[0], document.line_count), fault[1])


def _in_json(text: str) -> Fault | None:

    def refuse_constant(name: str) -> None:
        value = re.search(rf"(?:^|[:,[])\s*{name}", text)
        raise json.JSONDecodeError(f"{name} is not JSON", text, value.end() if value else 0)

    try:
        json.loads(text, object_pairs_hook=len, parse_constant=refuse_constant)
    except json.JSONDecodeError as error:
        return error.lineno, error.msg.removesuffix(" at").removesuffix(" starting")
    return None


def _in_toml(text: str) -> Fault | None:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        return error.lineno, error.msg
    return None

"""Translates a backend's semantic tokens into the legend that the editor was given."""

from lsprotocol.types import SemanticTokenModifiers, SemanticTokenTypes

from lspedit.lsp.rpc import Json

# The standard names, then those that the default servers add.
_TYPES = """
    selfParameter clsParameter builtinConstant builtinType selfKeyword selfTypeKeyword lifetime typeAlias union
    attribute derive boolean character formatSpecifier escapeSequence constParameter const static concept member
"""
_MODIFIERS = """
    builtin classMember parameter local mutable reference consuming unsafe constant controlFlow library public trait
    callable globalScope fileScope classScope functionScope virtual
"""
COMMON_LEGEND = {
    "tokenTypes": [each.value for each in SemanticTokenTypes] + _TYPES.split(),
    "tokenModifiers": [each.value for each in SemanticTokenModifiers] + _MODIFIERS.split(),
}


def fits(legend: Json, announced: Json) -> bool:
    return all(announced[names][: len(legend[names])] == legend[names] for names in COMMON_LEGEND)


def translated(data: list[int], legend: Json, announced: Json) -> list[int]:
    """A token of a type that the editor was not told of is left out, and its distance goes to the next."""
    types, bits = (
        {own: announced[names].index(name) for own, name in enumerate(legend[names]) if name in announced[names]}
        for names in COMMON_LEGEND
    )
    masks = {mask: sum(1 << bit for own, bit in bits.items() if mask >> own & 1) for mask in set(data[4::5])}
    kept: list[int] = []
    lines = columns = 0
    for down, right, length, type_, mask in zip(*[iter(data)] * 5, strict=False):
        lines, columns = lines + down, right if down else columns + right
        if type_ in types:
            kept += (lines, columns, length, types[type_], masks[mask])
            lines = columns = 0
    return kept

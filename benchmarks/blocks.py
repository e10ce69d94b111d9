"""Block ops on published source: python benchmarks/blocks.py [LANGUAGE ...]

Every block is replaced with its own text, at depth and flush left, which must change no byte, and then deleted,
which must add no syntax error and leave the blocks around it in place. Each file is also created whole, which
the `syntax` guard should let pass. Failures are printed, then the table.
"""

import re
import shutil
import sys
from collections import Counter
from functools import lru_cache

from corpus import debian_package, npm_package, pypi_wheel

from lspedit.results import Refusal
from lspedit.syntax.blocks.edits import BlockOp, block_edits
from lspedit.syntax.blocks.find import find_blocks, walk
from lspedit.syntax.errors.check import new_errors
from lspedit.syntax.languages import language_for
from lspedit.syntax.parsing import parse, parse_after
from lspedit.text.change import FileChange, in_order
from lspedit.text.document import Document, Edit


def debian_jars(name):
    """A Debian package, with each of its Java archives unpacked beside itself."""
    folder = debian_package(name)
    for jar in list(folder.rglob("*.jar")):
        if not jar.is_symlink() and not jar.with_suffix("").exists():
            shutil.unpack_archive(jar, jar.with_suffix(""), "zip")
    return folder


DJANGO = pypi_wheel, "django", "5.2"
EXPO = npm_package, "expo-modules-core", "2.2.3"
REGEX = debian_package, "librust-regex-dev"
SOURCES = {
    "python": [DJANGO],
    "javascript": [(npm_package, "eslint", "8.57.0")],
    "typescript": [(npm_package, "rxjs", "7.8.1"), EXPO],
    "tsx": [(npm_package, "react-native-paper", "5.12.5")],
    "go": [(debian_package, "golang-golang-x-net-dev")],
    "rust": [REGEX, (debian_package, "librust-tokio-dev")],
    "c": [(debian_package, "zlib1g-dev"), (debian_package, "libcurl4-doc"), (npm_package, "tree-sitter", "0.22.4")],
    "cpp": [(debian_package, "libfmt-dev"), EXPO],
    "java": [(npm_package, "cordova-android", "13.0.0")],
    "csharp": [(npm_package, "cordova-wp8", "3.8.2")],
    "kotlin": [EXPO],
    "swift": [EXPO],
    "scala": [(debian_jars, "plm")],
    "ruby": [(debian_package, "ruby-rack"), (debian_package, "ruby-thor")],
    "php": [(debian_package, "php-twig")],
    "lua": [(debian_package, "lua-penlight")],
    "bash": [(debian_package, "bats"), (debian_package, "libtool"), (debian_package, "kworkflow")],
    "markdown": [(npm_package, "undici", "6.21.0"), (npm_package, "fastify", "4.28.1")],
    "json": [(npm_package, "ajv", "8.17.1"), (npm_package, "eslint", "8.57.0")],
    "yaml": [(pypi_wheel, "ansible-core", "2.17.7")],
    "toml": [REGEX, (debian_package, "librust-tokio-dev")],
    "css": [DJANGO],
    "html": [DJANGO],
}
BLOCKS_PER_LANGUAGE = 3000
FILE_BYTES = 100_000
FAILURES = "not found", "changed at depth", "changed flush left", "broken by delete"
COLUMNS = "files", "refused as new", "blocks", "refused", *FAILURES


def files_of(language):
    """In an order that is fixed, and spread over the packages."""
    found = {}
    for fetch, *package in SOURCES[language]:
        for path in sorted(fetch(*package).rglob("*")):
            known = language_for(path.name)
            if known and known.name == language and path.is_file() and path.stat().st_size < FILE_BYTES:
                document = Document(path.read_bytes())
                if document.is_utf8 and ".min." not in path.name:
                    found[document.digest] = str(path), document
    return [found[digest] for digest in sorted(found)]


def own_lines(parsed, block):
    """A block's text as a reader would copy it, as pairs of a line's offset and the line."""
    document = parsed.document
    before = document.data[document.line_start(block.first_line) : block.start]
    indent = b" " * len(before) if parsed.spec.bullets else before[: len(before) - len(before.lstrip())]
    first, *rest = document.data[block.start : block.end].splitlines()
    starts = (document.line_start(line) for line in range(block.first_line + 1, block.last_line + 1))
    return indent, [(None, indent + first), *zip(starts, rest, strict=True)]


@lru_cache(maxsize=1)
def verbatim(parsed):
    matches = re.finditer(parsed.spec.verbatim.encode(), parsed.source) if parsed.spec.verbatim else ()
    return [match.span(match.lastgroup or 0) for match in matches]


def flush_left(parsed, indent, lines):
    """Moved left as a person would: all but the insides of strings, though docstrings too."""

    def is_fixed(offset):
        if offset is None or parsed.spec.indentation == "literal":
            return False
        if any(start <= offset < end for start, end in verbatim(parsed)):
            return True
        node = parsed.root.descendant_for_byte_range(offset - 1, offset)
        while node and node.type not in parsed.spec.strings:
            node = node.parent
        return node is not None and node.end_byte > offset and node.parent.type != parsed.spec.docstring_parent

    return [line if is_fixed(offset) else line.removeprefix(indent) for offset, line in lines]


def changed(parsed, kind, block, lines=()):
    (result,) = block_edits(parsed, [BlockOp(kind, block, b"\n".join(lines).decode())])
    return FileChange(parsed.path, parsed.document, in_order(parsed.path, parsed.document, result.edits))


def neighbours(parsed, block, edits, shift):
    """The names of the blocks within a kilobyte of a deletion, other than those that went with it."""
    start, end = edits[0].start, edits[-1].end + shift
    near = walk(parsed, [(start - 1000, end + 1000)])
    names = (each for each in near if start - 500 <= each.name_start < end + 500 and each.kind != "item")
    return [each.name for each in names if shift or not block.start <= each.name_start < block.end]


def failures(parsed, block):
    by_name, by_line = find_blocks(parsed, f"#{block.path}"), find_blocks(parsed, block.first_line)
    if not any(each.start == block.start for each in by_name) or not any(e.start <= block.end for e in by_line):
        yield "not found"
    indent, lines = own_lines(parsed, block)
    if not changed(parsed, "replace", block, [line for _, line in lines]).is_idle:
        yield "changed at depth"
    if not changed(parsed, "replace", block, flush_left(parsed, indent, lines)).is_idle:
        yield "changed flush left"
    if block.declared_with:
        return
    file = changed(parsed, "delete", block)
    after, shift = parse_after(file), len(file.after.data) - len(file.before.data)
    if parsed.root.has_error:
        is_broken = new_errors(file)
    else:
        moved = neighbours(parsed, block, file.edits, 0) != neighbours(after, block, file.edits, shift)
        is_broken = moved or after.root.has_error or new_errors(file)
    if is_broken:
        yield "broken by delete"


def measure(language):
    counts = Counter()
    for path, document in files_of(language):
        if counts["blocks"] >= BLOCKS_PER_LANGUAGE:
            break
        parsed = parse(path, document)
        counts["files"] += 1
        if new_errors(FileChange(path, None, (Edit(0, 0, document.data),))):
            counts["refused as new"] += 1
            print(f"refused as new: {path}", file=sys.stderr)
        for block in walk(parsed):
            counts["blocks"] += 1
            try:
                found = list(failures(parsed, block))
            except Refusal as refusal:
                found = ["not found" if refusal.code == "not_found" else "refused"]
            counts.update(found)
            for failure in found:
                print(f"{failure}: {path}:{block.first_line} {block.path}", file=sys.stderr)
    return counts


def main(languages):
    print(f"| Language | {' | '.join(column.capitalize() for column in COLUMNS)} |\n|---|{'--:|' * len(COLUMNS)}")
    failed = 0
    for language in languages:
        counts = measure(language)
        print(f"| {language} | {' | '.join(f'{counts[column]:,}' for column in COLUMNS)} |", flush=True)
        failed += sum(counts[column] for column in FAILURES)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or SOURCES))

"""Rewords lspedit's messages for a person. Their causes suit anyone, but their next steps are an agent's."""

import re

_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z`])")
_HANDED_OVER = re.compile(r"Ask the user to (\w)(.*?)(?:, then read it again)?\.")
_FOR_AGENTS = re.compile(
    r"^(?:Your edit is clear|Read|Re-read|Send|Call|Make the call|Repeat)\b|\bplan \w|\b[Rr]ead it again|\bthe user\b"
    r"|`(?:allow|unresolved|on_stale|write|read|history|values|renamed|new_name|dest)\b"
)


def for_person(message: str) -> str:
    """Indented lines quote a file, and the first sentence is the cause, so both stay as they are."""
    lines = []
    for number, line in enumerate(message.split("\n")):
        sentences = [line] if line.startswith(" ") else _SENTENCE_END.split(line)
        fixed = int(number == 0 or line.startswith(" "))
        steps = (_HANDED_OVER.sub(lambda found: f"{found[1].upper()}{found[2]}.", each) for each in sentences[fixed:])
        lines.append(" ".join([*sentences[:fixed], *(each for each in steps if not _FOR_AGENTS.search(each))]))
    return "\n".join(filter(None, lines))

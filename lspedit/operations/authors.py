"""Who a call is from.

An agent is one connection or `Workspace`, unless it is part of a hooked client's conversation. Such a client tells its
hook of each call beforehand, so the call is known by its arguments when it arrives over MCP, and a command is known to
come from the conversation whose shell is running one that names lspedit.
"""

import os
import re
from hashlib import sha256

import msgspec

from lspedit.arguments import Arguments, name_of
from lspedit.results import Refusal
from lspedit.store.store import Store

COMMAND_KEY = b"command"
_NAME = re.compile(r"[\w.@:+/-]+(?: [\w.@:+/-]+)*")
_LONGEST_NAME = 100


def new_author(door: str) -> str:
    """Commands are too short-lived to be agents each, so they are one together."""
    return door if door == "cli" else f"{door}-{os.urandom(3).hex()}"


def conversation_author(client: str, conversation: str) -> str:
    return f"{client}-{sha256(ascii(conversation).encode()).hexdigest()[:6]}"


def named_author() -> str | None:
    name = os.environ.get("LSPEDIT_AUTHOR")
    if name and (len(name) > _LONGEST_NAME or not _NAME.fullmatch(name)):
        raise Refusal("invalid", f"LSPEDIT_AUTHOR is {name[:_LONGEST_NAME]!a}. Set it to a short name such as bot-1.")
    return name or None


def key_of(arguments: Arguments) -> bytes:
    return sha256(name_of(type(arguments)).encode() + msgspec.json.encode(arguments)).digest()


def announcer(store: Store, root: str, door: str, arguments: Arguments) -> str | None:
    """The conversation that has announced this call, unless several have."""
    if door not in ("cli", "mcp") or not (announced := store.conversations.announced(root)):
        return None
    key = COMMAND_KEY if door == "cli" else key_of(arguments)
    authors = {author for each, author in announced if each == key}
    return authors.pop() if len(authors) == 1 else None

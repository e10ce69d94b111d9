"""Code actions, from backends and on the block at the cursor, and the commands that they run.

No editor checks the versions in an action's edit. So an action is listed with the command `lspedit.runAction` in place
of its edit, and running that command checks the edit and sends it as a `workspace/applyEdit`.
"""

import contextlib
import itertools
import threading
import time
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from lspedit.lsp import frames
from lspedit.lsp.rpc import MALFORMED, Id, Json, RpcError, dig
from lspedit.progress import Progress
from lspedit.proxy.buffers.delivery import Delivery
from lspedit.proxy.buffers.editor_edits import editor_edits
from lspedit.proxy.buffers.mirror import Mirror, Moment
from lspedit.proxy.editor import Editor
from lspedit.proxy.edits.review import Review
from lspedit.proxy.edits.stamping import Stamper
from lspedit.proxy.handlers import Request
from lspedit.proxy.relay.backend import Backend, Backends
from lspedit.proxy.relay.capabilities import ACTION_COMMAND, BACKEND_COMMAND
from lspedit.proxy.relay.routing import Fanout
from lspedit.proxy.relay.syntax_features import parsed_buffer
from lspedit.results import Refusal
from lspedit.syntax.blocks.edits import BlockOp, block_edits
from lspedit.syntax.blocks.find import Block, blocks, find_blocks
from lspedit.syntax.parsing import Parsed
from lspedit.text.change import in_order
from lspedit.text.document import readable

# A command may ask the user a question, or run a build.
_COMMAND_SECONDS = 3600
# Some servers answer a command first and ask for its edit just after.
_LATE_EDIT_SECONDS = 1
_LIST, _RESOLVE = "textDocument/codeAction", "codeAction/resolve"
_AUTOMATIC = 2
_LISTS_KEPT = 64
_TICKET = "lspedit.ticket"
_RESOLVED_PROPERTIES = ("textDocument", "codeAction", "resolveSupport", "properties")
_BLOCK_KIND = "refactor.rewrite"


class _Command(Struct, eq=False):
    stamper: Stamper
    about: str | None
    ended: float | None = None


class Commands:
    """Runs backends' commands, and takes the edits that backends ask for to the editor."""

    def __init__(self, editor: Editor, mirror: Mirror, review: Review, delivery: Delivery) -> None:
        self.apply = delivery.apply_versioned
        self._editor = editor
        self._mirror = mirror
        self._review = review
        self._lock = threading.Lock()
        self._without_edit: list[_Command] = []

    def run(self, backend: Backend, params: Json, moment: Moment, about: str | None, progress: Progress) -> Any:
        """Until one of them is applied, the edits that the command asks for are held to the versions of `moment`."""
        command = _Command(self._review.prepare(moment, backend, about), about)
        with self._lock:
            self._without_edit = [*self._possible(), command]
        try:
            return backend.result(backend.ask("workspace/executeCommand", params), progress, _COMMAND_SECONDS)
        finally:
            command.ended = time.monotonic()

    def on_apply_edit(self, backend: Backend, id_: Id, params: Json) -> None:
        """An edit does not name its command. The oldest that still runs is the strictest guess."""
        own = [each for each in self._possible() if each.stamper.backend is backend]
        likely = [each for each in own if each.ended is None] or own[-1:]
        command = likely[0] if likely else _Command(self._review.stamper(self._mirror.moment(), backend), None)
        threading.Thread(target=self._apply_for, args=(backend, id_, params, command), daemon=True).start()

    def _possible(self) -> list[_Command]:
        since = time.monotonic() - _LATE_EDIT_SECONDS
        return [each for each in self._without_edit if each.ended is None or each.ended > since]

    def _apply_for(self, backend: Backend, id_: Id, params: Json, command: _Command) -> None:
        progress, stamper = Progress(), command.stamper
        try:
            if command.about:
                stamper.require_unchanged(command.about)
            stamper.require_claimed_versions(edit := dig(params, "edit") or {}, is_answer=False)
            edit = self._review.approved(edit, stamper, command.about, "actions", progress)
            result = self.apply(params | {"edit": edit}, progress)
        except (Refusal, RpcError) as failure:
            # Few servers pass the reason on to the user.
            self._editor.show(failure.message)
            result = {"applied": False, "failureReason": failure.message}
        except MALFORMED:
            result = {"applied": False, "failureReason": "The edit is malformed."}
        if result.get("applied"):
            with self._lock:
                self._without_edit = [each for each in self._without_edit if each is not command]
        backend.answer(frames.response(id_, result))


class _Listed(Struct):
    action: Json
    uri: str
    stamper: Stamper
    is_resolved: bool = False


class CodeActions:
    def __init__(self, editor: Editor, mirror: Mirror, backends: Backends, review: Review, commands: Commands) -> None:
        self._editor = editor
        self._mirror = mirror
        self._backends = backends
        self._review = review
        self._commands = commands
        self._lock = threading.Lock()
        self._numbers = itertools.count(1)
        self._lists: dict[int, list[_Listed]] = {}

    def offer(self, request: Request) -> list[Json]:
        uri = request.params["textDocument"]["uri"]
        if (buffer := self._mirror.buffers.get(uri)) and buffer.is_served_elsewhere:
            return []
        answers = self._answers(request, [backend for backend in self._backends.of(uri) if backend.offers(_LIST)])
        listed = [_Listed(action, uri, stamper) for stamper, actions in answers for action in actions]
        own = self._review.stamper(request.moment, None)
        listed += (_Listed(action, uri, own) for action in self._block_actions(request.params, bool(answers)))
        if not listed:
            return []
        with self._lock:
            self._lists[number := next(self._numbers)] = listed
            if len(self._lists) > _LISTS_KEPT:
                del self._lists[next(iter(self._lists))]
        shown = []
        for index, each in enumerate(listed):
            # An edit that has to be handed over now, and is out of date already, is no reason to withhold the others.
            with contextlib.suppress(Refusal):
                shown.append(self._shown(each, [number, index]))
        return shown

    def resolve(self, request: Request) -> Json:
        action: Json = request.params
        is_wrapped = dig(action, "command", "command") == ACTION_COMMAND
        ticket = action["command"]["arguments"] if is_wrapped else dig(action, "data", _TICKET)
        if ticket is None:
            return action
        listed = self._resolved(ticket, request.progress)
        if self._needs_editor_to_finish(listed):
            edit = self._review.approved(listed.action["edit"], listed.stamper, listed.uri, "actions", request.progress)
            return listed.action | {"edit": edit}
        listed.stamper.versioned(listed.action.get("edit") or {})
        return self._shown(listed, ticket)

    def execute(self, request: Request) -> Any:
        try:
            return self._execute(request)
        except Refusal as refusal:
            if not self._editor.says("plugin"):
                raise
            # Editors show a failed command with its error code.
            self._editor.show(refusal.message)
            return None

    def _execute(self, request: Request) -> Any:
        name, arguments = request.params["command"], request.params.get("arguments")
        if name == ACTION_COMMAND:
            return self._carry_out(self._resolved(arguments, request.progress), request.progress)
        if (listed := self._listed_as(request.params)) and (owner := listed.stamper.backend):
            listed.stamper.require_unchanged(listed.uri)
            return self._commands.run(owner, request.params, listed.stamper.moment, listed.uri, request.progress)
        running, params = self._backends.all, request.params
        if name == BACKEND_COMMAND:
            backend, params = self._backends.by_key(arguments[0]), _invocation(arguments[1])
        else:
            backend = next((each for each in running if name in each.commands), running[0] if running else None)
        if backend is None:
            raise Refusal("no_server", f"No running server has the command {params['command']}.")
        return self._commands.run(backend, params, request.moment, None, request.progress)

    def _listed_as(self, params: Json) -> _Listed | None:
        """An action whose command seemed meant for the editor, which has sent it back instead."""
        for listed in (each for found in reversed(list(self._lists.values())) for each in found):
            if _is_for_editor(listed) and _invocation(_command_of(listed.action) or {}) == _invocation(params):
                return listed
        return None

    def _answers(self, request: Request, backends: list[Backend]) -> list[tuple[Stamper, list[Json]]]:
        """A backend whose edits name files that had changed behind its back is told, and asked again."""

        def ask() -> list[tuple[Stamper, list[Json]]]:
            stampers = {backend: self._review.stamper(request.moment, backend) for backend in backends}
            answers = Fanout(backends, _LIST, request.params).answers(request.progress)
            return [(stampers[backend], actions or []) for backend, actions in answers]

        answers = ask()
        missed = [stamper.tell_missed(each.get("edit") for each in actions) for stamper, actions in answers]
        return ask() if any(missed) else answers

    def _block_actions(self, params: Json, has_server: bool) -> Iterator[Json]:
        """Beside a server's, only when the user asks; and never for the light bulb, which would not go out."""
        trigger, only = dig(params, "context", "triggerKind"), dig(params, "context", "only")
        is_wanted = not only or any(f"{_BLOCK_KIND}.".startswith(f"{kind}.") for kind in only)
        if is_wanted and trigger != _AUTOMATIC and (trigger or not has_server) and not self._editor.says("guardOnly"):
            uri = params["textDocument"]["uri"]
            if parsed := parsed_buffer(self._mirror, uri):
                line = params["range"]["start"]["line"] + 1
                yield from block_actions(parsed, uri, line, self._editor.is_neovim)

    def _shown(self, listed: _Listed, ticket: list[int]) -> Json:
        action = listed.action
        can_resolve = "edit" in (dig(self._editor.init_params, "capabilities", *_RESOLVED_PROPERTIES) or ())
        if (needs_editor := self._needs_editor_to_finish(listed)) and can_resolve:
            bare = {key: value for key, value in action.items() if key not in ("edit", "command")}
            return bare | {"data": {_TICKET: ticket}}
        if needs_editor or not self._editor.can("workspace", "applyEdit"):
            edit = {"edit": listed.stamper.versioned(action["edit"])} if action.get("edit") else {}
            return action | edit | {"data": {_TICKET: ticket}}
        command = _command_of(action)
        if action.get("disabled") or _is_for_editor(listed):
            return action
        own = {"command": ACTION_COMMAND, "arguments": ticket}
        if command is action:
            return action | own
        shown = {key: value for key, value in action.items() if key != "edit"}
        return shown | {"command": {"title": action["title"]} | own}

    def _needs_editor_to_finish(self, listed: _Listed) -> bool:
        """Without a plugin, an editor runs one of its own commands only if it gets the action as it is."""
        return bool(listed.action.get("edit")) and _has_editors_command(listed) and not self._editor.says("plugin")

    def _resolved(self, ticket: list[int], progress: Progress) -> _Listed:
        number, index = ticket
        if (found := self._lists.get(number)) is None:
            raise Refusal("stale", "This action was listed too long ago, so nothing was changed. Ask for it again.")
        listed = found[index]
        listed.stamper.require_unchanged(listed.uri)
        action, backend = listed.action, listed.stamper.backend
        is_bare = not action.get("edit") and ("data" in action or not action.get("command"))
        if backend and is_bare and not listed.is_resolved and backend.offers(_RESOLVE):
            listed.stamper = self._review.prepare(listed.stamper.moment, backend, listed.uri)
            listed.action = backend.result(backend.ask(_RESOLVE, action), progress) or action
            listed.is_resolved = True
        return listed

    def _carry_out(self, listed: _Listed, progress: Progress) -> Any:
        action, stamper, backend = listed.action, listed.stamper, listed.stamper.backend
        moment = stamper.moment
        if edit := action.get("edit"):
            # A block action does just what its title says, which leaves nothing to ask about.
            edit = self._review.approved(edit, stamper, listed.uri, "actions", progress, asks=backend is not None)
            result = self._commands.apply({"label": action["title"], "edit": edit}, progress)
            if not result.get("applied"):
                reason = result.get("failureReason") or "a document has changed"
                raise Refusal("stale", f"The editor did not apply the action: {reason}. Try again.")
        command = _command_of(action)
        if backend and command and command["command"] in backend.commands:
            moment, about = (self._mirror.moment(), None) if edit else (moment, listed.uri)
            return self._commands.run(backend, _invocation(command), moment, about, progress)
        if command and self._editor.says("plugin"):
            self._editor.notify("lspedit/runEditorCommand", command)
        return None


def _command_of(action: Json) -> Json | None:
    """An entry of the list may be a bare command."""
    return action if isinstance(action.get("command"), str) else action.get("command")


def _has_editors_command(listed: _Listed) -> bool:
    """One that its backend has not announced, such as one that opens a rename box."""
    backend, command = listed.stamper.backend, _command_of(listed.action)
    return bool(command and backend and command["command"] not in backend.commands)


def _is_for_editor(listed: _Listed) -> bool:
    return _has_editors_command(listed) and not listed.action.get("edit") and "data" not in listed.action


def _invocation(command: Json) -> Json:
    return {"command": command["command"], "arguments": command.get("arguments") or []}


def block_actions(parsed: Parsed, uri: str, line: int, for_neovim: bool = False) -> Iterator[Json]:
    try:
        block = find_blocks(parsed, line)[0]
    except Refusal:
        return
    for title, ops in _choices(parsed, block):
        try:
            edits = in_order(parsed.path, parsed.document, (e for each in block_edits(parsed, ops) for e in each.edits))
        except Refusal:
            continue
        yield {
            "title": title,
            "kind": _BLOCK_KIND,
            "edit": {"changes": {uri: editor_edits(parsed.document, edits, for_neovim)}},
        }


def _choices(parsed: Parsed, block: Block) -> Iterator[tuple[str, list[BlockOp]]]:
    named = f"{'section' if block.kind == 'heading' else block.kind} {block.name}"
    siblings = block.parent.children if block.parent else blocks(parsed)
    above = next((each for each in reversed(siblings) if each.end <= block.start), None)
    below = next((each for each in siblings if each.start >= block.end), None)
    for direction, other in (("up", above), ("down", below)):
        if other:
            swap = [BlockOp("replace", one, _text(two), keep=False) for one, two in ((block, other), (other, block))]
            yield f"Move {named} {direction}", swap
    yield f"Duplicate {named}", [BlockOp("insert_after", block, _text(block))]
    yield f"Delete {named}", [BlockOp("delete", block)]


def _text(block: Block) -> str:
    """At its own depth, as block ops take it."""
    document = block.parsed.document
    lead = document.data[document.line_start(block.first_line) : block.start]
    return readable((b"" if lead.strip() else lead) + document.data[block.start : block.end])

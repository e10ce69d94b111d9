"""Gives a backend's edit the editor's versions as of the request, and refuses it where a document has moved."""

import contextlib
import os
import time
from collections.abc import Iterable

from lspedit.documents.attachment import fingerprint
from lspedit.lsp.rpc import Json
from lspedit.lsp.uris import canonical
from lspedit.lsp.workspace_edit import EditStep, read_steps, steps_of, uris_in, with_steps
from lspedit.proxy.buffers.mirror import Mirror, Moment, Seen
from lspedit.proxy.relay.backend import Backend
from lspedit.proxy.relay.watched_files import changed_ns, has_missed, tell
from lspedit.proxy.workspace_folders import Folders
from lspedit.results import Refusal


def _file_of(uri: str) -> str:
    return canonical(uri) or uri


def _origin(uri: str, made: list[EditStep]) -> str | None:
    """Where a document's text was before these creates and moves. None if one of them made it."""
    for step in reversed(made):
        if f"{uri}/".startswith(f"{step.uris[-1]}/"):
            if step.kind == "create":
                return None
            uri = step.old_uri + uri[len(step.new_uri) :]
    return uri


class Stamper:
    """For the edits that one backend computes for one request. `backend` is None for lspedit's own.

    Make it just before the backend is asked, since what the backend is told of the disk later comes too late.
    """

    def __init__(self, mirror: Mirror, folders: Folders, moment: Moment, backend: Backend | None) -> None:
        self.moment = moment
        self.backend = backend
        self._asked_ns = time.time_ns()
        self._mirror = mirror
        self._folders = folders

    def versioned(self, edit: Json) -> Json:
        self.require_claimed_versions(edit, is_answer=True)
        now = self._mirror.moment()
        made: list[EditStep] = []
        steps = []
        for step, json in read_steps(edit, _file_of):
            if step.kind is None:
                seen = self._checked(origin, now) if (origin := _origin(step.uris[0], made)) else None
                is_same = origin == step.uris[0]
                stamp = {"uri": seen.buffer.uri, "version": seen.number} if seen and is_same else {"version": None}
                json = json | {"textDocument": json["textDocument"] | stamp}
            elif step.kind == "delete":
                self._checked(step.uri, now)
            elif self._takes_effect(step, now):
                made.append(step)
            steps.append(json)
        return with_steps(edit, steps)

    def require_claimed_versions(self, edit: Json, is_answer: bool) -> None:
        """Some servers put 0 for every document.

        An answer follows the editor's changes, so there a number that the buffer never had is the server's own count.
        """
        for document in filter(None, (step.text_document for step, _ in read_steps(edit, _file_of))):
            key, claimed = _file_of(document.uri), document.version or 0
            is_other = (then := self.moment.seen.get(key)) and claimed and claimed != then.number
            if then and is_other and (not is_answer or then.buffer.first_number <= claimed < then.number):
                raise self._stale(key, f"is at version {then.number}, and the edit is for {claimed}")

    def require_unchanged(self, uri: str) -> None:
        """For the document that a request was about, whose positions mean nothing in another version."""
        key = _file_of(uri)
        if (then := self.moment.seen.get(key)) and self._mirror.moment().seen.get(key) != then:
            raise self._stale(key, "changed in the editor after the request")

    def tell_missed(self, edits: Iterable[Json | None]) -> bool:
        """Whether edits name unopened files that had changed without the backend knowing. It knows afterwards."""
        paths: set[str | None] = set()
        for edit in edits:
            # A malformed edit is refused when it is chosen, and must not keep the others from being listed.
            with contextlib.suppress(Refusal):
                paths.update(canonical(uri) for step in steps_of(edit) for uri in uris_in(step))
        return self._tell_missed(path for path in paths if path and path not in self.moment.seen)

    def _takes_effect(self, step: EditStep, now: Moment) -> bool:
        """For a create or a move. A file that it overwrites is checked as one that is deleted."""
        target = step.uris[-1]
        path = canonical(target)
        is_on_disk = bool(path and os.path.exists(path))
        if not (step.options and step.options.overwrite):
            return not (is_on_disk and step.options and step.options.ignore_if_exists)
        if is_on_disk or (path or target) in now.seen:
            self._checked(target, now)
        return True

    def _checked(self, uri: str, now: Moment) -> Seen | None:
        path = canonical(uri)
        key = path or uri
        then, seen = self.moment.seen.get(key), now.seen.get(key)
        if then and seen != then:
            raise self._stale(key, f"{'changed' if seen else 'was closed'} in the editor after the request")
        if seen and self._mirror.miscounts(seen.buffer):
            advice = "Remove it, save, and reload the file"
            raise self._stale(key, "has a stray carriage return, which this editor counts differently", advice)
        if path and not then:
            self._check_disk(path)
        if path and seen and not (then and self._mirror.held(path)) and self._differs_from_disk(path, seen):
            if not then:
                raise self._stale(key, "changed in the editor after the request")
            raise self._stale(key, "has changed on disk since the editor loaded it", "Reload it and try again")
        return seen

    def _check_disk(self, path: str) -> None:
        changed = changed_ns(path)
        if changed is None:
            raise self._stale(path, "does not exist")
        if changed >= self.moment.time_ns:
            raise self._stale(path, "changed on disk after the request")
        if self._tell_missed([path]):
            raise self._stale(path, "had changed on disk without the server knowing")

    def _tell_missed(self, paths: Iterable[str]) -> bool:
        if self.backend is None:
            return False
        missed = [path for path in paths if has_missed(self.backend, path, self._asked_ns)]
        tell(self.backend, self._folders, missed)
        return bool(missed)

    def _differs_from_disk(self, path: str, seen: Seen) -> bool:
        """A file that is missing, or that the editor has transcoded, holds nothing to compare with."""
        with contextlib.suppress(Refusal):
            on_disk = self._folders.on_disk(path)
            return bool(
                on_disk and on_disk.is_utf8 and fingerprint(on_disk) != fingerprint(seen.buffer.current.document())
            )
        return False

    def _stale(self, key: str, what: str, advice: str = "Try again") -> Refusal:
        return Refusal("stale", f"{self._folders.name_of(key)} {what}, so nothing was changed. {advice}.")

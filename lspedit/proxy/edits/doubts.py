"""Puts the places that a rename is unsure of to the user, in the best form that the editor has."""

from lspedit.arguments import Unresolved
from lspedit.lsp.rpc import Json, dig
from lspedit.lsp.workspace_edit import text_edits
from lspedit.progress import Progress
from lspedit.proxy.editor import Editor
from lspedit.proxy.edits.landings import Doubtful
from lspedit.proxy.workspace_folders import Folders
from lspedit.refactor.unresolved import is_manual
from lspedit.results import Place, Refusal
from lspedit.system.paths import absolute_in
from lspedit.text.change import Change
from lspedit.text.document import EMPTY

_PLACES_SHOWN = 12
_ALL, _NONE = "Rename those too", "Leave those"


def place_of(row: Place) -> str:
    return f"{row.path}:{row.line}"


def answer_to(editor: Editor, root: str, rows: list[Place], progress: Progress) -> Unresolved:
    """Refuses if the user cancels, or cannot be asked. Only a place that was shown is ever in the answer."""
    if editor.says("listsDoubts"):
        places = [{"path": each.path, "line": each.line, "text": each.text, "reason": each.reason} for each in rows]
        answer = editor.users_answer("lspedit/chooseUses", {"root": root, "places": places}, progress)
        if isinstance(chosen := dig(answer, "chosen"), list):
            return chosen or "leave"
        raise Refusal("incomplete", "Nothing was renamed.")
    shown = [f"  {place_of(each)}: {(each.text or '').strip()[:100]} ({each.reason})" for each in rows[:_PLACES_SHOWN]]
    unseen = [f"  and {len(rows) - len(shown)} more"] * (len(rows) > len(shown))
    renamable = [place_of(each) for each in rows if not is_manual(each)]
    question = "\n".join(["The rename does not reach these possible uses:", *shown, *unseen])
    picked = editor.choice(question, [*[_ALL] * bool(renamable and not unseen), _NONE], progress)
    if picked is None and not editor.can_be_asked:
        # These editors show one line of an error.
        named = ", ".join(map(place_of, rows[:3])) + ", …" * (len(rows) > 3)
        advice = "This editor cannot ask about them, so save and use `lspedit rename`."
        raise Refusal("incomplete", f"Nothing was renamed: {len(rows)} possible use(s), at {named}. {advice}")
    if picked is None:
        raise Refusal("incomplete", f"Nothing was renamed. {question}")
    return renamable if picked == _ALL else "leave"


def for_preview(folders: Folders, root: str, sure: Change, widest: Change, rows: list[Place]) -> tuple[Json, Doubtful]:
    """An edit in which each doubtful place needs a tick of its own, and those places.

    A place that lspedit cannot rewrite is there as an edit that changes nothing, so that it can be opened.
    """
    certain = {file.path: {edit.start for edit in file.edits} for file in sure.files}
    reasons = {(row.path, row.line): row.reason or "" for row in rows}
    annotated: dict[str, list[Json]] = {}
    doubtful = {
        file.path: {edit for edit in file.edits if edit.start not in certain.get(file.path, ())}
        for file in widest.files
    }
    for row in filter(is_manual, rows):
        start = {"line": row.line - 1, "character": 0}
        nothing = {"range": {"start": start, "end": start}, "newText": "", "annotationId": row.reason}
        annotated.setdefault(row.path, []).append(nothing)
    for file in widest.files:
        for edit, json in zip(file.edits, text_edits(file, "utf-16"), strict=True):
            reason = reasons.get((file.path, (file.before or EMPTY).line_at(edit.start)))
            note = {"annotationId": reason or "possible: goes with a definition that is in doubt"}
            annotated.setdefault(file.path, []).append(json | note if edit in doubtful[file.path] else json)
    labels = {edit["annotationId"] for edits in annotated.values() for edit in edits if "annotationId" in edit}
    return {
        "documentChanges": [
            {"textDocument": {"uri": folders.uri_for(absolute_in(root, path))}, "edits": edits}
            for path, edits in annotated.items()
        ],
        "changeAnnotations": {label: {"label": label, "needsConfirmation": True} for label in labels},
    }, doubtful

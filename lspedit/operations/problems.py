"""`problems`: the errors that the servers report now."""

from lspedit.arguments import Problems
from lspedit.limits import CHECKED_FILES
from lspedit.operations.path_filter import PathFilter
from lspedit.pipeline.call import Call
from lspedit.refactor.problems import by_language, current_problems
from lspedit.results import Problem, Refusal, Result

_CHANGES_SEARCHED = 1000


def run(call: Call, arguments: Problems) -> Result:
    groups = by_language(PathFilter(call, arguments.paths).files() if arguments.paths else _changed_by_caller(call))
    if not groups:
        cause = "No server checks such files." if arguments.paths else "You have changed no code here."
        return Result("ok", message=f"Nothing was checked. {cause} Name source files in `paths`.", problems=[])
    if (count := sum(map(len, groups.values()))) > CHECKED_FILES:
        raise Refusal("too_large", f"That is {count:,} files, and {CHECKED_FILES:,} are the limit. Name fewer `paths`.")
    rows: list[Problem] = []
    failures = []
    for paths in groups.values():
        try:
            rows += current_problems(call, paths)
        except Refusal as refusal:
            call.progress.stop_if_cancelled()
            failures.append(refusal)
            count -= len(paths)
    if len(failures) == len(groups):
        raise Refusal.of_all(failures)
    notes = [f"Not checked: {each.message}" for each in failures]
    return Result("ok", message="\n".join([f"{count} file(s) checked.", *notes]), problems=rows)


def _changed_by_caller(call: Call) -> list[str]:
    entries = call.store.journal.changes(call.root.path, None, _CHANGES_SEARCHED, call.author)
    written = {call.root.relative(file.moved_to or file.path) for entry in entries for file in entry.files}
    return [path for path in PathFilter(call, []).files() if path in written]

"""A file's one name, on disks that let it be spelled in several ways, and what a file's status says of its changes.

Windows and macOS ignore case by default, macOS also how an accent is composed, and Linux can mount such disks. There
`real_path("/work/PKG/A.py")` is `/work/pkg/a.py`: each part that exists is spelled as its folder lists it.
A hook needs this at every call, so the module imports next to nothing.
"""

import os
import sys
lazy import unicodedata

_ignores_case: dict[str, bool] = {}


def real_path(path: str | os.PathLike[str], real_folder: str = "") -> str:
    """With links followed, and in the disk's spelling. Parts that are those of `real_folder` need no look."""
    real = os.path.realpath(path)
    done = real_folder if real_folder and real.startswith(real_folder + os.sep) else os.path.splitroot(real)[0]
    *_, parts = real.removeprefix(done).partition(os.sep)
    for name in parts.split(os.sep):
        done += os.sep + (_as_listed(done + os.sep, name) if _may_be_respelled(done + os.sep, name) else name)
    return done


def absolute_in(folder: str, path: str) -> str:
    """A workspace's path, which has forward slashes everywhere, as the system spells it."""
    return os.path.join(folder, path.replace("/", os.sep))


def relative_to(folder: str, absolute: str) -> str:
    return os.path.relpath(absolute, folder).replace(os.sep, "/")


def folded(name: str) -> str:
    """Equal for all the spellings that such a disk may take for one."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFD", name).casefold()


def ignores_case(folder: str) -> bool:
    """Judged by one of the folder's names. An empty folder is taken to be like the one above it."""
    if folder not in _ignores_case:
        try:
            names = os.listdir(folder)
        except OSError:
            names = []
        name = next((each for each in names if each.isascii() and each.swapcase() not in names), None)
        if name is None:
            return folder != os.path.dirname(folder) and ignores_case(os.path.dirname(folder))
        _ignores_case[folder] = os.path.lexists(os.path.join(folder, name.swapcase()))
    return _ignores_case[folder]


def _may_be_respelled(prefix: str, name: str) -> bool:
    """On a disk that minds case, this one system call is all that a name costs."""
    if not name.isascii():
        return True
    return name != name.swapcase() and os.access(prefix + name.swapcase(), os.F_OK)


def _as_listed(folder: str, name: str) -> str:
    try:
        names = os.listdir(folder)
    except OSError:
        return name
    if name in names or not os.path.lexists(folder + name):
        return name
    alike = [each for each in names if folded(each) == folded(name)]
    # Not every such disk takes `ss` for `ß`, or a composed accent for a decomposed one.
    return min(alike, key=lambda each: each.lower() != name.lower(), default=name)


if sys.platform == "win32":

    def changed_ns(status: os.stat_result) -> int:
        return max(status.st_mtime_ns, status.st_birthtime_ns)

    def stamp_of(status: os.stat_result) -> tuple[int, ...]:
        """A folder's listing gives no file's number here, and a status has no time of change."""
        return status.st_size, status.st_mtime_ns, status.st_birthtime_ns

    def is_own(status: os.stat_result) -> bool:
        """A status names no owner here. A folder that Python makes with mode 0700 lets in only the user."""
        return True

    is_reserved = os.path.isreserved

    def short_path(path: str) -> str:
        import ctypes

        short = ctypes.create_unicode_buffer(32768)
        ctypes.windll.kernel32.GetShortPathNameW(path, short, len(short))
        # Only the folders, so that the program stays recognisable.
        return os.path.join(os.path.dirname(short.value or path), os.path.basename(path))

else:

    def changed_ns(status: os.stat_result) -> int:
        """When a file last changed, as near as its status says."""
        return status.st_ctime_ns

    def stamp_of(status: os.stat_result) -> tuple[int, ...]:
        """Changes when the file does."""
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino

    def is_own(status: os.stat_result) -> bool:
        return status.st_uid == os.getuid()

    def is_reserved(path: str) -> bool:
        """Whether the system would take a name for something else: a device, or a stream of another file."""
        return False

    def short_path(path: str) -> str:
        """Another spelling with no spaces, where the system keeps one."""
        return path

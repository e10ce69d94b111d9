"""An LSP-first editing proxy that refuses stale edits and never loses a byte.

`Workspace` is the Python door. The ops and sections that it takes are in `lspedit.arguments`.
"""

from lspedit.version import __version__

# Loading `typing` would add a fifth to the time of a hook.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from lspedit.operations.workspace import Workspace
    from lspedit.results import Refusal, Result

__all__ = ["Refusal", "Result", "Workspace", "__version__"]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that importing one part of the package does not import them all.
    if name not in __all__:
        raise AttributeError(f"module 'lspedit' has no attribute {name!r}")
    from lspedit.operations import workspace

    return getattr(workspace, name)

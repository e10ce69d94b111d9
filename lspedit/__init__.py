"""An LSP-first editing proxy that refuses stale edits and never loses a byte.

`Workspace` is the Python door. The ops and sections that it takes are in `lspedit.arguments`.
"""

# Lazy, so that importing one part of the package does not import them all.
from lspedit.version import __version__
lazy from lspedit.operations.workspace import Workspace
lazy from lspedit.results import Refusal, Result

__all__ = ["Refusal", "Result", "Workspace", "__version__"]

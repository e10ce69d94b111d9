"""Files that hold secrets, which lspedit neither reads, searches nor stores."""

from lspedit.results import Refusal
from lspedit.settings.configuration import Configuration
from lspedit.settings.secrets import holds_secrets
from lspedit.text.change import FileChange
from lspedit.text.document import Document
from lspedit.text.encodings import decoded


def is_private(path: str, configuration: Configuration, content: bytes = b"") -> bool:
    return holds_secrets(path, configuration.release, content)


def touches_private(file: FileChange, configuration: Configuration) -> bool:
    versions = (file.path, file.before), (file.final_path, file.after)
    return any(is_private(path, configuration, document.data if document else b"") for path, document in versions)


def refuse_private(path: str, configuration: Configuration, content: bytes = b"") -> None:
    if is_private(path, configuration, content):
        raise Refusal(
            "protected",
            f"{path} may hold secrets, so lspedit does not read, search or store it. "
            f"Ask the user to edit it, or to add it to `release` in {configuration.user_file}.",
        )


def public_document(path: str, raw: bytes, configuration: Configuration) -> Document:
    """The document in a file's bytes, unless they hold a secret in any encoding."""
    refuse_private(path, configuration, raw)
    document = decoded(path, raw, configuration.encoding_of(path))
    if document.data is not raw:
        refuse_private(path, configuration, document.data)
    return document

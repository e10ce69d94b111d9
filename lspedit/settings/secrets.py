"""Tells, by its path or by a private key in it, whether a file holds secrets.

Source code, prose and samples are where people write about secrets, so a name such as `secrets` or a key in the
middle counts only in configuration and data: `secrets.yaml` is private, `secrets.py` and `secrets.example.yaml` not.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from lspedit.settings.globs import matches
from lspedit.text.document import Document

_NAMES = frozenset({
    ".env", ".envrc", ".netrc", "_netrc", ".pgpass", ".pypirc", ".git-credentials", ".htpasswd", ".dev.vars",
    "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk",
    ".npmrc", ".dockercfg", ".dockerconfigjson", ".s3cfg", ".boto", ".my.cnf", ".vault-token", ".terraformrc",
})  # fmt: skip
_SUFFIXES = (".env", ".pem", ".key", ".p12", ".p8", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".tfstate")
_PATH_ENDS = ("/.docker/config.json", ".tfstate.backup")
_FOLDERS = frozenset({".ssh", ".gnupg", ".aws", ".kube"})
_SAMPLES = frozenset({"example", "sample", "template", "dist", "defaults", "schema"})
_SAMPLE_ENDS = (".d.ts", *(joint + sample for sample in _SAMPLES for joint in ".-_"))
_DATA = frozenset({
    "json", "jsonc", "json5", "jsonl", "yaml", "yml", "toml", "ini", "cfg", "cnf", "conf", "config", "properties",
    "xml", "plist", "txt", "csv", "tsv", "tfvars", "kubeconfig", "secrets", "credentials", "ovpn", "crt", "cer", "asc",
    "enc", "hcl", "bak", "local", "log",
})  # fmt: skip
_SECRET_PARTS = frozenset({"secrets", "credentials", "kubeconfig", "tfvars", "tfstate"})
_BACKUP_MARK = re.compile(r"^#|(?:[#~]|\.(?:bak|backup|old|orig|save|tmp|sw[op]|\d+))$")
"""What editors and people add to the name of a copy."""
# Google's tools write these.
_SECRET_STARTS = ("client_secret", "application_default_credentials")
_KEY_START = rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
# A header without a body is only the name of a format.
_KEYS = (
    _KEY_START + rb"(?:\s|\\+[nr]|&#\w+;|\\|[\"'],?\s+[\"'])*[\w+/]{3}",
    rb"client-key-data[\"']?: *[\"']?\w",
    rb"AGE-SECRET-KEY-1\w",
    rb"PuTTY-User-Key-File-\d:",
)


def holds_secrets(path: str, released: Iterable[str], content: bytes) -> bool:
    is_private, is_data = _by_name(path)
    return (is_private or _begins_as_a_key(content) or (is_data and _holds_a_key(content))) and not matches(
        path, released
    )


@lru_cache(maxsize=4096)
def _by_name(path: str) -> tuple[bool, bool]:
    """Whether a path alone makes a file private, and whether a key in the file would."""
    *folders, name = path.lower().split("/")
    original = _BACKUP_MARK.sub("", name)
    is_private, is_data = _by_name(original) if original not in (name, "") else (False, False)
    return (
        is_private
        or name in _NAMES
        or name.endswith(_SUFFIXES)
        or f"/{path.lower()}".endswith(_PATH_ENDS)
        or (name.startswith((".env.", ".env-", ".env_")) and not name.endswith(_SAMPLE_ENDS))
        or not _FOLDERS.isdisjoint(folders)
        or (_is_data(name) and _is_named_for_secrets(name))
    ), is_data or _is_data(name)


def _is_data(name: str) -> bool:
    """Whether a file is configuration or data, as one without a suffix may be, and no sample."""
    stem, _, suffix = name.rpartition(".")
    return (suffix in _DATA or not stem) and _SAMPLES.isdisjoint(name.split("."))


def _is_named_for_secrets(name: str) -> bool:
    if "." not in name:
        # A folder or a script may be called `secrets`.
        return name in ("credentials", "kubeconfig")
    return name.startswith(_SECRET_STARTS) or not _SECRET_PARTS.isdisjoint(name.split("."))


def _begins_as_a_key(content: bytes) -> bool:
    return b"-----BEGIN " in (head := content[:80]) and bool(re.match(_KEY_START, head[Document(head).start :]))


def _holds_a_key(content: bytes) -> bool:
    # Most calls have no key in sight, and need not compile the patterns.
    is_possible = b"KEY" in content or b"-key-" in content or b"-Key-" in content
    return is_possible and not content.startswith(b"#!") and any(re.search(key, content) for key in _KEYS)

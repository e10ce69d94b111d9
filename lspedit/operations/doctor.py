"""Which server serves which language, how to install one that is missing, and whether the root is recorded."""

import shlex
from typing import Literal

from msgspec import Struct

from lspedit.documents.root import Root
from lspedit.lsp.catalog import ServerSpec, install_hint, is_companion, names_for, servers_for, spec_for
from lspedit.lsp.programs import refuse_if_barred
from lspedit.pipeline.call import Call
from lspedit.results import Refusal
from lspedit.service.client import running_servers
from lspedit.settings.configuration import Configuration
from lspedit.syntax.languages import all_languages

State = Literal["ready", "starting", "installed", "spare", "missing"]


class Finding(Struct, omit_defaults=True):
    language: str
    server: str
    state: State
    """`ready` and `starting` run in the background service. A `spare` is installed, but another serves."""
    command: str | None = None
    advice: str | None = None
    """How to get a missing server."""


def examine(root: Root, configuration: Configuration) -> list[Finding]:
    """A row for each installed server, and for each missing one that would add something."""
    running = {status.name: status.state for status in running_servers(root.path)}
    findings = []
    for language in all_languages():
        serving = [spec.name for spec in servers_for(language, root.path, configuration)]
        has_primary = not all(map(is_companion, serving))
        for name in names_for(language, configuration):
            if spec := spec_for(name, root.path, configuration):
                state: State = running.get(name, "installed") if name in serving else "spare"
                barred = _why_barred(spec)
                findings.append(
                    Finding(language.name, name, "missing" if barred else state, shlex.join(spec.command), barred)
                )
            elif is_companion(name) or not has_primary:
                advice = install_hint(name, root.path, configuration)
                findings.append(Finding(language.name, name, "missing", advice=advice))
    return findings


def _why_barred(spec: ServerSpec) -> str | None:
    try:
        if spec.barred_by:
            refuse_if_barred(spec.name, *spec.barred_by)
    except Refusal as refusal:
        return refusal.message
    return None


def recording(call: Call) -> str:
    """Whether the root is being recorded, by any process."""
    if not call.configuration.record:
        return f"no: `record` is false in {call.configuration.user_file}"
    said = sorted(filter(None, call.store.locks.announcements(call.root.path)))
    return said[-1] if said else "no: no agent, editor or `lspedit watch` is at work on it"

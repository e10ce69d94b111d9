"""The subcommands that look after lspedit itself."""

lazy import contextlib
lazy import signal
lazy import threading

import click
lazy from click.shell_completion import shell_complete

from lspedit.cli.garbage import collect_as_usual
from lspedit.cli.group import chosen_root, finish, json_option, lspedit, open_workspace, shell_folder, wants_json
from lspedit.cli.terminal import print_json, print_lines
from lspedit.rendering import Line
from lspedit.results import Refusal, Result
from lspedit.version import __version__
lazy from lspedit.documents.recorder import Recorder
lazy from lspedit.mcp.teaching import skill_file
lazy from lspedit.operations.doctor import examine, recording
lazy from lspedit.service.client import stop_service
lazy from lspedit.settings import trust as trusted_roots
lazy from lspedit.setup.installation import client_states


@lspedit.command()
@click.option("--revoke", is_flag=True, help="Stop trusting it.")
@json_option
def trust(revoke: bool) -> None:
    """Let this project's configuration, servers and build scripts run.

    \b
    lspedit trust
    lspedit trust --revoke
    """
    root = chosen_root().path
    (trusted_roots.revoke if revoke else trusted_roots.trust)(root)
    finish(Result("ok", message=f"{root} is {'no longer' if revoke else 'now'} trusted."))


@lspedit.command()
@click.argument("path", type=click.Path(readable=False))
@json_option
def forget(path: str) -> None:
    """Erase a file, or all under a folder, from the history for good.

    \b
    lspedit forget config/secrets.yaml
    """
    workspace = open_workspace()
    with workspace.calling() as call:
        canonical = call.root.resolve(path, shell_folder())
        erased = sum(map(call.store.forget, call.recorded_names(canonical)))
    notes = [f"Erased {erased} version(s) of {canonical} from the history.", *workspace.take_notes()]
    finish(Result("ok", message="\n".join(notes)))


@lspedit.command()
@json_option
def doctor() -> None:
    """Show whether this root is recorded, which agent clients are set up, and which server serves each language.

    \b
    lspedit doctor
    """
    with open_workspace().calling() as call:
        configuration, findings = call.configuration, examine(call.root, call.configuration)
        facts = {
            "version": __version__,
            "root": call.root.path,
            "trusted": configuration.trusted,
            "state": call.store.folder,
            "configuration": configuration.user_file,
            "recorded": recording(call),
        }
        clients = client_states(call.root.path, call.store.conversations.last_heard())
    if wants_json():
        print_json({"status": "ok", **facts, "ignored": configuration.ignored, "clients": clients, "servers": findings})
        return
    lines = [Line(f"{name + ':':15}{fact}") for name, fact in facts.items()]
    if configuration.ignored:
        lines.append(Line(f"Not in force from the project's configuration: {', '.join(configuration.ignored)}", "bad"))
    lines.append(Line(""))
    for each in clients:
        fired = f"hooks last fired {each.last_fired}" if each.last_fired else "hooks never fired"
        lines.append(Line(f"{each.client:12}{each.setup}; {fired}", "faint" if each.setup == "not set up" else "plain"))
    lines.append(Line(""))
    for finding in findings:
        detail = finding.advice or finding.command
        row = f"{finding.language:12}{finding.server:28}{finding.state:11}{detail}"
        lines.append(Line(row.rstrip(), "faint" if finding.state in ("missing", "spare") else "plain"))
    print_lines(lines)


@lspedit.command()
def watch() -> None:
    """Keep every saved version of this root's files, until Ctrl-C.

    \b
    lspedit watch
    """
    collect_as_usual()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.closing(Recorder(chosen_root().path)) as recorder, contextlib.suppress(KeyboardInterrupt):
        recorder.catch_up()
        if recorder.status.startswith(("no", "only")):
            raise Refusal("invalid", f"{recorder.root.path} cannot be recorded whole ({recorder.status}).")
        print_lines([Line(f"Recording {recorder.root.path}{recorder.status.removeprefix('yes')}. Ctrl-C ends it.")])
        try:
            recorder.follow(threading.Event())
        finally:
            recorder.catch_up()


@lspedit.command()
@json_option
def stop() -> None:
    """Stop this root's background service and its servers.

    \b
    lspedit stop
    """
    was_running = stop_service(chosen_root().path)
    finish(Result("ok", message="The background service has stopped." if was_running else "No service was running."))


@lspedit.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands in a shell.

    \b
    eval "$(lspedit completion bash)"
    """
    shell_complete(lspedit, {}, "lspedit", "_LSPEDIT_COMPLETE", f"{shell}_source")


@lspedit.command()
def skill() -> None:
    """Print the skill file that teaches an agent to use lspedit.

    \b
    lspedit skill > .claude/skills/lspedit/SKILL.md
    """
    print_lines([Line(skill_file().rstrip())])

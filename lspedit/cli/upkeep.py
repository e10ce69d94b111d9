"""The subcommands that look after lspedit itself."""

import os

import click

from lspedit.cli.group import chosen_root, finish, json_option, lspedit, open_workspace, shell_folder, wants_json
from lspedit.cli.terminal import print_json, print_lines
from lspedit.rendering import Line
from lspedit.results import Result
from lspedit.version import __version__


@lspedit.command()
@click.option("--revoke", is_flag=True, help="Stop trusting it.")
@json_option
def trust(revoke: bool) -> None:
    """Let this project's configuration, servers and build scripts run.

    \b
    lspedit trust
    lspedit trust --revoke
    """
    from lspedit.settings import trust as trusted_roots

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
        erased = call.store.forget(os.path.normpath(call.root.absolute(canonical)))
    notes = [f"Erased {erased} version(s) of {canonical} from the history.", *workspace.take_notes()]
    finish(Result("ok", message="\n".join(notes)))


@lspedit.command()
@json_option
def doctor() -> None:
    """Show which server serves each language, its state, and how to install a missing one.

    \b
    lspedit doctor
    """
    from lspedit.operations.doctor import examine

    with open_workspace().calling() as call:
        configuration, findings = call.configuration, examine(call.root, call.configuration)
        facts = {
            "version": __version__,
            "root": call.root.path,
            "trusted": configuration.trusted,
            "state": call.store.folder,
            "configuration": configuration.user_file,
        }
    if wants_json():
        print_json({"status": "ok", **facts, "ignored": configuration.ignored, "servers": findings})
        return
    lines = [Line(f"{name + ':':15}{fact}") for name, fact in facts.items()]
    if configuration.ignored:
        lines.append(Line(f"Not in force from the project's configuration: {', '.join(configuration.ignored)}", "bad"))
    lines.append(Line(""))
    for finding in findings:
        detail = finding.advice or finding.command
        row = f"{finding.language:12}{finding.server:28}{finding.state:11}{detail}"
        lines.append(Line(row.rstrip(), "faint" if finding.state in ("missing", "spare") else "plain"))
    print_lines(lines)


@lspedit.command()
@json_option
def stop() -> None:
    """Stop this root's background service and its servers.

    \b
    lspedit stop
    """
    from lspedit.service.client import stop_service

    was_running = stop_service(chosen_root().path)
    finish(Result("ok", message="The background service has stopped." if was_running else "No service was running."))


@lspedit.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands in a shell.

    \b
    eval "$(lspedit completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(lspedit, {}, "lspedit", "_LSPEDIT_COMPLETE", f"{shell}_source")


@lspedit.command()
def skill() -> None:
    """Print the skill file that teaches an agent to use lspedit.

    \b
    lspedit skill > .claude/skills/lspedit/SKILL.md
    """
    from lspedit.mcp.teaching import skill_file

    print_lines([Line(skill_file().rstrip())])

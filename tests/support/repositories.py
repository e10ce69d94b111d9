"""Scratch git repositories."""

import subprocess


def run_git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def repository(folder, files):
    write(folder, files)
    for command in (["init"], ["add", "--force", "."], ["commit", "-m", "Start"]):
        run_git(folder, *command)
    return folder

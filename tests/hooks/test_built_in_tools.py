"""An agent that never calls lspedit loses nobody's work, and hears nothing while it does no harm."""

import contextlib
import json
import os
import re
import time
from pathlib import Path

import pytest
from support.hooked import id_in, plan_in

import lspedit

POST = "".join(f"line {number}\n" for number in range(1, 41))
THEIRS = POST.replace("line 11\n", "line 11, and a sentence typed elsewhere\n")
MINE = POST.replace("line 2\n", "a better line 2\n")
BOTH = THEIRS.replace("line 2\n", "a better line 2\n")


@pytest.fixture(autouse=True)
def post(project):
    project["post.md"] = POST
    project.commit()


def test_the_accident_is_denied_however_often_the_agent_reads_and_its_plan_keeps_both(project, hooked):
    agent = hooked()
    agent.read("post.md")
    project["post.md"] = THEIRS
    for lines in (0, 10, None):
        agent.read("post.md", lines)
        told = agent.write("post.md", MINE)
        assert agent.denied and "a sentence typed elsewhere" in told and "(outside)" in told
    project.workspace.apply(plan=plan_in(told))
    assert project["post.md"] == BOTH


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("theirs", ["line 11!", "line eleven", ""], ids=["a sign", "a word", "a deletion"])
def test_the_smallest_change_is_not_written_over(project, hooked, theirs, ending):
    project["café notes.md"] = "\ufeff" + POST.replace("\n", ending)
    agent = hooked()
    agent.read("café notes.md")
    project["café notes.md"] = project["café notes.md"].replace(f"line 11{ending}", theirs and theirs + ending)
    assert "line 11" in agent.write("café notes.md", MINE.replace("\n", ending)) and agent.denied


def test_a_line_that_was_pulled_is_not_dropped_unseen(project, hooked):
    agent = hooked()
    agent.read("post.md")
    project["post.md"] = POST + "a line from upstream\n"
    project.commit()
    assert "refused (stale)" in agent.write("post.md", MINE)
    agent.read("post.md")
    assert agent.write("post.md", MINE) == ""


def test_uncommitted_text_that_was_never_seen_is_not_replaced(project, hooked):
    project["post.md"], project["other.md"] = THEIRS, "committed\n"
    project.git("git add other.md && git commit -qm other")
    agent = hooked()
    assert agent.write("other.md", "new\n") == ""
    agent.read("post.md", 10)
    assert "refused (unseen)" in agent.write("post.md", MINE)
    agent.shell("cat post.md")
    assert agent.write("post.md", MINE) == ""


def test_a_private_file_is_guarded_and_never_stored(project, hooked):
    secret = "Zq7#Lw9!xT"
    project[".env"], project[".gitignore"], project["local.json"] = secret, "local.json\n", f'"{secret}"'
    agent = hooked()
    told = agent.write(".env", "A=1\n")
    assert agent.denied and secret not in told
    agent.shell("cat local.json")
    agent.read(".env")
    assert agent.write(".env", f"{secret}\nA=1\n") == agent.edit(".env", "A=1", "A=2") == ""
    assert project.workspace.history(text=secret).versions == []
    state = Path(os.environ["LSPEDIT_STATE_DIR"])
    assert not any(secret.encode() in file.read_bytes() for file in state.rglob("*") if file.is_file())


def test_a_placeholder_is_denied_and_other_faults_are_only_told(project, hooked):
    project["a.py"] = code = "def f():\n    a = 1\n    b = 2\n    c = 3\n    return a + b + c\n"
    project["uv.lock"] = "version = 1\n"
    agent = hooked()
    agent.shell("cat a.py uv.lock")
    assert "refused (placeholder)" in agent.write("a.py", "def f():\n    # ... rest unchanged\n    return 1\n")
    assert "now has a syntax error" in agent.write("a.py", code.replace("b = 2", "b = (2")) and not agent.denied
    assert "uv lock" in agent.edit("uv.lock", "1", "2") and not agent.denied


def test_one_agent_does_not_write_over_another(project, hooked):
    first, second = hooked("first"), hooked("second")
    first.read("post.md")
    second.edit("post.md", "line 11\n", "line 11, and a sentence typed elsewhere\n")
    first.read("post.md")
    assert project.workspace.history().changes[0].author in first.write("post.md", MINE) and first.denied


def test_a_second_attempt_after_the_agents_own_checkout_or_undo(project, hooked):
    agent = hooked()
    agent.read("post.md")
    for way_back in ("git checkout -q .", "git stash -q", "lspedit undo --yes"):
        assert agent.write("post.md", MINE.replace("line 30", "thirty")) == agent.shell(way_back) == ""
        assert project["post.md"] == POST
    assert len({change.author for change in project.workspace.history().changes}) == 1


DESTROYERS = [
    "cat > post.md <<EOF\nsomething else\nEOF",
    "sed -i /typed/d post.md",
    "rm post.md",
    "git checkout -q -- .",
    "git add -A && git reset -q --hard",
    "python3 -c \"open('po' + 'st.md', 'w')\"",
    "sleep 1.2; git checkout -q .; sleep 1.2",
]


@pytest.mark.parametrize("command", DESTROYERS)
def test_what_a_command_destroys_is_reported_and_undone(project, hooked, command):
    agent = hooked()
    agent.read("post.md")
    project["post.md"] = THEIRS
    told = agent.shell(command)
    assert "post.md" in told and "typed elsewhere" in told
    assert agent.shell(f"lspedit undo {id_in(told)}") == "" and project["post.md"] == THEIRS
    agent.write("post.md", MINE)
    assert agent.denied


def test_a_removed_folder_comes_back_with_its_modes(project, hooked):
    project["tools/deep/run.sh"], project["tools/notes.txt"] = "true\n", "my own notes\n"
    (project.root / "tools/deep/run.sh").chmod(0o755)
    before = project.tree()
    project.workspace.undo(id=id_in(hooked().shell("rm -r tools")))
    assert project.tree() == before and os.access(project.root / "tools/deep/run.sh", os.X_OK)


@pytest.mark.parametrize(
    "command",
    [
        "sed -i s/line/row/ post.md",
        "git mv post.md moved.md",
        "git stash -q",
        "git commit -qam work && git checkout -q HEAD~",
        "fold -s -w 20 post.md > wrapped && mv wrapped post.md",
    ],
)
def test_a_command_that_loses_nothing_is_not_remarked_on(project, hooked, command):
    project.git("git config user.name test && git config user.email test@example.com")
    project["post.md"] = THEIRS
    assert hooked().shell(command) == "" and project.tree() != {"post.md": THEIRS.encode()}


@pytest.mark.parametrize("command", ["sleep 0.3", "python3 -c 'import time; time.sleep(0.8)' post.md"])
def test_typing_during_a_command_is_the_persons(project, hooked, command):
    agent = hooked()
    agent.read("post.md")
    agent.shell(command, meanwhile=lambda: (time.sleep(0.1), project.__setitem__("post.md", THEIRS)))
    assert project.workspace.history().changes == []
    agent.write("post.md", MINE)
    assert agent.denied


def test_a_save_that_slips_in_while_the_user_approves_is_reported(project, hooked):
    def save():
        project["post.md"] = THEIRS
        project.tag("post.md")

    agent = hooked()
    agent.read("post.md")
    told = agent.write("post.md", MINE, meanwhile=save)
    project.workspace.undo(id=id_in(told))
    assert project["post.md"] == THEIRS


def test_a_conversation_keeps_its_root_and_guards_files_outside_it(project, hooked, tmp_path):
    project.git("rm -rf .git && mkdir inner")
    agent = hooked()
    agent.cwd = project.root / "inner"
    agent.write("new.md", "new\n")
    assert project.workspace.history().changes[0].paths == ["new.md"]
    project["../elsewhere/draft.md"] = "never committed\n"
    assert "refused (unseen)" in agent.write("../elsewhere/draft.md", "other\n")


def test_a_call_over_mcp_is_by_the_conversation_that_announced_it(project, hooked):
    agent, given = hooked(), {"edits": [{"path": "new.md", "ops": [{"op": "create_file", "content": "new"}]}]}
    agent.write("first.md", "first\n")
    with lspedit.Workspace(project.root, door="mcp") as connection:
        agent.use("mcp__lspedit__write", given | {"diff": None}, lambda: connection.write(**given).status)
    newer, older = project.workspace.history().changes
    assert newer.author == older.author and newer.author.startswith("claude-")


@pytest.mark.parametrize("payload", ["", "not json", "[]", '{"cwd": 3}', '{"cwd": "/", "hook_event_name": "Stop"}'])
def test_a_payload_that_makes_no_sense_lets_the_call_through(project, payload):
    done = project.run("hook", stdin=payload)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_state_folder_that_cannot_be_used_lets_the_call_through(project, monkeypatch):
    monkeypatch.setenv("LSPEDIT_STATE_DIR", str(project.root / "post.md"))
    call = {"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"file_path": "a", "content": ""}}
    done = project.run(
        "hook", "--lines", stdin=json.dumps({"session_id": "s", "cwd": str(project.root), **call}) + "\n"
    )
    assert (done.returncode, done.stdout) == (0, "{}\n")


@pytest.mark.parametrize("command", ["rm *.md", "rm -f p?st.*", "cp /dev/null post.md"])
def test_targets_are_known_once_they_are_gone(project, hooked, command):
    project["post.md"] = THEIRS
    project.workspace.undo(id=id_in(hooked().shell(f"sleep 0.6; {command}; sleep 0.4")))
    assert project["post.md"] == THEIRS


@pytest.mark.parametrize("name", ["no\u00a0break.md", "screen 9\u202fAM.md", "family \U0001f468\u200d\U0001f467.md"])
def test_a_name_with_unusual_spaces_is_recorded(project, hooked, name):
    project[name] = "my own notes\n"
    project.workspace.undo(id=id_in(hooked().shell("git clean -fq")))
    assert project[name] == "my own notes\n"


@pytest.mark.parametrize(
    "commands",
    [
        ["git stash -q", "git stash pop -q"],
        ["git stash -q", "sed -i 's/line 30/thirty/' post.md && git commit -qam thirty", "git stash pop -q"],
        ["cp post.md ../kept.md", "git checkout -q .", "cp ../kept.md post.md"],
        [f"echo {number} >> post.md" for number in range(25)],
    ],
    ids=["a stash", "a stash over a commit", "a copy", "many steps"],
)
def test_their_work_stays_theirs_through_the_agents_commands(project, hooked, commands):
    project.git("git config user.name test && git config user.email test@example.com")
    agent = hooked()
    agent.read("post.md")
    project["post.md"] = THEIRS
    for command in commands:
        agent.shell(command)
    assert "typed elsewhere" in agent.write("post.md", MINE) and agent.denied
    assert "typed elsewhere" in agent.shell("git checkout -q .")


def test_their_work_stays_theirs_in_a_file_that_was_moved(project, hooked):
    project["post.md"], agent = THEIRS, hooked()
    assert agent.shell("mv post.md moved.md") == ""
    told = agent.shell("rm moved.md")
    assert "typed elsewhere" in told and "line 1\n" not in told


@pytest.mark.parametrize("command", ["mkdir -p .; sleep 0.7", "cp post.md copy.md; sleep 0.7", "cp ../a .; sleep 0.7"])
def test_a_file_that_a_command_only_reads_or_passes_is_not_its_target(project, hooked, command):
    project["../a"], agent = "a\n", hooked()
    agent.shell(command, meanwhile=lambda: (time.sleep(0.3), project.__setitem__("post.md", THEIRS)))
    assert not any("post.md" in change.paths for change in project.workspace.history().changes)


@pytest.mark.parametrize(
    "command",
    [
        "sleep 0.5; echo post.md | xargs sed -i /typed/d; sleep 0.5",
        "head -c 99 /dev/zero > post.md",
        "sleep 0.5; sed -n '1w post.md' /dev/null; sleep 0.5",
    ],
)
def test_a_loss_that_cannot_be_undone_as_a_change_is_told_with_a_plan(project, hooked, command):
    project["post.md"], agent = THEIRS, hooked()
    told = agent.shell(command)
    assert "typed elsewhere" in told
    agent.shell(f"lspedit apply {plan_in(told)}")
    assert project["post.md"] == THEIRS


def test_a_command_is_guarded_in_the_work_tree_beside(project, hooked):
    project["../other/notes.md"] = "my own notes\n"
    project.git("git init -q ../other")
    agent = hooked()
    told = agent.shell("cd ../other && git clean -fq")
    agent.shell(re.search("`(lspedit --root.*)`", told)[1] + " --yes")
    assert project["../other/notes.md"] == "my own notes\n"


def test_a_file_that_is_no_longer_ignored_is_not_the_commands_making(project, hooked):
    project[".gitignore"], agent = "private/\n", hooked()
    agent.shell("true")
    project["private/notes.md"] = "my own notes\n"
    agent.shell("python3 -c \"open('.gitignore', 'w')\"")
    assert project.workspace.history().changes[0].paths == [".gitignore"]


def test_undo_by_author_leaves_a_switch_of_branch_to_git(project, hooked):
    project["post.md"] = MINE
    project.commit()
    agent = hooked()
    agent.shell("git checkout -q HEAD~")
    agent.write("new.md", "new\n")
    result = project.workspace.undo(author=project.workspace.history().changes[0].author)
    assert project.tree() == {"post.md": POST.encode()} and "Left to git" in result.message


def test_an_ignored_file_that_was_never_seen_is_neither_quoted_nor_stored(project, hooked):
    project[".gitignore"], project["local.json"] = "local.json\n", '"Zq7#Lw9"'
    told = hooked().write("local.json", "{}")
    assert "refused (unseen)" in told and "Zq7" not in told and not project.workspace.history(text="Zq7").versions


def test_no_plan_is_offered_to_replace_what_was_never_seen(project, hooked):
    project["post.md"] = THEIRS
    assert "plan" not in hooked().write("post.md", MINE)


def test_the_plan_keeps_a_byte_order_mark(project, hooked):
    project["post.md"], agent = "\ufeff" + POST, hooked()
    agent.read("post.md")
    project["post.md"] = "\ufeff" + THEIRS
    project.workspace.apply(plan=plan_in(agent.write("post.md", MINE)))
    assert project["post.md"] == "\ufeff" + BOTH


def test_what_a_person_took_back_by_hand_is_not_written_again(project, hooked):
    agent = hooked()
    agent.read("post.md")
    time.sleep(0.05)
    agent.write("post.md", MINE)
    project["post.md"] = POST.replace("line 30\n", "line 30, and more\n")
    agent.read("post.md")
    again = MINE.replace("line 30\n", "line 30, and more\n") + "the end\n"
    assert "line 2" in agent.write("post.md", again) and agent.denied


def test_undo_does_not_double_a_line_that_was_typed_again(project, hooked):
    project["post.md"] = THEIRS
    told = hooked().shell("sed -i /typed/d post.md")
    project["post.md"] = again = THEIRS.replace("line 12\n", "line twelve\n")
    with contextlib.suppress(lspedit.Refusal):
        project.workspace.undo(id=id_in(told))
    assert project["post.md"] == again


def test_a_save_is_reported_though_the_tool_was_seen_to_empty_the_file_first(project, hooked):
    def save_and_empty():
        for text in (THEIRS, ""):
            project["post.md"] = text
            project.tag("post.md")

    agent = hooked()
    agent.read("post.md")
    project.workspace.undo(id=id_in(agent.write("post.md", MINE, meanwhile=save_and_empty)))
    assert project["post.md"] == THEIRS

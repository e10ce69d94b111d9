"""The door for an agent that never calls lspedit: its client reports each use of a built-in tool to a hook.

    client ─▶ relay ─▶ the background service ─▶ engine ─▶ before_write, after_write: check, then record
                                                        └▶ commands: keep every file before, report losses after

For example, a model that read `post.md` an hour ago sends its old copy to the Write tool. `clients` turns the payload
into an `Event`, `intent` into a `Change`, and the same `check` as for lspedit's own `write` finds that it would drop a
sentence that was typed since. The hook denies the call, and quotes the sentence.
"""

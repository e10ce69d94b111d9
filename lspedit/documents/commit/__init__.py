"""Writes a change to the disk and to editors' buffers, whole or not at all.

`planning` turns the change into `steps`, one for each file. `transaction` journals them as the `intent`, stages each
new file under a hidden name, and has `swap` exchange it with the old one if that still holds the expected bytes.
For an edit of `a.py`:

    journal both versions ─▶ write .lspedit-…-0 ─▶ exchange it with a.py ─▶ check what came out ─▶ delete that

If anything fails, or the process is killed, `recovery` finishes the change or rolls it back from the journal.
"""

"""The one road that every edit takes, whatever its source.

An operation, or an editor's rename, yields a `Proposal`: a `Change` with what was found on the way. `check` compares
the change with the files' current versions and runs every guard. Then either lspedit commits it (`land`) or the editor
applies it, and `record` enters it in the history. For example, `write` on a file that was saved after it was read:

    Proposal ─▶ check: stale, but clear of that save ─▶ refused, with a plan that merges the two
    apply PLAN ─▶ check: merged ─▶ commit ─▶ record ─▶ applied, with new tags

Nothing here asks which operation it serves. What differs between operations is data, in the proposal's `Handling`.
"""

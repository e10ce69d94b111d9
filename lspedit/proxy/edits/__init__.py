"""The edits that start in the editor: renames, code actions and file moves."""

"""The syntax errors and placeholders that a change brings into a file."""

"""Finds functions, classes, sections and keys, and edits them whole."""

"""Finds what refers to moved files: imports, paths in text, module names, and what a server knows."""

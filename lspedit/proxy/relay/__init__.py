"""Passes messages between the editor and its language servers, and merges their answers."""

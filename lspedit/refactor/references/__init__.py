"""Finds every occurrence of a symbol, by syntax and by asking a language server."""

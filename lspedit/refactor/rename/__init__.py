"""Renames a symbol everywhere, or says which places it cannot be sure of."""

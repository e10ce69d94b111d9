"""Renames a symbol everywhere, or says which places it is unsure of.

`server_rename` takes the server's own edit as evidence. `renamer` builds the change from the symbol's references, and
asks about what is unresolved. `rename_check` then looks for collisions and new errors, without writing anything.
Agents and editors get the same check. With `def ping()` in a.py, and `from a import *` and `ping()` in b.py:

    ping to pong    applied in both files
    ping to _ping   incomplete: the star import would no longer bring it

It does not rename a module, which is a move, or rewrite a name that is built at run time. Without a server, every
occurrence is unresolved.
"""

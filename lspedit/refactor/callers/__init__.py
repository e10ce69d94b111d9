"""Lists a symbol's callers, and judges whether a change breaks them.

`verdicts` judges each use by the server's diagnostics, and by syntax where that is certain. `changed_definitions` finds
the signatures that a change alters or removes, and `impact` compares their callers before and after it.
When `def ping(x)` becomes `def ping(x, y)`:

    ping(1, 2)      ok
    ping(1)         broken
    ping(*values)   unknown

It judges whether the arguments fit the parameters, and not whether they still mean the same.
"""

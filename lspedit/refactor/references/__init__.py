"""Sorts every occurrence of a symbol's name into references, unresolved occurrences, mentions and other symbols.

`target` finds the declaration that the caller means. `tracing` decides the occurrences in code, by scopes and by the
server's definitions. `texts` decides those in strings and other files, and `implicit_uses` adds uses that do not spell
the name. For the method `Store.load`:

    Store().load()          a reference
    thing.load()            unresolved: the receiver's type is unknown
    getattr(store, "load")  unresolved: a string that is its name
    # load it first         a mention
    json.load(file)         another symbol

It cannot see a name that is computed with no literal part, or code outside the root.
"""

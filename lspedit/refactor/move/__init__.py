"""Updates what refers to moved files, or lists what may still refer to their old place.

`importers` joins three sources: the paths and module names that `file_references` finds in the text, a language's own
support, and the server's edit. When p/a.py moves to q/b.py:

    from p.a import ping    becomes `from q.b import ping`
    patch("p.a.ping")       unresolved, and updated on request
    # see p/a.py            a mention

`unspelled` adds what finds a file without naming it: globs, paths with a hole, and conventions.
"""

"""Changes a function's parameters, with its family and every call.

    def copy(self, src, dst)    becomes    def copy(self, dst, src, *, tries)
    disk.copy("a", "b")         becomes    disk.copy("b", "a", tries=3)

`parameters` reads lists of parameters and matches them by name, `arguments` works out what one call must pass, and
`layout` writes a list in the manner of the old one. A language is the `[signatures]` table of its `refactor.toml`.
"""

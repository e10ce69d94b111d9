"""Plays through the loading of a program's modules, to find what only that order would break.

A circle of imports is harmless until one module needs a name from another that is still on its way to defining it.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple


class Load(NamedTuple):
    """A step of a module's top-level code: it loads another, and needs some of that one's names at once."""

    offset: int
    """Below zero for the module's packages, which are loaded before it."""
    path: str
    names: tuple[str, ...] = ()


class Failure(NamedTuple):
    importer: str
    module: str
    name: str

    def __str__(self) -> str:
        return f"{self.importer} would need `{self.name}` from {self.module} while that is still loading"


class Start(NamedTuple):
    """What happens when a program starts with one module."""

    loaded: set[str]
    failures: set[Failure]


class Program:
    def __init__(self, loads: Callable[[str], Sequence[Load]], is_bound: Callable[[str, str, int], bool]) -> None:
        """`is_bound` says whether a module that has run up to an offset has a name."""
        self.loads, self._is_bound = cache(loads), cache(is_bound)

    def start(self, entry: str) -> Start:
        start, running = Start(set(), set()), dict[str, int]()

        def run(path: str) -> None:
            start.loaded.add(path)
            for offset, module, names in self.loads(path):
                running[path] = offset
                if module not in start.loaded:
                    run(module)
                elif module in running and module != path:
                    missing = (name for name in names if not self._is_bound(module, name, running[module]))
                    start.failures.update(Failure(path, module, name) for name in missing)
            running.pop(path, None)

        for path in (*(each.path for each in self.loads(entry) if each.offset < 0), entry):
            if path not in start.loaded:
                run(path)
        return start

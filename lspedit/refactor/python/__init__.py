"""What refactors need to know of Python beyond its data files. The engines reach it only through `PythonSupport`.

Python's servers guess at untyped code and leave imports out of a move, so more is decided here by syntax. `resolver`
says which file an import means. `module_move`, `import_updates` and `dotted_names` use it to follow a move:

    from p import a    becomes `from q import a` when p/a.py moves to q/a.py

The module path is judged by the project's layout. Changes to `sys.path` and import hooks are not seen, so an import
that needs them is unresolved.
"""

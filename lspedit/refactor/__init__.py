"""The engines that turn a request into a `Proposal`: `references`, `rename`, `callers`, `move` and `code_actions`.

They share `analysis` (a server's answers), `model` (what is known of a symbol or a move), `diagnostics_check` (the
errors that a change brings) and `unresolved` (the question to the caller). A language is described by its data files,
and by a `LanguageSupport` where those are not enough.
"""

"""The background process that a root's agents share, and the way to it."""

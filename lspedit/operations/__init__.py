"""A module per operation, and the `Workspace` that runs them."""

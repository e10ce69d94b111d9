"""Lists a symbol's callers, and judges whether a change breaks them."""

"""What lspedit's editor plugins ask of the proxy and hear from it, beyond LSP."""

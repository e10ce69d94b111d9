"""The client side of LSP: finding and running servers, JSON-RPC, document sync, and reading their edits."""

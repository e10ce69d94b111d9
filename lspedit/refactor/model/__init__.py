"""What the engines and each language's support know of a name, a symbol and a move."""

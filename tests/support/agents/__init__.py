"""Real agent clients, run offline against a model whose turns the test chooses."""

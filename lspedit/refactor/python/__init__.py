"""What refactors need to know of Python beyond its data files."""

"""The editor's open buffers: their text, and other processes' edits to them."""

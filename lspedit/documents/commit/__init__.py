"""The one way in which workspace files are written, and the recovery of a write that was interrupted."""

"""Pictures, drawn with no display."""

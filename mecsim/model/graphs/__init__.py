"""Tasks that are graphs of steps: their shape, their placements, and what those should cost."""

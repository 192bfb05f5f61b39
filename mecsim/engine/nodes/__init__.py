"""What the edge nodes do with their jobs."""

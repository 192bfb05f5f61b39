"""Every figure, and the look that they share."""

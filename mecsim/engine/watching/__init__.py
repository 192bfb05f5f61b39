"""What metrics and observers are shown."""

"""Each device's node and gain."""
